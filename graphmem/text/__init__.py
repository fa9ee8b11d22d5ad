"""Texts: storing them, and the extractors that propose their claims. Only the timeline decides what is a fact."""
