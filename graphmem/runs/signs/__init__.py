"""The evidence against a step: in what failed, in what was changed, and in what was said."""
