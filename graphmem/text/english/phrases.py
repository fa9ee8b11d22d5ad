"""Noun phrases: where one ends, whom it is about, and whether it is a value of some kind."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import takewhile
from typing import NamedTuple, Protocol

from graphmem.text.english import lexicon, places
from graphmem.text.english.known import Held, Known
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Topic, Vocabulary
from graphmem.text.protocol import Message, Proposal
from graphmem.values import names
from graphmem.values.lexical import singular
from graphmem.values.records import Fact

_ARTICLES = ("a", "an", "the", "some")
_OWNERS = ("my", "our", "his", "her", "their")
_JOINERS = ("of", "&", "de", "da", "del", "van", "von", "upon", "la", "am", "'s")
_INNER = (",", "for", "and")  # these join the parts of some names
_CALENDAR = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|daily|weekly|monthly|noon|midnight")
_MAX_AGE_OF_NEW = timedelta(days=90)  # for so long, "my new manager" is the same one


class Who(NamedTuple):
    name: str
    person: bool  # it may be one
    thing: bool
    named_as: tuple[str, str] | None = None  # "my sister Emma": whose, and what


class People(Protocol):
    """Who has been spoken of before a token."""

    def person(self, pronoun: Token) -> Who | None: ...

    def namesake(self, name: Token) -> Who | None: ...


class Phrases:
    """Reads the noun phrases of one message."""

    def __init__(self, message: Message, vocabulary: Vocabulary, known: Known | None = None) -> None:
        self._text, self._vocabulary, self.speaker = message.text, vocabulary, Who(message.speaker, True, False)
        self._has, self.is_someone, self.facts = vocabulary.has, vocabulary.is_someone, cache(message.facts)
        self.stems, self._held_by_stems = cache(self._stems), cache(self._index)
        self._casual = not re.search(r"\b[A-Z][a-z]", message.text[1:])  # so a name may lack its capital
        self._meant: dict[tuple[object, ...], Who | None] = {}
        self._message, self.known = message, known or Known(self.facts, message.observed_at)
        self.referents: People | None = None
        self.last_thing: Who | None = None
        self.unnamed: tuple[Who, str] | None = None  # after "I have a new boss": whose, and what

    def of_turn(self, text: str, speaker: str) -> "Phrases":
        """Those of an earlier turn, by what is known now."""
        return Phrases(replace(self._message, text=text, speaker=speaker), self._vocabulary, self.known)

    def note(self, proposals: Sequence[Proposal]) -> None:
        """After "My manager is Dana", "my manager" means her."""
        for proposal in proposals:
            self.known.note(proposal)
        self._meant.clear()

    def spelled(self, tokens: Sequence[Token]) -> str:
        if len(tokens) == 1:
            return tokens[0].text
        return " ".join(self._text[tokens[0].start : tokens[-1].end].split())

    def end(self, tokens: Sequence[Token], start: int) -> int:
        """Where the noun phrase at `start` ends."""
        at = start + (start < len(tokens) and tokens[start].word in (*_ARTICLES, *_OWNERS))
        first = at
        while at < len(tokens):
            token, following = tokens[at], tokens[at + 1 : at + 2]
            if at > first and self._text[tokens[at - 1].end : token.start].strip():  # an adverb or a date was here
                break
            if at > first and token.word in ("called", "named") and self.is_someone(tokens[at - 1].word):
                break
            joins = token.word == "'s" or (token.word in _JOINERS and any(map(self._is_content, following)))
            joins = joins or (at > first and self._is_within_a_name(tokens, first, at))
            if not ((joins and at > first) or self._is_content(token)):
                break
            at += 1
        return at if at > first else start

    def _is_within_a_name(self, tokens: Sequence[Token], first: int, at: int) -> bool:
        """As in "Centre for Policy Studies", "Smith, Jones & Partners" and "Portland, Maine"."""
        if [token.word for token in tokens[at - 1 : at + 1]] == ["for", "the"] and at - 1 > first:
            return True
        if tokens[at].word not in _INNER or not tokens[at - 1].text[:1].isupper():
            return False
        start = at + 1 + ([token.word for token in tokens[at : at + 2]] == ["for", "the"])
        rest = list(takewhile(lambda token: token.text[:1].isupper() or token.word == "&", tokens[start : start + 5]))
        if not rest or rest[0].word in self._vocabulary.function:
            return False
        before, after = self.spelled(tokens[first:at]), self.spelled(rest)
        if tokens[at].word == "for":
            return self._has("institution", tokens[at - 1].word)
        if tokens[at].word == "and":
            is_title = any(token.word in ("of", "for") for token in tokens[first:at]) and lexicon.is_common(
                rest[0].word
            )
            return is_title or places.is_area(f"{before} and {after}")
        if self._has("legal_form", after.lower().rstrip(".")) or [token.word for token in rest[1:2]] == ["&"]:
            return True
        return places.tells_which(before, after)

    def _is_content(self, token: Token) -> bool:
        if token.kind != "word":
            return token.kind == "quote"
        if token.word in self._vocabulary.function:
            return token.text in ("US", "IT", "Will", "May")
        return not self._has("particle", token.word) or token.text.istitle()

    def who(self, tokens: Sequence[Token], among_namesakes: bool = True) -> Who | None:
        """Whom a phrase means. Every phrasing of a verb asks it of the same subject, so the answer is kept."""
        if (key := (*tokens, self.last_thing, among_namesakes)) not in self._meant:
            found = self._who(tokens)
            if (
                among_namesakes
                and found
                and len(tokens) == 1
                and self.known.has_namesakes(self.speaker.name, tokens[0].text)
            ):
                found = self.referents.namesake(tokens[0]) if self.referents else None
            self._meant[key] = found
        return self._meant[key]

    def _person(self, pronoun: Token) -> Who | None:
        return self.referents.person(pronoun) if self.referents and pronoun.word != "their" else None

    def _who(self, tokens: Sequence[Token]) -> Who | None:
        tokens = [token for token in tokens if token.word != ","]
        words = [token.word for token in tokens]
        if words[-2:] == ["and", "i"] or words in (["i"], ["we"], ["me"], ["us"], ["my"]):
            return self.speaker
        if "and" in words[1:-1] and words[words.index("and") + 1] in ("his", "her"):  # "Tom and his family"
            return self.who(tokens[: words.index("and")])
        if words in (["he"], ["she"], ["him"], ["her"]):
            return self._person(tokens[0])
        if words == ["it"]:
            return self.last_thing
        if not words or any(self._has("vague", word) or word == '"' for word in words[:1] + words[-1:]):
            return None
        if owned := self.owned(tokens):
            return self._owned_by(*owned, is_new="new" in words[: -len(owned[1])])
        definite = words[0] in ("the", "all", "every")
        tokens, words = tokens[definite:], words[definite:]
        if not words or words[0] in self._vocabulary.function or words[0] in _ARTICLES:
            return None
        if len(words) == 1 and not definite and self._has("parent", words[0]):
            return self._owned_by(self.speaker, tokens)
        if len(words) == 2 and words[0] in ("ticket", "issue", "task", "bug") and re.match(r"[a-z]+-\d", words[1]):
            tokens, words = tokens[1:], words[1:]
        name = self.spelled(tokens)
        person = not definite and self._is_name(tokens) and self._is_personal(name, words)
        return Who(name, person, not person or any(f.relation in ("status", "is") for f in self.facts(name)))

    def owned(self, tokens: Sequence[Token]) -> tuple[Who, Sequence[Token]] | None:
        """The owner and the rest of "my gym", "Bob's gym" or "my sister's gym"."""
        words = [token.word for token in tokens]
        if "'s" in words[1:-1]:
            at = len(words) - 1 - words[::-1].index("'s")
            owner, rest = self.who(tokens[:at]), tokens[at + 1 :]
        elif len(words) > 1 and words[0] in _OWNERS[:4]:
            owner, rest = self.speaker if words[0] in _OWNERS[:2] else self._person(tokens[0]), tokens[1:]
        elif words == ["home"] or (words[:1] == ["new"] and (" ".join(words[1:]) in self._vocabulary.nouns)):
            owner, rest = self.speaker, tokens
        else:
            return None
        while len(rest) > 1 and self._has("current", rest[0].word) and rest[0].word != "usual":
            rest = rest[1:]
        return (owner, rest) if owner and rest else None

    def relation_of(self, noun: str) -> Topic:
        """The relation that "my <noun>" speaks of."""
        noun = " ".join(self._same(word) for word in noun.lower().split())
        if topic := self._vocabulary.nouns.get(noun.removeprefix("usual ")):
            return topic
        head = noun.split()[-1]
        relation = names.relation_name(re.sub(r"[^\w ]", " ", noun))
        if self._has("relative", head) and "best" not in noun:
            return Topic(singular(head), object=("name",), cardinality="many")
        return Topic(relation, object=("name",) if self.is_someone(head) else ("text",), cardinality="one")

    def _same(self, word: str) -> str:
        return self._vocabulary.same.get(word, word)

    def _owned_by(self, owner: Who, rest: Sequence[Token], is_new: bool = False) -> Who | None:
        at = next((i for i in reversed(range(len(rest))) if self.is_someone(rest[i].word)), None)
        if at is None or (at + 1 < len(rest) and not self._is_name(rest[at + 1 :])):
            bare = self.spelled(rest)
            own = f"{owner.name}'s {bare}"
            return Who(bare if self.facts(bare) and not self.facts(own) else own, False, True)
        noun = " ".join(self._same(token.word) for token in rest[: at + 1])
        if rest[at + 1 :]:
            is_former = any(self._has("former", token.word) for token in rest[:at])
            name = self._told_apart(owner.name, noun, self.spelled(rest[at + 1 :]))
            return Who(name, True, False, None if is_former else (owner.name, noun))
        own, topic = f"{owner.name}'s {noun}", self.relation_of(noun)
        if self._has("acquaintance", rest[at].word) or any(self._has("second", token.word) for token in rest[:at]):
            return Who(own, True, False)
        unnamed = self.unnamed_holders(owner.name, topic.relation) if topic.nouns else []
        named = self.known.values(owner.name, topic.relation)
        if len(named) != 1 or self.known.has(own) or (is_new and not self.is_of_a_new_one(named[0], "newness")):
            return Who(own if own in unnamed or not unnamed or is_new else unnamed[0], True, False)
        return Who(named[0].value, True, False)

    def _told_apart(self, owner: str, noun: str, name: str) -> str:
        """Beside "my brother Alex", "my colleague Alex" is "Alex (colleague)"."""
        relation, marked = self.relation_of(noun).relation, f"{name} ({noun.split()[-1]})"
        for held in self.known.values(owner, relation):
            if names.fold(held.value.partition(" (")[0]) == names.fold(name):
                return held.value
        if " " in name:
            return name
        others = [each for each in self.known.relations(owner) if self.known.holds(owner, each, name)]
        others = [each for each in others if self._vocabulary.is_of_people(each)]
        alike = {
            each
            for group in self._vocabulary.words["one_person"]
            if relation in group.split()
            for each in group.split()
        }
        is_another = names.fold(name) == names.fold(owner) or (others and alike.isdisjoint(others))
        return marked if is_another else name

    def unnamed_holders(self, owner: str, relation: str) -> list[str]:
        """The subjects, such as "Sam's boss", that have the facts of whoever holds a place."""
        topic = self._vocabulary.topics.get(relation)
        nouns = topic.nouns if topic and topic.nouns else [relation.replace("_", " ")]
        return [name for noun in nouns if self.known.has(name := f"{owner}'s {noun}")]

    def is_of_a_new_one(self, held: Held, kind: str = "new_one") -> bool:
        """Whether it was lately said with a word of that kind."""
        is_recent = self._message.observed_at - held.said_at < _MAX_AGE_OF_NEW
        return is_recent and self._vocabulary.says(kind, held.quote)

    def _is_personal(self, name: str, words: list[str]) -> bool:
        others = ("product", "company", "place", "work", "ordinary", "attribute")
        is_plural = name.islower() and singular(name) != name
        heads = (words[-1].split("-")[-1], " ".join(words))
        if is_plural or any(self._has(kind, head) for kind in others for head in heads):
            topics = (self._vocabulary.topics.get(fact.relation) for fact in self.facts(name))
            return any(topic and topic.subject == "person" for topic in topics)
        return len(words) <= 3 and not names.is_identifier(name) and not name.isupper() and not words[-1].isdigit()

    def _is_name(self, tokens: Sequence[Token], strictly: bool = False) -> bool:
        words = [token for token in tokens if token.word not in (*_JOINERS, *_INNER, "the")]
        pronouns = self._vocabulary.words["pronoun"] - {"us", "it"}
        if not words or words[0].kind == "time" or words[0].word in pronouns or _CALENDAR.fullmatch(words[0].word):
            return False
        if len(words) == 1 and self._has("origin", words[0].word):  # "My wife is French"
            return False
        if all(token.text != token.text.lower() or token.text[:1].isdigit() for token in words):
            return not all(token.text[:1].isdigit() for token in words) and not self.is_quality(words)
        if strictly or len(words) > 3 or not (self._casual or len(words) == 1):
            return False
        return not any(
            self.is_quality([t]) or t.word in self._vocabulary.forms or t.word[0].isdigit() or self._is_common(t.word)
            for t in words
        )

    def _is_common(self, word: str) -> bool:
        kinds = ("ordinary", "vague", "work", "attribute", "possession", "department", "food", "state")
        return self.is_someone(word) or any(self._has(kind, word) for kind in kinds)

    def is_quality(self, tokens: Sequence[Token]) -> bool:
        """Whether this describes or judges, like "great" and "a total mess", in place of naming."""
        last = tokens[-1]
        if self._has("quality", last.word) or self._has("degree", tokens[0].word):
            return len(tokens) == 1 or last.text.islower() or last.text.isupper()
        has_adjective_ending = re.search(r"\w{3}(ful|ous|less|able|ible|ive|ing|ed|ly)$", last.word) is not None
        return has_adjective_ending and all(token.text.islower() for token in tokens)

    def value(self, tokens: Sequence[Token], kinds: Sequence[str], never: Sequence[str] = ()) -> str | None:
        """The phrase without its article, if it is of one of the kinds."""
        article = tokens[0].word if tokens and tokens[0].word in (*_ARTICLES, *_OWNERS) else None
        tokens = tokens[article is not None :]
        while len(tokens) > 1 and self._has("current", tokens[0].word) and tokens[0].text.islower():
            tokens = tokens[1:]
        words = [token.word for token in tokens]
        if not words or self._has("vague", words[0]) or self._has("vague", words[-1]) or len(words) > 12:
            return None
        if tokens[0].kind == "quote" and len(tokens[0].text.split()) > 5:
            return None
        head = words[: words.index("of")] if "of" in words[1:] else words
        endings = [" ".join(head[at:]) for at in range(len(head))]
        whole = " ".join(words)
        if any(
            self._has(kind, whole) or (whole.islower() and self._has(kind, words[-1]) and tokens[-1].text.islower())
            for kind in never
        ):
            return None
        is_numbered = len(words) == 2 and (len(words[1]) <= 2 or words[1][0].isdigit())  # "Row F", "Python 3"
        if never and is_numbered and any(self._has(kind, words[0]) for kind in (*never, "numbered")):
            return None
        if self.is_barred(endings, kinds):
            return None
        for kind in (kind for kind in kinds if kind[0] != "-"):
            if kind in ("name", "capital"):
                is_possession = "'s" in words and words[-1] != "'s" and not tokens[-1].text.istitle()
                bare = article in (None, "the") and not is_possession
                fits = bare and self._is_name(tokens, strictly=kind == "capital" or article is not None)
            elif kind == "brand":
                fits = article in ("a", "an") and (self._is_name(tokens[-2:], True) or self._is_name(tokens[-1:], True))
            elif kind == "figure":
                fits = any(self.is_figure(token) for token in tokens)
            elif kind in ("any", "text", "predicate"):
                fits = True
            else:
                fits = any(self._has(kind, ending) for ending in [whole, *endings])
                fits = fits and not any(self._has("former", word) for word in head[:-1])
                fits = fits and not (kind in ("presence", "state") and len(head) > 1 and head[0].endswith("ing"))
                fits = fits and not (kind == "occupation" and (article in _OWNERS or "'s" in head))
                fits = fits and not (kind == "occupation" and article is None and head[0].endswith("ed"))
            if fits:
                return self.spelled(tokens)
        return None

    def is_barred(self, endings: Sequence[str], kinds: Sequence[str]) -> bool:
        return any(self._has(kind[1:], ending) for kind in kinds if kind[0] == "-" for ending in endings)

    def mentions(self, tokens: Sequence[Token], kinds: Sequence[str]) -> bool:
        """Whether any word is of one of the kinds, as "api" in "payments-api" is."""
        parts = [token._replace(word=part) for token in tokens for part in {token.word, *token.word.split("-")} if part]
        is_acronym = "work" in kinds and re.fullmatch("[A-Z]{2,5}", tokens[-1].text) is not None
        return is_acronym or any(self.value([part], kinds) for part in parts)

    def is_figure(self, token: Token) -> bool:
        """A number, a day, an identifier or a piece of code."""
        is_code = token.kind == "quote" or names.is_identifier(token.text) or re.match(r"[-.]+\w", token.word)
        is_time = token.kind == "time" or _CALENDAR.fullmatch(token.word)
        return bool(is_code or is_time or self._has("number", token.word))

    def held(self, subject: str, relation: str | None, said: str) -> list[Fact]:
        """The subject's facts whose object is meant by `said`, as "the Civic" means the Honda Civic."""
        held, stems = self._held_by_stems(subject, relation), self.stems(said)
        if stems in held:
            return list(held[stems])
        wider = [fact for its, facts in held.items() if stems < its for fact in facts] if stems else []
        return wider if len(wider) == 1 else []

    def _index(self, subject: str, relation: str | None) -> dict[frozenset[str], list[Fact]]:
        found: dict[frozenset[str], list[Fact]] = {}
        for fact in (fact for fact in self.facts(subject) if relation in (None, fact.relation)):
            found.setdefault(self.stems(str(fact.object)), []).append(fact)
        return found

    def _stems(self, text: str) -> frozenset[str]:
        words = re.findall(r"[^\s,]+", names.fold(text))
        small = self._vocabulary.function.union(_ARTICLES) - {"not", "no"}
        return frozenset(singular(word) for word in words if word not in small)
