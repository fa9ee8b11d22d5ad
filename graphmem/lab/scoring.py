"""Judges an answer against the key, and says which stage lost it."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from graphmem.lab.scenarios import Case
from graphmem.lab.systems import Reply
from graphmem.lab.trials import Trial
from graphmem.values import names
from graphmem.values.lexical import UNSPACED

Cause = Literal["extraction", "resolution", "routing", "ranking"]


class Verdict(NamedTuple):
    correct: bool
    stale: bool
    false_supersession: bool
    tie: bool


def named(values: Iterable[str], texts: Iterable[str]) -> set[str]:
    """The values that stand in any of the texts as whole words, in any case. 3.1 is not in 3.1.4."""

    def pattern(value: str) -> str:
        before = "" if UNSPACED.match(value[0]) else r"(?<!\w)(?<!\w[.-])"
        after = "" if UNSPACED.match(value[-1]) else r"(?![.-]?\w)"
        return before + re.escape(value) + after

    whole = "\n".join(map(names.fold, texts))
    spaced = UNSPACED.sub(" ", whole)  # a word may stand against such a script
    return {v for v in values if re.search(pattern(names.fold(v)), whole if UNSPACED.search(v) else spaced)}


def verdict(trial: Trial, reply: Reply) -> Verdict:
    key = trial.key
    right, wrong = named(key.expect, reply.answers), named(key.wrong, reply.answers)
    stale = named(key.stale, set(reply.answers) - trial.truthful)
    is_whole, leaks = right == set(key.expect), named(key.absent, reply.candidates)
    return Verdict(
        correct=is_whole and not (stale or wrong or leaks),
        stale=bool(stale),
        false_supersession=key.change != "update" and not is_whole and bool(wrong or not reply.answers),
        tie=bool(right and (stale or wrong)),
    )


def is_right(key: Case, held: list[str]) -> bool:
    """Whether a slot holds what the key says."""
    return named([*key.expect, *key.stale, *key.wrong, *key.absent], held) == set(key.expect)


def cause(key: Case, reply: Reply, holds: bool | None, resolves: bool, stored: str | None) -> Cause:
    """The first stage that went wrong.

    `holds` says whether the slot was right, and `stored` is what was ever kept of it, where those can be seen.
    `resolves` is true in the text layer, unless the slot was wrong with the facts given directly too.
    """
    if holds is False:
        return "extraction" if resolves else "resolution"
    expected, served = set(key.expect), named(key.stale, reply.answers)
    if resolves and stored is not None and named(expected | served, [stored]) != expected | served:
        return "extraction"
    leaks = named(key.absent, reply.candidates)
    if expected and named(expected, reply.candidates) == expected and not leaks:
        return "ranking"
    return "resolution" if holds is None and (served or leaks or named(key.wrong, reply.answers)) else "routing"
