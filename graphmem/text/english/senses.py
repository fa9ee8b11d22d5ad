"""Whether a value that fits a phrasing is that kind of thing: one may move to a host, and join a gym."""

import re
from functools import cached_property
from typing import Literal

from graphmem.text.english import dates, lexicon, places, shapes
from graphmem.text.english.clauses import Clause, Reading
from graphmem.text.english.known import Known
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Proposal
from graphmem.values.lexical import words_of
from graphmem.values.times import DAY, Period

# A `doubtful` value is held, but closes nothing. An `unlikely` one is kept as an uncertain claim.
Sense = Literal["sure", "doubtful", "unlikely", "no"]

_NEARBY = 300  # characters on either side of a clause that are its context
_EXPECTED: dict[str, tuple[shapes.Shape, ...]] = {
    "mailbox": ("email",),
    "web_address": ("link",),
    "yearly_day": ("date",),
    "measured": ("figure", "phone", "age"),
}


class Senses:
    """Of one clause."""

    def __init__(self, text: str, vocabulary: Vocabulary, known: Known, clause: Clause, reading: Reading) -> None:
        self._text, self._vocabulary, self._has, self._known = text, vocabulary, vocabulary.has, known
        self._clause, self._reading, self._verb = clause, reading, reading.verb.lemma

    @cached_property
    def _nearby(self) -> set[str]:
        start, end = self._clause.tokens[0].start, self._clause.tokens[-1].end
        return set(words_of(self._text[max(start - _NEARBY, 0) : end + _NEARBY]))

    def _mentions(self, kind: str, value: str) -> bool:
        return any(self._has(kind, word) for word in self._nearby.difference(words_of(value)))

    def of(self, said: Proposal, happened: bool, is_attribute: bool) -> Sense:
        """`is_attribute` is for "my X is Y"."""
        value = str(said.object)
        before = said.quote.partition(value)[0].lower().split()
        preposition = next((word for word in before[::-1][:2] if word not in ("the", "a", "an")), "")
        if is_attribute and not self._is_value_of(said.relation, value, preposition, before[-1:]):
            return "no"
        if said.relation == "lives_in":
            return self._home(value, preposition, happened, is_attribute)
        if said.relation == "works_at":
            return self._employer(said, value)
        return self._role(value, before[-1:]) if said.relation == "role" else "sure"

    def _home(self, value: str, preposition: str, happened: bool, is_attribute: bool) -> Sense:
        if places.is_address(value):
            return "sure"
        found, words = places.locate(value), words_of(value)
        is_housing = is_attribute or self._has("settling", self._verb) or self._mentions("housing", value)
        is_small = not found or (found[0].point is not None and found[0].population < places.MIN_TOWN_POPULATION)
        if is_small and any(self._has(kind, word) for kind in ("grouping", "corporate", "numbered") for word in words):
            return "no"
        is_a_word = len(words) == 1 and (lexicon.is_common(value) or self._is_first_name(value))
        if found and not (is_small and is_a_word):
            is_ours = self._reading.subject[-1].word == "we" or is_small or is_a_word
            if happened and is_ours and not is_housing and self._mentions("hosting", value):
                return "unlikely"
            return "doubtful" if preposition in ("near", "outside") and is_small else "sure"
        if preposition in ("on", "near", "at", "outside") or self._is_first_name(value):
            return "doubtful" if places.is_like_a_place(value) else "no"
        if places.is_like_a_place(value) or (is_housing and not self._mentions("hosting", value)):
            return "sure"
        return "unlikely" if happened or (not found and all(map(lexicon.is_common, words))) else "doubtful"

    def _is_first_name(self, value: str) -> bool:
        return self._has("female", value.lower()) or self._has("male", value.lower())

    def _employer(self, said: Proposal, value: str) -> Sense:
        words, name = words_of(value), value.lower()
        if self._is_first_name(value) or "team" in words:
            return "no"
        is_job = self._mentions("employment", f"{value} working") or any(
            token.word == "as" for token in self._clause.tokens
        )
        if self._verb == "work" and self._reading.verb.mood == "ongoing" and not (is_job or self._clause.changed):
            return "no" if self._has("cafe", name) or self._has("cafe", words[-1]) else "doubtful"
        if self._verb != "join":
            return "sure"
        held = self._known.values(str(said.subject), "works_at")
        if is_job or any(set(words_of(each.value)) <= self._nearby for each in held):
            return "sure"
        parts = [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", value)]
        if any(self._has("club", part) for part in (name, *parts)) or self._mentions("membership", value):
            return "no"
        if self._is_first_name(words[0]) and len(words) == 2 and not self._has("corporate", words[1]):
            return "no"
        if self._has("company", name) or self._has("corporate", words[-1]):
            return "sure"
        if _is_a_phrase(value):
            return "unlikely"
        start = said.valid_from  # one dates a new job by its month, and a new app by its day
        return "sure" if isinstance(start, Period) and start.end - start.start > 27 * DAY else "doubtful"

    def _role(self, value: str, article: list[str]) -> Sense:
        """ "A nervous driver" is no job."""
        *modifiers, head = value.split()
        if self._verb not in ("be", "become") or not value.islower():
            return "sure"
        for word in modifiers:
            is_of_a_trade = (
                self._has("rank", word) or self._has("professional", word) or re.search("(al|ic|ary)$", word)
            )
            if not is_of_a_trade and (
                self._has("quality", word) or self._has("manner_of", word) or lexicon.is_adjective(word)
            ):
                return "no"
        is_placed = any(token.word in ("at", "of", "for") for token in self._reading.rest)
        return "no" if article == ["the"] and self._has("sideline", head) and not is_placed else "sure"

    def _is_value_of(self, relation: str, value: str, preposition: str, article: list[str]) -> bool:
        """ "My email is down" tells how it is, and not what."""
        noun, shape = relation.rpartition("_")[2], shapes.shape(value)
        if relation.startswith("favorite"):
            return True
        if self._has("yearly_day", noun) and dates.is_relative(value):
            return False
        for kind, expected in _EXPECTED.items():
            if self._has(kind, noun) or self._has(kind, relation):
                return shape in expected or (kind == "measured" and any(map(str.isdigit, value)))
        words = value.lower().split()
        is_placed = bool({preposition, words[0]} & {"in", "at", "on", "under", "out", "off", "near", "with"})
        if self._has("possession", noun):
            is_kind = article in (["a"], ["an"]) and self._has("possession", words[-1])
            return not is_placed and (
                shape == "phone" or (shape == "words" and (is_kind or not value.islower())) or self._is_model(value)
            )
        if self._is_named(relation):
            return (
                not is_placed
                and not self._has("presence", value.lower())
                and words[0] != "team"
                and not (
                    value.islower()
                    and shape == "words"
                    and all(map(lexicon.is_common, words))
                    and not self._is_first_name(value)
                    and noun not in ("password", "username")
                )
            )
        if relation == "workplace":
            return is_placed or not value.islower() or shape != "words"
        if relation == "commute":
            return (
                shape != "words"
                or any(self._has("transport", w) or self._has("getting_there", w) or w[0].isdigit() for w in words)
                or not value.islower()
            )
        if value.islower() and shape == "words" and not is_placed:
            return not any(self._has(kind, value) for kind in ("state", "weak")) and lexicon.is_noun(words[-1])
        return True

    def _is_model(self, value: str) -> bool:
        """Such as "2019 Honda Jazz"."""
        return re.match(r"(?:19|20)\d\d [A-Z]", value) is not None

    def _is_named(self, relation: str) -> bool:
        noun = relation.rpartition("_")[2]
        is_named = self._has("named_thing", noun) or self._vocabulary.is_someone(noun)
        return is_named or relation in ("reports_to", "married_to")


def _is_a_phrase(name: str) -> bool:
    """Clubs are called such as "Weight Watchers" and "Leeds Harriers"."""
    words = name.split()
    return len(words) > 1 and words[-1].endswith("s") and lexicon.is_common(words[-1])
