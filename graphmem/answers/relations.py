"""The ways to put a namespace's relations, and which way round a question means one."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from graphmem.answers import words
from graphmem.answers.words import DERIVED, SAME
from graphmem.text.english import lexicon
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values.lexical import singular, words_of

Embed = Callable[[Sequence[str]], Sequence[Any] | None]
# What the phrase so far is to the word that names the next hop: "Ann pays", "Ann is paid", "pays Ann", "paid by Ann",
# "Ann's payer", "Ann is a payer".
Role = Literal["subject", "passive", "object", "agent", "owner", "is"]

OWN = "_"
NEAR = 0.6  # the likeness of a word that is only near in meaning
_MIN_COSINE = 0.66
_PREPOSITIONS = ("at", "in", "on", "to", "for", "with", "from", "by", "of", "under", "away")
_EMPTY_VERBS = ("make", "engage", "has", "have", "is", "take")


class Way(NamedTuple):
    """One way to put a relation."""

    form: Literal["active", "by", "stative", "noun", "of"]  # works at; founded by; born in; manager; member of
    essential: tuple[str, ...]  # the last is its head
    others: tuple[str, ...]
    is_own: bool  # it is the relation's own name

    def leads_out(self, role: Role, cue: str) -> bool:
        """Whether the phrase so far is then the relation's subject."""
        is_head = (
            singular(cue) == singular(self.essential[-1])
            or words.likeness(cue, self.essential[-1]) == SAME
            or cue.endswith("ency")
        )
        if self.form == "active":
            return (
                role in ("subject", "agent", "is")
                or (role == "passive" and not self.is_own)
                or (role == "owner" and not words.is_agent(cue))
            )
        if self.form == "of":
            return role not in ("owner", "object") or not is_head
        if self.form == "by" or (self.form == "noun" and words.is_agent(self.essential[-1]) and role != "is"):
            return role in ("passive", "object", "owner")
        return role != "object" and not (role == "is" and self.form == "noun" and is_head)


class Fit(NamedTuple):
    way: Way
    cue: int  # the token that names it
    matched: dict[int, float]  # how like it each token is
    lacking: tuple[str, ...]  # the essential words that the question does not have

    @property
    def score(self) -> float:
        return sum(self.matched.values()) - 0.35 * len(self.lacking) - (0 if self.way.is_own else 0.05)


class Relations:
    def __init__(
        self, names: Sequence[str], is_events: Callable[[str], bool], vocabulary: Vocabulary, embed: Embed
    ) -> None:
        self.names, self._is_events, self._vocabulary, self._embed = names, is_events, vocabulary, embed
        self.ways, self.is_known, self._likeness = cache(self._ways), cache(self._is_known), cache(self._nearness)

    def _ways(self, relation: str) -> tuple[Way, ...]:
        topic = self._vocabulary.topics.get(relation)
        return _ways(relation, self._is_events(relation), tuple(topic.nouns) if topic else ())

    def is_personal(self, relation: str) -> bool:
        """One person never stands for another."""
        is_kin = any(self._vocabulary.has(kind, relation) for kind in ("relative", "parent", "associate"))
        return is_kin or relation in ("reports_to", "knows", "child") or words.is_among(relation, "symmetric")

    def joined(self, text: str) -> str:
        """In "last name" and "original broadcaster", the first word tells of no order. It is marked as a relation's."""
        titles = [way.essential for name in self.names for way in self.ways(name) if way.is_own and way.form == "noun"]
        for title in (title for title in titles if len(title) > 1):  # "VP"
            if not lexicon.is_common(short := "".join(word[0] for word in title)) and not self.is_known(short):
                text = re.sub(rf"(?<!\S){re.escape(short)}(s?)(?!\S)", rf"{' '.join(title)}\1", text)
        for first, second in set(pairwise(text.split())):
            if first in ("first", "last", "second", "original", "previous", "total", "former", "most", "average"):
                pairs = (pair for name in self.names for way in self.ways(name) for pair in pairwise(way.essential))
                if any(own == first and words.likeness(head, second) for own, head in pairs):
                    text = text.replace(f"{first} {second}", f"{first}{OWN} {second}")
        return text

    def _is_known(self, word: str) -> bool:
        """Whether it is the head of any relation here."""
        return any(words.likeness(word, way.essential[-1]) for name in self.names for way in self.ways(name))

    def _nearness(self, word: str, own: str) -> float:
        """Kinds of person are near in meaning, as are opposites. So only a word that names nothing else counts."""
        if (found := words.likeness(word, own)) or self.is_known(word) or words.is_among(word, "light", "someone"):
            return found
        if any(self._vocabulary.is_of_people(each) for each in (word, own)) or _is_opposed(word, own):
            return 0
        if words.is_past(own) and words.is_verb(word):  # "sold" is near "bought", and "charged" near "paid"
            return 0
        vectors = self._embed([word, own])
        return NEAR if vectors and float(vectors[0] @ vectors[1]) >= _MIN_COSINE else 0

    def fits(self, relation: str, tokens: dict[int, str], by_meaning: bool) -> Iterator[Fit]:
        """How some tokens may name a relation. They may take words from its other ways too."""
        ways, like = self.ways(relation), self._likeness if by_meaning else words.likeness

        def best(word: str, among: Sequence[str]) -> float:
            return max((like(word, own) for own in among), default=0)

        whole = (
            way
            for way in ways
            if way.is_own or all(any(like(word, own) for word in tokens.values()) for own in way.essential)
        )
        every = [own for way in whole for own in (*way.essential, *way.others)]
        matched = {at: found for at, word in tokens.items() if (found := best(word, every))}
        for way in ways if matched else ():
            naming = {
                at: best(tokens[at], way.essential[-1:]) or 0.9 * best(tokens[at], (*way.essential, *way.others))
                for at in matched
            }
            if naming[cue := max(naming, key=naming.__getitem__)]:
                lacking = tuple(own for own in way.essential if not any(like(tokens[at], own) for at in matched))
                if not any(words.is_among(own, "turning") for own in lacking) and (way.is_own or not lacking):
                    yield Fit(way, cue, {at: naming[at] or DERIVED * matched[at] for at in matched}, lacking)


