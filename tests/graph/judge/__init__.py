"""A judge of Cypher: it makes up queries, works out their answers by brute force, and shrinks those that fail.

`worlds` writes a store, and `tables` reads it back without Cypher. A query is a tree of `clauses`, `patterns` and
`expressions` (with their `functions`), which both prints itself and computes its answer. `generator` and `choices`
make the trees. `subject` asks graphmem, `answers` compares, `shrinking` makes a failure small, and `running` ties
them together.
"""
