"""`graphmem eval`: plays scenarios into memories, and scores what they answer."""
