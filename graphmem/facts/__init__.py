"""The one door for claims, with its receipts; taking things back; and reading and walking facts."""
