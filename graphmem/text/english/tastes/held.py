"""Finds the tastes that someone holds, however they are put."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names
from graphmem.values.lexical import singular
from graphmem.values.records import Fact

_FAVOURITE = re.compile(
    r"(?:(?:all_time|absolute|personal)_)?(?:favorite|preferred|go_to|usual|regular)_(.+)|(.+)_of_choice"
)
_USUAL = re.compile(r"\b(?:usual|regular)\b", re.IGNORECASE)
_WORD = re.compile(r"[\w+#]+(?:\.\d+)*")
_ABOUT = re.compile(
    r"(?:that (?:\w+ ){1,3}?(?:into|on|with|about|around)|that explore|with|on|featuring|starring|involving|exploring) "
)
_SMALL = {"the", "a", "an", "s", "of", "about", "by", "from", "to", "and"}
_TAILS = {"in", "on", "at", "for", "with", "without", "during", "after", "before", "that"}


class Key(NamedTuple):
    """What a value is about. "Reading Robin Hobb's books" is about Robin Hobb, in the form of books."""

    words: tuple[str, ...]
    forms: frozenset[int]
    tail: tuple[str, ...]  # "in the morning"


class Taste(NamedTuple):
    relation: str
    value: str
    fact: Fact | None = None  # None if this same message states it


@lru_cache(maxsize=8)
def _groups(vocabulary: Vocabulary, kind: str) -> dict[str, int]:
    return {word: number for number, group in enumerate(sorted(vocabulary.words[kind])) for word in group.split()}


@lru_cache(maxsize=8)
def _choices(vocabulary: Vocabulary) -> dict[str, tuple[str, tuple[str, ...]]]:
    groups = [tuple(group.split()) for group in sorted(vocabulary.words["alternatives"])]
    return {word: (answer, group) for group in groups for answer in group for word in map(singular, answer.split("/"))}


def matter(vocabulary: Vocabulary, relation: str, quote: str | None) -> str | None:
    """Of what a relation names the favourite. "My usual drink" is stored as `drink`, so only its words tell."""
    found = _FAVOURITE.fullmatch(relation)
    if found:
        noun = found[1] or found[2]
    elif quote and re.search(rf"{_USUAL.pattern} {re.escape(relation.split('_')[0])}", quote, re.IGNORECASE):
        noun = relation
    else:
        return None
    noun = singular(re.sub(r"^(?:kind|type|sort)_of_|(?<=.)_order$", "", noun))
    return vocabulary.table("same_matter").get(noun, [noun])[-1]


class Held:
    """One person's tastes, as a message changes them. Each look-up costs the same however many there are."""

    def __init__(self, vocabulary: Vocabulary, facts: Iterable[Fact]) -> None:
        self._vocabulary = vocabulary
        self._filed = defaultdict[object, dict[tuple[str, str], Taste]](dict)
        self.favourites: dict[str, str] = {}  # the relation of each matter
        for fact in facts:
            of = matter(vocabulary, fact.relation, fact.claims[0].quote if fact.claims else None)
            if of:
                self.favourites[of] = fact.relation
            if of or fact.relation in ("likes", "dislikes", "prefers"):
                self.add(Taste(fact.relation, str(fact.object), fact))

    def add(self, taste: Taste) -> None:
        for label in self._labels(taste):
            self._filed[label].setdefault(taste[:2], taste)

    def remove(self, taste: Taste) -> None:
        for label in self._labels(taste):
            self._filed[label].pop(taste[:2], None)

    def exactly(self, value: str) -> list[Taste]:
        return self._under(self._key(value))

    def meant(self, value: str, broadly: bool) -> list[Taste]:
        """The tastes that a value names. `broadly`, "wine" also covers "red wine" and "wine with dinner"."""
        key = self._key(value)
        found = self._under(key)
        if key.forms:
            if not found and (broadly or re.search(r"['’]s? ", value)):
                found = self._under(key._replace(forms=frozenset()))
        elif others := [taste for taste in self._under((key.words, key.tail)) if taste not in found]:
            if len({self._key(taste.value) for taste in others}) == 1:  # "Italian" food, or films?
                found += others
        if not found and not key.tail and value != value.lower():
            named = self._under(("surname", key.words))
            found = named if len({self._key(taste.value).words for taste in named}) == 1 else []
        if broadly and not key.tail:
            found += self._under(("kind of", key.words, key.forms))
        return found

    def rivals(self, value: str, relation: str) -> list[Taste]:
        """The tastes that answer the same question otherwise: "window seats" for "aisle seats", "tea" for "coffee"."""
        key = self._key(value)
        return [
            taste
            for answer, answers, *question in self._questions(key)
            for other in answers
            if other != answer
            for taste in self._under((relation, other, answers, *question))
        ]

    def of_a_sort(self, value: str) -> list[Taste]:
        """The preferences with the same head, such as "Thai food" and "spicy food". They may well all hold."""
        key = self._key(value)
        return [taste for taste in self._under(("prefers", self._sort(key))) if self._key(taste.value) != key]

    def _under(self, label: object) -> list[Taste]:
        return list(self._filed.get(label, {}).values())

    def _labels(self, taste: Taste) -> Iterator[object]:
        value, key, has = taste.value, self._key(taste.value), self._vocabulary.has
        yield key
        if taste.fact is None:  # nothing is guessed about the rest of the same message
            return
        yield key.words, key.tail
        yield taste.relation, self._sort(key)
        yield from ((taste.relation, *question) for question in self._questions(key))
        if key.tail:
            yield "kind of", key.words, key.forms
        if (
            len(key.words) > 1
            and value.split()[-1].islower()
            and (has("variety", key.words[0]) or has("origin", key.words[0]))
        ):
            yield "kind of", key.words[1:], key.forms
        is_person = re.match(r"(?:[A-Z][\w.-]+ ){1,2}[A-Z]", value) and not value.startswith(("The ", "New "))
        if (
            is_person
            and len(key.words) > 1
            and not any(has(kind, key.words[-1]) for kind in ("place", "ordinary", "food", "product", "company"))
        ):
            yield "surname", key.words[-1:]

    def _sort(self, key: Key) -> object:
        return "sort", key.forms or key.words[-1:], key.tail

    def _questions(self, key: Key) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...], tuple[str, ...]]]:
        """Each choice that a value makes: its answer, all the answers, and the words that say what is chosen."""
        choices = _choices(self._vocabulary)
        for at, word in enumerate(key.words):
            if word in choices:
                rest = tuple(other for other in key.words[at + 1 :] if other not in choices and other != "seat")
                yield *choices[word], rest, key.tail

    def _key(self, value: str) -> Key:
        return _key(self._vocabulary, value)


