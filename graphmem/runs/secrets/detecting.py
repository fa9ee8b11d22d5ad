"""All the credentials in one plain text, by shape and by place, under any escaping."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from graphmem.runs.secrets import escapes, places, shapes
from graphmem.runs.secrets.fields import MAX_NAME, Holds, holds

_NAME_BEFORE = re.compile(r"""([\w.-]+)\\*["']?\s?[:= ]\s?\\*["']?$""")


class Found(NamedTuple):
    start: int
    end: int
    secret: str  # with its escapes undone


def lowered(text: str) -> str:
    """Of the same length."""
    return text.replace("İ", "i").lower()


def may_have_secret(text: str) -> bool:
    return "\\u00" in text or places.CLUE.search(text.lower()) is not None or shapes.may_have_shape(text)


def find(text: str, name: str = "") -> list[Found]:
    """`name` is that of the field whose value the text is."""
    if holds(name) is Holds.ID and len(text.split(maxsplit=1)) == 1:
        return []
    found = [Found(start, end, text[start:end]) for start, end in places.in_field(name, text)]
    if found and found[0].end - found[0].start == len(text):
        return found
    for reading, locate in escapes.readings(text):
        spans = [span for span in shapes.spans(reading) if not _is_paging(reading, span[0])]
        if places.CLUE.search(lower := lowered(reading)):
            spans += places.spans(reading, lower)
        found += [Found(locate(start), locate(end), reading[start:end]) for start, end in spans if start < end]
    return without_overlaps(reversed(found))


def without_overlaps(found: Iterable[Found]) -> list[Found]:
    """In order. Of two with one start the longer stays, and of two alike the first. An overhang is joined on."""
    kept: list[Found] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
        elif each.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=each.end)
    return kept


def _is_paging(text: str, start: int) -> bool:
    before = _NAME_BEFORE.search(text[max(0, start - MAX_NAME // 2) : start])
    return before is not None and holds(before[1]) is Holds.ID
