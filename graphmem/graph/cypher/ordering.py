"""Rewrites that make ORDER BY exact. The engines sort in blocks and threads, and go wrong in joining them.

- A merge passes over the keys before a text that is NULL in both rows. On kuzu, it also passes over the keys after
  the last text. So a constant text follows each key.
- A merge can stop early where the keys of a row take a power of two in bytes, as two texts and their constants do.
  Six bytes more keep every choice of up to eight texts, numbers, times and booleans off such a width.
- A LIMIT straight after a sort is fused with it. That drops rows with a NULL key, counts the matches of a branching
  pattern as one row, and with SKIP can crash ladybug. So the two are separated.
"""

from itertools import accumulate

from graphmem.graph.cypher.tokens import CLAUSES, Token, is_keyword, split_list


def pad_keys(tokens: list[Token]) -> list[Token]:
    tokens = list(tokens)
    for order in reversed(_sorts(tokens)):
        keys, end = split_list(tokens, order + 2, CLAUSES)
        if len(keys) > 1 and all(keys):
            padded = [token for key in keys for token in (*key, Token("added", ", '', ", key[0].start))]
            tokens[order + 2 : end] = [*padded, Token("added", "true, true, true ", keys[-1][0].start)]
    return tokens


def separate_limits(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    """Gives the rewritten query, and the value of a final LIMIT that is left for the caller to apply."""
    tokens, last = list(tokens), []
    gives_all = tokens[0].word not in ("EXPLAIN", "PROFILE") and not any(token.word == "UNION" for token in tokens)
    for order in reversed(_sorts(tokens)):
        limit = split_list(tokens, order + 2, CLAUSES - {"SKIP"})[1]
        if limit + 1 >= len(tokens) or tokens[limit].word != "LIMIT":
            continue
        before = (at for at in reversed(range(order)) if tokens[at].word in ("WITH", "RETURN"))
        if (clause := next((at for at in before if is_keyword(tokens, at)), None)) is None:
            continue
        value = tokens[limit + 1 :]
        skip = "" if split_list(tokens, order + 2, CLAUSES)[1] < limit else "SKIP 0"  # WITH sorts only with one
        if tokens[clause].word == "WITH":
            tokens.insert(limit, Token("added", f" {skip} WITH * ", tokens[limit].start))
        elif gives_all and split_list(tokens, limit + 1, CLAUSES)[0] == [value]:
            tokens, last = tokens[:limit], value
        else:
            projection, names = _as_with(tokens[clause:order])
            tokens.insert(limit, Token("added", f" {skip} RETURN {names} ", tokens[limit].start))
            tokens[clause:order] = projection
    return tokens, last


def _as_with(clause: list[Token]) -> tuple[list[Token], str]:
    """A RETURN as a WITH, and the names of its columns. One that has no name is called as it is written."""
    start = 1 + (len(clause) > 1 and clause[1].word == "DISTINCT")
    found, at = [Token("added", "WITH ", clause[0].start), *clause[1:start]], clause[0].start
    names: list[str] = []
    for item in split_list(clause, start)[0]:
        found += [Token("added", ", ", at), *item] if names else item
        if [token.word for token in item] == ["*"] or (len(item) > 2 and item[-2].word == "AS"):
            names.append(item[-1].text)
        else:
            names.append("`" + "".join(token.text for token in item).replace("`", "") + "`")
            found.append(Token("added", f" AS {names[-1]} ", at))
    return found, ", ".join(names)


def _sorts(tokens: list[Token]) -> list[int]:
    """Where each ORDER BY begins. The engines take none inside brackets."""
    outside = (at for at, depth in enumerate(accumulate(token.nesting for token in tokens[:-1])) if depth == 0)
    return [at for at in outside if (tokens[at].word, tokens[at + 1].word) == ("ORDER", "BY")]
