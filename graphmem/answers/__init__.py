"""Questions in words, answered from the facts and runs: exactly, or not at all."""
