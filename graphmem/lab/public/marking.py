"""Marks what a system served against the key. A measure is None where the question has no key for it."""

from collections.abc import Sequence
from statistics import mean
from typing import Any

from graphmem.lab.public.contenders import Served, Shown
from graphmem.lab.public.stories import Key, Story, Update
from graphmem.values import names

_NEAR_THE_TOP = 5


def marks(story: Story, key: Key, served: Served) -> dict[str, float | None]:
    texts, facts = served.texts, served.facts or []
    given = [shown for shown in (*facts, *texts) if shown.is_in_prompt]
    needed = [piece for piece in key.evidence if piece]
    threads = {story.turns[place].thread for piece in (*needed, *(u.old for u in key.updates)) for place in piece}
    elsewhere = [fact.place < 0 or story.turns[fact.place].thread not in threads for fact in facts]
    is_exact = bool(key.exact) and served.values is not None
    is_right = is_exact and _is_right(served.values or [], key.exact)
    found = {
        "evidence_recall": _share(needed, texts or facts),
        "evidence_in_prompt": _share(needed, given),
        "update_first": mean(_is_first(update, texts or facts) for update in key.updates) if key.updates else None,
        "stale_exposed": any(_is_exposed(update, given) for update in key.updates) if key.updates else None,
        "premises_corrected": any(u.old & served.corrected for u in key.updates) if key.rests_on_the_old else None,
        "irrelevant_state": mean(elsewhere) if elsewhere and needed else None,
        "answered_right": is_right if is_exact else None,
        "answered_wrong": bool(served.values) and not is_right if is_exact else None,
    }
    return {name: None if value is None else float(value) for name, value in found.items()}


def _share(needed: list[set[int]], shown: Sequence[Shown]) -> float | None:
    places = {each.place for each in shown}
    return mean(not places.isdisjoint(piece) for piece in needed) if needed else None


def _is_first(update: Update, shown: Sequence[Shown]) -> bool:
    on_it = (each.place for each in shown[:_NEAR_THE_TOP] if each.place in update.old | update.new)
    return next(on_it, None) in update.new


def _is_exposed(update: Update, given: Sequence[Shown]) -> bool:
    """It is shown with no mark, and what replaced it is not."""
    old = (each for each in given if each.place in update.old and not each.is_marked)
    is_shown = any(update.value is None or names.fold(update.value) in names.fold(each.text) for each in old)
    return is_shown and not any(each.place in update.new for each in given)


def _is_right(values: list[Any], ways: Sequence[str | float]) -> bool:
    def plain(value: Any) -> object:
        return round(value, 2) if isinstance(value, int | float) else names.fold(str(value))

    return len(values) == 1 and plain(values[0]) in map(plain, ways)
