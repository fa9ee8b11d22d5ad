"""Techniques, categories and principles: ever wider groups of patterns, each named for what its members share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from graphmem.experience.patterns import Actions, Draft, contains, nested, shared
from graphmem.experience.words import keywords

LEVELS = ("pattern", "technique", "category", "principle")

_FAN = 2.5  # members of a group, on average


@dataclass(eq=False)
class Rung:
    level: str
    members: list["Rung | Draft"]
    drafts: list[Draft]
    actions: Actions = ()
    name: str = ""


def climb(drafts: list[Draft], weights: dict[str, float]) -> Iterator[Rung]:
    """The rungs above one domain's patterns, lowest first."""
    sizes = [max(1, round(len(drafts) / _FAN**height)) for height in range(1, len(LEVELS))]
    documents = [[*draft.actions, *keywords(draft.key), *draft.conditions] for draft in drafts]
    below: list[Rung | Draft] = [*drafts]
    for level, labels in zip(LEVELS[1:], nested(documents, sizes), strict=True):
        label, rungs = dict(zip(drafts, labels, strict=True)), dict[int, Rung]()
        for member in below:
            own = [member] if isinstance(member, Draft) else member.drafts
            rung = rungs.setdefault(label[own[0]], Rung(level, [], []))
            rung.members.append(member)
            rung.drafts += own
        for rung in rungs.values():
            rung.actions = shared(
                [draft.actions for draft in rung.drafts], weights, 1 if level != "principle" else 0.75
            )
            rung.name = _name(rung)
        below = [*rungs.values()]
        yield from rungs.values()


def _name(rung: Rung) -> str:
    """A technique goes by its members' key actions, a category by their words, and a principle by their order."""
    keys = Counter[str]()
    for draft in rung.drafts:
        keys[draft.key] += len(draft.uses)
    ends = [name for name, _ in keys.most_common()]
    if rung.level == "category":
        named = [words for name in ends if (words := keywords(name))]
        nouns = Counter(word for words in named for word in words[1:])
        about = " ".join(word for word, count in nouns.items() if 2 * count > len(named))
        return ": ".join(filter(None, (_listed(list(dict.fromkeys(words[0] for words in named)) or ends), about)))
    before = [
        name
        for name in rung.actions
        if all(contains(d.actions, (name, d.key)) for d in rung.drafts if name in d.actions)
    ]
    if rung.level == "technique":
        return _listed(ends) + f", after {before[-1]}" if before else _listed(ends)
    if len(before) > 1 or (before and len(rung.actions) < 3):
        return f"first {', then '.join(before[:3])}; only then {_listed(ends)}"
    return f"in this order: {', '.join(rung.actions)}" if len(rung.actions) > 1 else _listed(ends)


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) < 5 else [*names[:3], f"{len(names) - 3} more"]
    return f"{', '.join(first)} or {last}" if first else last
