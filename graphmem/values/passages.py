"""Where a long text is cut, so that each part can be searched and quoted by itself."""

import re
from collections.abc import Iterator

Span = tuple[int, int]  # the start and stop of some characters of a text

MAX_WHOLE = 1_000  # characters of a text that is one passage; the default embedder reads about so many
MAX_PASSAGE = 600  # characters of one passage of a longer text

# The places to cut at, best first: before a heading, and after a paragraph, line, sentence, record, clause or word.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"\n(?=#{1,6} )",
        r"\n\r?\n",
        r"\n",
        r"[.!?] |[。！？]",
        r"[}\]], ?",
        r"[;,] |[，；、]",
        r"\s",
        r"\W",
    )
]


def passages(text: str) -> Iterator[Span]:
    """Together they are the whole text."""
    start = 0
    while len(text) > MAX_WHOLE and len(text) - start > MAX_PASSAGE:
        yield start, (start := cut(text, start + MAX_PASSAGE // 4, start + MAX_PASSAGE))
    yield start, len(text)


def cut(text: str, first: int, last: int) -> int:
    """The best place to cut at, between two."""
    for pattern in _BREAKS:
        if found := list(pattern.finditer(text, first, last)):
            return found[-1].end()
    return last
