"""What stored runs teach: similar runs, fixes, patterns, skills and next actions."""
