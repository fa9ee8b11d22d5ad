"""The entities that a question names."""

import re
from collections.abc import Iterator
from itertools import combinations, groupby
from typing import NamedTuple

from graphmem.answers import words
from graphmem.answers.words import UnanswerableError
from graphmem.ledger import entities, facts
from graphmem.ledger.entities import Known
from graphmem.ledger.log import Moment, Snapshot
from graphmem.text.english import lexicon, places
from graphmem.values import names
from graphmem.values.lexical import singular, words_of
from graphmem.values.names import Kind

MARK = "§"  # with a number, it stands for a mention

_TOKEN = re.compile(r"\d{4}-\d\d(?:-\d\d)?\b|['’]s\b|\w+(?:[-.&@]\w+|['’](?!s\b)\w+)*[+#]*|\S")
_MAX_NAME_TOKENS = 16
_MAX_DOUBTFUL, _MAX_DOUBTFUL_AT_ONCE = 6, 2
_SELF = {"i": "", "me": "", "myself": "", "my": " s", "i've": " have", "i'm": " am"}
_QUOTES = "\"“”‘’'`"
_TIMES = re.compile(r"\d{1,2}|(?:1\d|2[01])\d\ds?|\d{4}-\d\d(?:-\d\d)?")


class Mention(NamedTuple):
    first: int  # its tokens
    stop: int
    entity: Known
    is_firm: bool  # else it may be an ordinary word, as "jazz" and "president" are


class Marked(NamedTuple):
    """A question in lower case, with a mark for each mention and a space between any two tokens."""

    text: str
    entities: list[Known]


