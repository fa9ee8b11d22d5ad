"""Refuses what a read-only transaction would let through, and explains what it would stop anyway."""

from graphmem.graph.cypher.tokens import NOTHING, Token, error_at
from graphmem.values import limits
from graphmem.values.errors import QueryError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READS = _words("MATCH OPTIONAL UNWIND WITH RETURN CALL")
_WRITES = _words("CREATE MERGE SET DELETE DETACH REMOVE")
_OTHER_STATEMENTS = _WRITES | _words(
    "ALTER ANALYZE ATTACH BEGIN CHECKPOINT COMMENT COMMIT COPY DROP EXPORT FORCE IMPORT INSTALL LOAD ROLLBACK "
    "UNINSTALL UPDATE USE"
)
# Beside one of these, a word such as `set` or `call` is a variable, and no clause.
_PRECEDES_A_NAME = _words(". : AS AND OR XOR NOT IN IS BY WHERE WITH RETURN MATCH UNWIND DISTINCT CASE WHEN THEN ELSE")
_FOLLOWS_A_NAME = _PRECEDES_A_NAME | _words("ORDER LIMIT SKIP UNION OPTIONAL ASC DESC END CONTAINS STARTS ENDS")
_HARMLESS_CALLS = _words("SHOW_TABLES TABLE_INFO SHOW_CONNECTION SHOW_FUNCTIONS DB_VERSION")
_MAX_OPERATORS = 1_000


def check_read_only(query: str, tokens: list[Token]) -> None:
    def refuse(what: str, token: Token) -> QueryError:
        return error_at(query, token.start, f"Cypher is read-only here: {what} is not allowed")

    first = tokens[1] if tokens[0].word in ("EXPLAIN", "PROFILE") and len(tokens) > 1 else tokens[0]
    if first.word in _OTHER_STATEMENTS:
        raise refuse(first.word, first)
    if first.word not in _READS:
        raise error_at(query, first.start, "syntax error: expected MATCH, UNWIND, WITH or RETURN")
    padded = [NOTHING, *tokens, NOTHING, NOTHING]
    for before, token, after, third in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        names_something = after.kind in ("word", "quoted") and after.word not in _FOLLOWS_A_NAME
        if token.word == ";":
            raise refuse("a second statement", after)
        if token.word == "LOAD" and (after.word == "FROM" or (after.word, third.word) == ("WITH", "HEADERS")):
            raise refuse("LOAD FROM", token)
        if token.word == "CALL":
            calls = names_something and third.word == "("
            if (calls or token is first) and not (calls and after.word in _HARMLESS_CALLS):
                raise refuse(f"CALL {after.text}", token)
        if token.word in _WRITES and before.word not in _PRECEDES_A_NAME and (after.word == "(" or names_something):
            raise refuse(token.word, token)


def check_size(query: str, tokens: list[Token]) -> None:
    """The engine parses and binds recursively, and overflows its stack on deep or long expressions."""
    operators = [0]  # per open bracket, since the last comma
    for token in tokens:
        if token.nesting > 0 or token.word == "CASE":
            operators.append(0)
        elif (token.nesting < 0 or token.word == "END") and len(operators) > 1:
            operators.pop()
        elif token.word == "," and len(operators) > 1:
            operators[-1] = 0
        elif token.word:
            operators[-1] += 1
        if len(operators) > limits.QUERY_NESTING:
            raise error_at(query, token.start, f"brackets nest over {limits.QUERY_NESTING} deep")
        if sum(operators) > _MAX_OPERATORS:
            raise error_at(query, token.start, "the query is too long; pass many values as one list parameter")
