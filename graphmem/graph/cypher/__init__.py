"""Cypher: a parser, a planner, and an evaluator around the engine. docs/architecture.md has the outline."""
