"""Runs: their model, storing their steps, finding what each depended on, and asking why."""