def _is_opposed(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return re.fullmatch(rf"(?:un|dis|in|de|non){re.escape(short[:4])}\w*", long) is not None


@lru_cache(maxsize=4096)
def _ways(relation: str, is_events: bool, nouns: tuple[str, ...]) -> tuple[Way, ...]:
    name = " ".join(words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", relation)))
    own = _alternatives(relation, name, is_events)
    said = {name, *own}
    for _ in range(2):  # a line may share a phrase with another
        said |= {
            phrase
            for line in _lines()
            if not said.isdisjoint(line[:1] if said - {name, *own} else line)
            for phrase in line
        }
    others = [*sorted(said - {name, *own}), *nouns]
    found = [*(_way(each, is_events, True) for each in own), *(_way(each, False, False) for each in others)]
    return tuple(way for way in found if way.essential)


def _alternatives(relation: str, name: str, is_events: bool) -> list[str]:
    """ "Praise or endorse" is either, and "express intent to meet or negotiate" keeps its beginning."""
    parts = [" ".join(words_of(part)) for part in re.split(r"[/,]|[_ ]or[_ ]", re.sub(r"\(.*\)?", "", relation))]
    first, *rest = [part for part in parts if part] or [name]
    lead = (
        first.rpartition(" ")[0]
        if is_events and any(words.is_among(word, "turning") for word in first.split()[:-1])
        else ""
    )
    return [first if rest or "(" in relation else name, *(f"{lead} {part}".strip() for part in rest)]


@cache
def _lines() -> list[list[str]]:
    own = [[first, *words.entries(rest)] for first, rest in words.table("questions.toml")["ways"].items()]
    return [*map(words.entries, words.table("relation_words.toml")["relations"]), *own]


def _way(phrase: str, is_events: bool, is_own: bool) -> Way:
    said = phrase.split()
    while len(said) > 1 and said[0] in (*_EMPTY_VERBS, "a", "an", "was", *(["in"] if is_events else [])):
        said = said[1:]
    cut = next((at for at, word in enumerate(said) if at and word in _PREPOSITIONS), len(said))
    head, tail = ([word for word in part if word not in words.listed("small")] for part in (said[:cut], said[cut:]))
    first, link = said[0] if said else "", said[cut] if cut < len(said) else None
    if is_events:
        return Way("active", tuple(reversed(head + tail)), (), is_own)
    if link == "of":  # in "place of birth" it is the second word that tells
        return Way("noun", tuple(tail), tuple(head), is_own) if tail else Way("of", tuple(head), (), is_own)
    if link and len(head) == 1:
        is_stative = words.is_participle(first) and first not in ("studied", "moved")
        particle = [link] if link in ("under", "away") else []
        return Way(
            "by" if link == "by" else "stative" if is_stative else "active", (*particle, *head), tuple(tail), is_own
        )
    if len(head) > 1 and link and words.is_participle(head[-1]):  # "position played on team"
        return Way("noun", (head[0],), (*head[1:], *tail), is_own)
    is_active = (
        words.is_past(first) or (first != singular(first) and words.is_verb(first))
    ) and first != "headquarters"
    return Way("active" if is_active else "noun", tuple(reversed(head) if is_active else head), tuple(tail), is_own)
