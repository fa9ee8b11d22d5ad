"""How a new value stands to one that its slot holds: the same, a rival, or one that can hold beside it."""

import re
from enum import Enum, auto
from typing import NamedTuple

from graphmem.text.english import places, shapes
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names
from graphmem.values.lexical import singular, words_of

_TIMES = ("moment", "date", "clock")


class Verdict(Enum):
    SAME = auto()  # New York, and then NYC
    WIDER = auto()  # Berlin, and then Germany
    NARROWER = auto()  # Germany, and then Berlin
    BESIDE = auto()  # vegetarian, and then gluten-free
    UNSURE = auto()
    RIVAL = auto()


class Said(NamedTuple):
    value: str
    quote: str


class Rivalry:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._has = vocabulary, vocabulary.has

    def compare(self, relation: str, held: Said, new: Said) -> Verdict:
        is_identifier = names.is_identifier(held.value) or names.is_identifier(new.value)
        if held.value == new.value or (not is_identifier and _plain(held.value) == _plain(new.value)):
            return Verdict.SAME
        by_kind = {
            "lives_in": self._homes,
            "works_at": self._employers,
            "role": self._roles,
            "diet": self._diets,
            "runs_on": self._platforms,
            "availability": self._hours,
        }
        if relation in by_kind:
            return by_kind[relation](held.value, new.value)
        if relation == "status":
            return Verdict.RIVAL
        if self._vocabulary.is_of_people(relation) or relation == "owner":
            return self._people(held.value, new.value)
        return self._values(relation, held, new)

    def _groups(self, kind: str, text: str) -> set[str]:
        """The entries of a list of groups, such as "doctor gp family_doctor", that have a part of the text."""
        padded = f"_{'_'.join(_plain(text))}_"
        groups = self._vocabulary.words[kind]
        return {group for group in groups if any(f"_{'_'.join(_plain(one))}_" in padded for one in group.split())}

    def _homes(self, held: str, new: str) -> Verdict:
        old, fresh = places.locate(held), places.locate(new)
        if places.is_address(held) and places.is_address(new):
            by_words = _by_words(set(_plain(held)), set(_plain(new)))
            is_one_street = _plain(held.split(",")[0])[:2] == _plain(new.split(",")[0])[:2]
            return by_words or (Verdict.SAME if is_one_street else Verdict.RIVAL)
        if not (old and fresh):
            return (
                Verdict.BESIDE
                if places.is_address(new)
                else _by_words({*_plain(held)}, {*_plain(new)}) or Verdict.UNSURE
            )
        if old[0] == fresh[0]:
            is_within = [places.is_address(name) or places.is_part(name) for name in (held, new)]
            if is_within[1]:
                return Verdict.UNSURE if is_within[0] else Verdict.BESIDE
            return Verdict.WIDER if is_within[0] else Verdict.SAME
        if fresh[0].contains(old[0]) and not places.is_part(new):
            return Verdict.WIDER
        if old[0].contains(fresh[0]):
            return Verdict.NARROWER
        # A suburb that the gazetteer lacks is often the name of a village abroad.
        is_obscure = fresh[0].point and fresh[0].population < places.MIN_TOWN_POPULATION
        if is_obscure and fresh[0].path[:2] != old[0].path[:2]:
            return Verdict.UNSURE
        return Verdict.UNSURE if any(a == b or a.may_overlap(b) for a in old for b in fresh) else Verdict.RIVAL

    def _employers(self, held: str, new: str) -> Verdict:
        old, fresh = ([word for word in _plain(name) if not self._has("legal_form", word)] for name in (held, new))
        if "".join(old) == "".join(fresh) or _is_short_for(held, new) or _is_short_for(new, held):
            return Verdict.SAME
        if found := _by_words(set(old), set(fresh)):
            return found
        if self._groups("one_company", held) & self._groups("one_company", new):
            return Verdict.SAME
        if any(self._has("out_of_work", name.lower()) for name in (held, new)):
            return Verdict.RIVAL
        is_generic = [self._is_generic(name) for name in (held, new)]
        return Verdict.UNSURE if is_generic[0] != is_generic[1] else Verdict.RIVAL

    def _is_generic(self, employer: str) -> bool:
        last = employer.split()[-1]
        return last.islower() and (self._has("workplace", last) or self._has("unemployed", last))

    def _roles(self, held: str, new: str) -> Verdict:
        old, fresh = set(_plain(held)), set(_plain(new))
        if _is_short_for(held, new) or _is_short_for(new, held):
            return Verdict.SAME
        if found := _by_words(old, fresh):
            return found
        if any(self._has("honorary", word) for word in old | fresh):
            return Verdict.BESIDE if any(self._has("honorary", word) for word in fresh) else Verdict.UNSURE
        if all(any(self._has("rank", word) for word in words) for words in (old - fresh, fresh - old)):
            return Verdict.RIVAL
        is_related = self._groups("one_trade", held) & self._groups("one_trade", new)
        return Verdict.UNSURE if is_related or self.is_sideline(held) or self.is_sideline(new) else Verdict.RIVAL

    def is_sideline(self, role: str) -> bool:
        """Whether many are this beside their job."""
        return any(self._has(kind, word) for kind in ("sideline", "honorary") for word in _plain(role))

    def _diets(self, held: str, new: str) -> Verdict:
        if self._groups("one_diet", held) & self._groups("one_diet", new):
            return Verdict.SAME
        if self._groups("rival_diets", held) & self._groups("rival_diets", new):
            return Verdict.UNSURE if "plant" in _plain(f"{held} {new}") else Verdict.RIVAL
        return Verdict.BESIDE

    def _platforms(self, held: str, new: str) -> Verdict:
        old, fresh = ({word for word in _plain(name) if not re.match(r"v?\d", word)} for name in (held, new))
        if old == fresh:
            return _by_words(set(_plain(held)), set(_plain(new))) or Verdict.RIVAL
        layers = self._groups("layers", held), self._groups("layers", new)
        return Verdict.RIVAL if layers[0] & layers[1] else Verdict.BESIDE if all(layers) else Verdict.UNSURE

    def _hours(self, held: str, new: str) -> Verdict:
        old, fresh = ({word for word in _plain(name) if self._has("calendar", word)} for name in (held, new))
        return Verdict.UNSURE if old and fresh and old.isdisjoint(fresh) else Verdict.RIVAL

    def _people(self, held: str, new: str) -> Verdict:
        old, fresh = (
            [w for w in words_of(name.partition(" (")[0]) if not self._has("honorific", w)] for name in (held, new)
        )
        if not (old and fresh) or _by_words(set(old), set(fresh)):
            return Verdict.SAME if old and fresh else Verdict.RIVAL
        if len(old) > 1 and len(fresh) > 1 and old[-1] != fresh[-1]:
            return Verdict.RIVAL
        is_nickname = self._groups("nicknames", old[0]) & self._groups("nicknames", fresh[0])
        is_short = old[0].startswith(fresh[0]) or fresh[0].startswith(old[0])
        return Verdict.UNSURE if is_nickname or is_short else Verdict.RIVAL

    def _values(self, relation: str, held: Said, new: Said) -> Verdict:
        """Rivals have one shape. "On Friday" and "in Room 4" answer two questions."""
        if shapes.is_same(held.value, new.value):
            return Verdict.SAME
        if any(word.startswith("favorite") or self._has("sole", word) for word in relation.split("_")):
            return Verdict.RIVAL
        old, fresh = self._shape(held), self._shape(new)
        if old in _TIMES and fresh in _TIMES:
            if found := _by_words(set(_plain(held.value)), set(_plain(new.value))):
                return found
            return Verdict.BESIDE if {old, fresh} == {"date", "clock"} else Verdict.RIVAL
        if old == fresh:
            return Verdict.UNSURE if self._has("several", relation.rpartition("_")[2]) else Verdict.RIVAL
        is_when_and_where = "where" in (old, fresh) and (old in _TIMES or fresh in _TIMES)
        return Verdict.BESIDE if is_when_and_where else Verdict.UNSURE

    def _shape(self, said: Said) -> str:
        if (found := shapes.shape(said.value)) != "words":
            return found
        before = said.quote.partition(said.value)[0].lower().split()[-2:] if said.value in said.quote else []
        if {"in", "at", "near"} & {*before[-1:], *before[: before[-1:] == ["the"]], said.value.split()[0]}:
            return "where"
        return "description" if before[-1:] in (["a"], ["an"]) and said.value.islower() else "words"


def _plain(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+[+#]*", names.fold(text).replace("'s", "").replace("’s", ""))
    return [singular(word) for word in words if word not in ("a", "an", "the", "and")]


def _by_words(held: set[str], new: set[str]) -> Verdict | None:
    if not (held and new):
        return None
    return Verdict.SAME if held == new else Verdict.WIDER if new < held else Verdict.NARROWER if held < new else None


def _is_short_for(short: str, name: str) -> bool:
    words = [word for word in words_of(name) if word not in ("of", "the", "and", "for")]
    letters = short.replace(".", "").lower()
    if len(words) == 1 and short.isupper() and short.isalpha() and 1 < len(letters) < min(4, len(words[0])):
        return re.match(".*".join(letters), words[0]) is not None  # "VW"
    return len(words) > 1 and letters == "".join(word[0] for word in words)
