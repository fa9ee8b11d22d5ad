"""What simpler stores would answer: all statements or only the active ones, ranked by words or by recency.

They get the same script. "Active" is taken from graphmem's facts, so these show what its routing and ranking add.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from graphmem.lab.systems import Local, Reply
from graphmem.text.english.vocabulary import built_in
from graphmem.values import times
from graphmem.values.lexical import stem, words_of

NAMES = ("all, lexical", "all, recency", "active, lexical", "active, recency")


class _Statement(NamedTuple):
    answer: str
    words: set[str]
    said: tuple[int, int]  # when, and its place
    is_active: bool


def replies(system: Local) -> Iterator[tuple[str, Reply]]:
    statements, asked = list(_statements(system)), _words(system.script.question)
    counts = Counter(word for each in statements for word in each.words)
    for name in NAMES:
        pool = [each for each in statements if each.is_active or name.startswith("all")]
        scores = [math.fsum(math.log(1 + len(statements) / counts[w]) for w in each.words & asked) for each in pool]
        best = max(scores, default=0)
        near = [each for each, score in zip(pool, scores, strict=True) if 0 < 2 * score >= best]
        top = [each for each, score in zip(pool, scores, strict=True) if 0 < score == best]
        chosen = top if name.endswith("lexical") else sorted(near, key=lambda each: each.said)[-1:]
        yield name, Reply(list(dict.fromkeys(each.answer for each in chosen)), [each.answer for each in near])


def _statements(system: Local) -> Iterator[_Statement]:
    """Those that had been said by the time of the question, and were not deleted."""
    script, moment = system.script, system.moment()
    until = times.instant(script.valid_at, "valid_at") or times.now()
    events = script.events[: None if script.known_after is None else int(script.known_after) + 1]
    gone = set[str | None]()
    for event in script.events:
        gone = (gone | {event.forget, event.erase, event.retract if event in events else None}) - {event.restore}
    standing = [claim for fact in system.memory.facts(**moment) for claim in fact.claims]
    active = {claim.observation for claim in standing} | {claim.id for claim in standing}
    for place, event in enumerate(events):
        said = times.instant(event.at, "at") or 0, place
        if event.id in gone or said[0] > until or not (event.text or event.add):
            continue
        written = system.written[event.id][-1]
        is_factless = bool(event.text) and not any(c["op"] == "add" for c in written["claims"])
        answer, about = (event.add[2], event.add) if event.add else (event.text[0], (event.speaker or "", *event.text))
        yield _Statement(answer, _words(" ".join(about)), said, is_factless or written["id"] in active)


def _words(text: str) -> set[str]:
    """The user is "I" in a question."""
    words = ["user" if word in ("i", "my", "me") else word for word in words_of(text.replace("_", " "))]
    return {stem(word) for word in words if word not in built_in().words["stop"]}
