"""Runs the steps of a plan: the engine matches patterns, and the rest is computed here, a column at a time."""
