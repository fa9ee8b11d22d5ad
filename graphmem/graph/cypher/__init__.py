"""From a user's Cypher to its rows: checks, rewrites around the engines' faults, and execution."""
