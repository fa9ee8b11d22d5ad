"""Reads at a time."""