@lru_cache(maxsize=20_000)
def _key(vocabulary: Vocabulary, value: str) -> Key:
    said = _WORD.findall(names.fold(value).replace("e-mail", "email")) or [value]
    if len(said) > 1 and said[0] == "to":
        said = [re.sub(r"(?<=[^e])e$", "", said[1]) + "ing", *said[2:]]
    said = said[2:] if said[:2] == ["idea", "of"] and said[2:] else said
    media, decades = _groups(vocabulary, "medium"), {word: row[-1] for word, row in vocabulary.table("decade").items()}
    if singular(said[0]).replace("movy", "movie") in media and (about_it := _ABOUT.match(" ".join(said[1:]))):
        said = [said[0], *said[1 + about_it[0].count(" ") :]]
    if said[-2:-1] == ["in"] and said[-1] in ("books", "films", "movies", "fiction", "music"):
        del said[-2]
    cut = next((at for at, word in enumerate(said) if at and word in _TAILS), len(said))
    head = [singular(decades.get(word, re.sub(r"^19(?=\d0s$)", "", word))) for word in said[:cut] if word not in _SMALL]
    head = [{"movy": "movie", "sery": "series"}.get(word, word) for word in head]
    is_title = all(word[0].isupper() for word in value.split()[-2:]) and " " in value  # "The Jungle Book"
    kept = head[-1:] if is_title else []
    about = [word for word in head if word in kept or not (word in media or vocabulary.has("works", word))]
    forms = frozenset(media[word] for word in head if word in media and word not in about) if about else frozenset()
    words = tuple(
        re.sub(r"(.)\1?ing$", r"\1ing", word) if word.endswith("ing") else word for word in about or head or said
    )
    return Key(words, forms, tuple(singular(word) for word in said[cut:] if word not in _SMALL))
