"""Finds the credentials in a run, and puts placeholders in their stead."""
