"""Messages, calls and results, in whatever spelling: the one reading of them that all formats share.

normaliser   any JSON that holds messages, to the records in `records`
transcript   those records, to a run
accounts     what was read of a document, and what was not
"""