class Mentions:
    def __init__(self, snap: Snapshot, known: int | None, question: str, speaker: str) -> None:
        self._snap, self._known, self._question, self._speaker = snap, known, question, speaker
        self.unknown: list[str] = []  # the names that no fact has
        self._tokens = list(_TOKEN.finditer(question))
        self._lower = [names.fold(token[0]).replace("’", "'") for token in self._tokens]

    def readings(self) -> Iterator[Marked]:
        """With each choice of the mentions that may be ordinary words, fewest first."""
        found = self._whole()
        found += self._partial({at for each in found for at in range(each.first, each.stop)})
        firm, doubtful = [each for each in found if each.is_firm], [each for each in found if not each.is_firm]
        for count in range(min(len(doubtful), _MAX_DOUBTFUL_AT_ONCE) + 1):
            for chosen in combinations(doubtful[:_MAX_DOUBTFUL], count):
                yield self._marked([*firm, *chosen])

    def _marked(self, chosen: list[Mention]) -> Marked:
        parts = ["s" if word == "'s" else word for word in self._lower]
        for number, mention in enumerate(chosen := sorted(chosen)):
            after = _SELF.get(parts[mention.first], "") if mention.stop - mention.first == 1 else ""
            parts[mention.first : mention.stop] = [f"{MARK}{number}{after}"] + [""] * (mention.stop - mention.first - 1)
        for at in (at for at in range(1, len(parts)) if parts[at] == "s" and parts[at - 1] in ("who", "what", "where")):
            parts[at] = "is"
        kept = (part for part in parts if part and part not in _QUOTES and (part != MARK))
        return Marked(" ".join(kept), [mention.entity for mention in chosen])

    def _spelled(self, first: int, stop: int) -> str:
        return self._question[self._tokens[first].start() : self._tokens[stop - 1].end()]

    def _spellings(self, first: int, stop: int) -> set[str]:
        said, word = self._spelled(first, stop), self._lower[first]
        if stop - first == 1 and word in _SELF:
            return {self._speaker}
        small = all(each in words.listed("small") or not each[0].isalnum() for each in self._lower[first:stop])
        if (small and not (said.isupper() and len(said) > 1)) or _TIMES.fullmatch(said) or word in (",", "'s"):
            return set()
        if word in ("my", "our") and stop - first > 1:
            return {f"{self._speaker}'s {self._spelled(first + 1, stop)}"}
        return {said, said.replace("’", "'"), *([singular(said), said + "s"] if said.islower() else [])}

    def _whole(self) -> list[Mention]:
        count = len(self._tokens)
        spans = [(a, b) for a in range(count) for b in range(a + 1, min(a + _MAX_NAME_TOKENS, count) + 1)]
        terms = {span: [t for name in sorted(self._spellings(*span)) for t in _terms(name)] for span in spans}
        ids = {span: list(map(names.entity_id, own)) for span, own in terms.items()}
        every = {id for own in ids.values() for id in own}
        there = {entity.id: [entity] for entity in entities.several(self._snap, every, self._known)}
        for base in entities.bases(self._snap, every) if self._snap.head.has_namesakes else ():
            there[base] = [*there.get(base, ()), *entities.namesakes(self._snap, base, self._known)]
        found, taken = list[Mention](), set[int]()
        for first, stop in sorted(spans, key=lambda span: span[0] - span[1]):
            if taken.isdisjoint(range(first, stop)) and (
                meant := self._meant([there.get(id, []) for id in ids[first, stop]])
            ):
                said = self._spelled(first, stop)
                is_firm = self._lower[first] in _SELF or not re.fullmatch(
                    r"[A-Z]?[a-z ]+" if first == 0 else "[a-z ]+", said
                )
                found.append(Mention(first, stop, _only(said, meant), is_firm))
                taken.update(range(first, stop))
        return found

    def _meant(self, groups: list[list[Known]]) -> list[Known]:
        """Those that some fact names. A thing goes before a literal of its spelling."""
        snap, known = self._snap, self._known
        roots = dict.fromkeys(entities.canonical(snap, entity.id, known) for group in groups for entity in group)
        if known is None:
            named = [id for id in roots if facts.is_named(snap, id)]
        else:
            named = [id for id in roots if facts.mentions(snap, Moment(None, known), id)]
        found = (
            [entity for entity in entities.several(snap, named, known) if entity.kind != Kind.OPAQUE] if named else []
        )
        return [entity for entity in found if entity.kind == Kind.THING] or found

    def _partial(self, taken: set[int]) -> Iterator[Mention]:
        """A person goes by a first or a last name too, if only one has it."""

        def is_name(at: int) -> bool:
            return (
                at > 0
                and at not in taken
                and re.match(r"\w[^A-Z]", word := self._tokens[at][0]) is not None
                and word[0].isupper()
                and self._lower[at] not in _SELF
            )

        for is_run, run in groupby(range(len(self._tokens)), is_name):
            own = list(run)
            said = self._spelled(own[0], own[-1] + 1)
            if is_run and not words.is_among(self._lower[own[0]], "calendar", "small"):
                having = entities.having(self._snap, max(said.split(), key=len), self._known)
                if meant := self._meant([[entity for entity in having if _is_part(said, str(entity.name))]]):
                    yield Mention(own[0], own[-1] + 1, _only(said, meant), not lexicon.is_common(said))
                elif not all(map(lexicon.is_common, said.split())):
                    self.unknown.append(said)


def _terms(name: str) -> list[names.Term]:
    return [name, {"value": name}, *([int(name)] if re.fullmatch("[0-9]{1,18}", name) else [])]


def _is_part(said: str, name: str) -> bool:
    part, whole = words_of(said), [word for word in words_of(name) if word not in ("jr", "sr")]
    is_personal = len(whole) <= 5 and not re.search(r"[(/:]| (?:of|for|the|and) ", name) and name[0].isupper()
    rest = iter(whole)
    fits = is_personal and all(word in rest for word in part) and (part[0] == whole[0] or part[-1] == whole[-1])
    return fits and not places.locate(name) and not places.is_area(said)


def _only(said: str, meant: list[Known]) -> Known:
    if len(meant) > 1:
        listed = ", ".join(sorted(f"{each.name}{f' ({each.type})' if each.type else ''}" for each in meant)[:5])
        raise UnanswerableError(f"{said!r} may be any of: {listed}")
    return meant[0]
