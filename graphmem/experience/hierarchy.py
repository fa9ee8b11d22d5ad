"""Techniques, categories and principles: ever wider groups of patterns, each named for what its members share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from graphmem.experience.patterns import Actions, Draft, contains, nested, shared
from graphmem.experience.words import keywords

Level = Literal["pattern", "technique", "category", "principle"]
LEVELS: tuple[Level, ...] = get_args(Level)

_MEAN_GROUP_SIZE = 2.5


@dataclass(eq=False)
class Group:
    level: Level
    members: list["Group | Draft"]
    drafts: list[Draft]
    actions: Actions = ()
    name: str = ""


def groups_above(drafts: list[Draft], weights: dict[str, float]) -> Iterator[Group]:
    """The groups above one domain's patterns, lowest first."""
    sizes = [max(1, round(len(drafts) / _MEAN_GROUP_SIZE**height)) for height in range(1, len(LEVELS))]
    documents = [[*draft.actions, *keywords(draft.key), *draft.conditions] for draft in drafts]
    below: list[Group | Draft] = [*drafts]
    for level, labels in zip(LEVELS[1:], nested(documents, sizes), strict=True):
        label, groups = dict(zip(drafts, labels, strict=True)), dict[int, Group]()
        for member in below:
            own = [member] if isinstance(member, Draft) else member.drafts
            group = groups.setdefault(label[own[0]], Group(level, [], []))
            group.members.append(member)
            group.drafts += own
        for group in groups.values():
            share = 0.75 if level == "principle" else 1
            group.actions = shared([draft.actions for draft in group.drafts], weights, share)
            group.name = _name(group)
        below = [*groups.values()]
        yield from groups.values()


def _name(group: Group) -> str:
    """A technique goes by its members' key actions, a category by their words, and a principle by their order."""
    keys = Counter[str]()
    for draft in group.drafts:
        keys[draft.key] += len(draft.uses)
    ends = [name for name, _ in keys.most_common()]
    if group.level == "category":
        named = [words for name in ends if (words := keywords(name))]
        nouns = Counter(word for words in named for word in words[1:])
        about = " ".join(word for word, count in nouns.items() if 2 * count > len(named))
        return ": ".join(filter(None, (_listed(list(dict.fromkeys(words[0] for words in named)) or ends), about)))
    before = [
        name
        for name in group.actions
        if all(contains(d.actions, (name, d.key)) for d in group.drafts if name in d.actions)
    ]
    if group.level == "technique":
        return _listed(ends) + f", after {before[-1]}" if before else _listed(ends)
    if len(before) > 1 or (before and len(group.actions) < 3):
        return f"first {', then '.join(before[:3])}; only then {_listed(ends)}"
    return f"in this order: {', '.join(group.actions)}" if len(group.actions) > 1 else _listed(ends)


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) < 5 else [*names[:3], f"{len(names) - 3} more"]
    return f"{', '.join(first)} or {last}" if first else last
