"""Ids that are a slip away from one that the run knew: one character wrong, missing, extra or swapped."""

import re
from collections import defaultdict
from typing import NamedTuple

from graphmem.runs.tools import ids
from graphmem.runs.tools.calls import Call
from graphmem.runs.values import fields

_TOKEN = re.compile(r"\w(?:[\w@.+-]{0,78}\w)?")
_NAMING_FIELDS = (ids.WEAK_ID_WORDS - {"name"}) | {"email", "username", "handle"}
_MIN_LENGTH = 5  # shorter ids are all a slip away from each other
_MAX_COMPARED = 2_000  # the latest known tokens of each length
_MAX_SOUGHT = 20  # tokens of one call


class Slip(NamedTuple):
    typed: str
    known: str
    source: str  # where the run came across the known one


class Slips:
    """Is shown the texts of one run, in order."""

    def __init__(self) -> None:
        self._seen: set[str] = set()  # in lower case
        self._sources: dict[str, str] = {}
        self._ids = defaultdict[int, list[str]](list)  # by length
        self._words = defaultdict[int, list[str]](list)  # all other tokens, likewise

    def see(self, text: str, source: str | None) -> None:
        """With no source, it is the agent's own text: nothing is a slip from that."""
        for name, part in fields(text):
            for token in _TOKEN.findall(part):
                if (lowered := token.lower()) not in self._seen and source:
                    is_id = not token.isalpha() or token.isupper() or (token == part and _is_naming(name))
                    (self._ids if is_id else self._words)[len(token)].append(token)
                    self._sources[token] = source
                self._seen.add(lowered)

    def in_call(self, call: Call, input: str, complaint: str = "") -> list[Slip]:
        """Of the ids by which a call names something that should exist already.

        `complaint` is what its result says of something that does not exist. Any word that this repeats counts as an
        id, and may be a slip from any word.
        """
        typed = _given_ids(call)
        if complaint:
            lines = (text[:2000] for _, text in fields(input) if "\n" not in text.strip())
            typed += sorted(set(_TOKEN.findall(" ".join(lines))).intersection(_TOKEN.findall(complaint)))
        sought = [*dict.fromkeys(typed)][:_MAX_SOUGHT]
        return [slip for token in sought if (slip := self._slip(token, bool(complaint)))]

    def has_number_of(self, id: str) -> bool:
        """Users leave out an id's prefix."""
        number = re.sub(r"^[A-Za-z#_-]+", "", id)
        return number != id and len(number) >= _MIN_LENGTH and number in self._seen

    def _slip(self, token: str, from_any_word: bool) -> Slip | None:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if len(token) < _MIN_LENGTH or token.lower() in self._seen or self.has_number_of(token):
            return None
        for known in (self._ids, self._words) if from_any_word else (self._ids,):
            for length in (len(token), len(token) + 1, len(token) - 1):
                among = known[length][-_MAX_COMPARED:]
                if near := process.extractOne(token, among, scorer=OSA.distance, score_cutoff=1):
                    return Slip(token, near[0], self._sources[near[0]])
        return None


def _is_naming(field: str) -> bool:
    return ids.is_id_field(field) or not _NAMING_FIELDS.isdisjoint(ids.words(field)[-1:])


def _given_ids(call: Call) -> list[str]:
    """Whoever makes a thing may choose its id, and a change may give it a new code or address."""
    things = (thing for thing in call.things if not thing.is_label)
    given = [thing.id for thing in things if not (call.makes and call.is_named_for(thing.kind.split("_")))]
    if not call.changes:
        given += [
            str(value) for name, value in sorted(call.arguments.items()) if _is_naming(name) and ids.can_be_id(value)
        ]
    return [tokens[0] for id in given if len(tokens := _TOKEN.findall(id)) == 1]
