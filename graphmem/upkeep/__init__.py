"""Looking after a store: erasure, copies, verification, and following a log in PostgreSQL."""
