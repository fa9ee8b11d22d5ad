"""Which parts of a query the engine is asked, and in what words."""
