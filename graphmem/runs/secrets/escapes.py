"""A text as it reads under each level of escaping: backslashes, percent signs and a terminal's colours."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

MAX_LEVELS = 4

_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|x1[bB]|033|[nrt"'/\\])|%[2-7][0-9A-Fa-f]|\x1b\[[\d;]{0,20}m""")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "0": "\x1b", "x": "\x1b"}

Locate = Callable[[int], int]  # from a place in a reading to that in the text


def readings(text: str) -> Iterator[tuple[str, Locate]]:
    """The text itself comes first."""
    locate: Locate = int
    for _ in range(MAX_LEVELS):
        yield text, locate
        if not _ESCAPE.search(text):
            return
        text, locate = _unescaped(text, locate)


def _unescaped(text: str, outer: Locate) -> tuple[str, Locate]:
    places, shifts = [0], [0]  # from each place in the result on, how much shorter it is

    def replace(escape: re.Match[str]) -> str:
        places.append(escape.start() - shifts[-1] + 1)
        shifts.append(escape.end() - places[-1])
        return _character(escape[0])

    return _ESCAPE.sub(replace, text), lambda place: outer(place + shifts[bisect_right(places, place) - 1])


def _character(escape: str) -> str:
    if escape[0] == "\x1b":
        return " "
    if escape[0] == "%" or escape[1] == "u":
        return chr(int(escape.lstrip("%\\u"), 16))
    return _LETTERS.get(escape[1], escape[1])
