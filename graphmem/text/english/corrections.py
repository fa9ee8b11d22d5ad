"""Reads "Sorry, I meant Boston" by putting the word in its place in what was said, and reading that again."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from graphmem.facts.relations import built_in_relations
from graphmem.text.english import lexicon, places, shapes, voices
from graphmem.text.english.known import is_one
from graphmem.text.english.tokens import Token, sentences
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message, Proposal
from graphmem.values.names import fold
from graphmem.values.records import Fact
from graphmem.values.times import Period, micros

Read = Callable[[Message], list[Proposal]]

MAX_TURN = 5_000  # characters. A longer text is a document, which no short reply corrects or answers
_SORRY = (
    r"(?:sorry|oops|whoops|woops|wait|no|actually|oh|ah|ugh|argh|er|erm|um|hmm"
    r"|my bad|my mistake|apologies|haha|lol|hang on)"
)
_MEANT = (
    r"i meant?(?: to (?:say|write|type))?|meant|make (?:that|it)"
    r"|(?:that |it )?should (?:be|read|say|have (?:been|said))"
    r"|correction|typo|autocorrect|i misspoke|i mistyped|scratch that|or rather"
)
_VALUE = r"(?:[^\s,;!?]|[,!?](?=\S)){1,200}?(?: (?:[^\s,;!?]|[,!?](?=\S)){1,60}?){0,5}?"
_CORRECTION = re.compile(
    rf"(?:\A|(?<=[.!?,;…\n—-]))[ ]{{0,3}}(?P<sorry>(?:{_SORRY}\b[,.!:—… -]{{0,4}}){{0,3}})"
    rf"(?P<meant>\*|(?:(?:{_MEANT})\b[,.!:— -]{{0,4}}){{0,2}})(?:not (?P<first>{_VALUE})[,;] (?:but )?)?"
    rf"(?:(?:it|that)(?:['’]s| is| was)(?: actually)? )?(?P<value>{_VALUE})(?P<star>\*)?(?:,? not (?P<last>{_VALUE}))?"
    rf"(?:,? (?:sorry|actually|obviously|of course|i mean))?(?=[.!]{{1,3}}(?:\s|\Z)|[ ]{{0,3}}(?:\n|\Z))",
    re.IGNORECASE,
)
_WITHDRAWAL = re.compile(
    rf"(?:{_SORRY}\b[,.!:—… -]{{0,4}}){{0,3}}"
    r"(?P<words>(?:i(?:['’]m| am| was) )?(?:just |only )?(?:kidding|joking)|jk|i lied"
    r"|(?:that|it) was (?:a joke|a lie)|scratch that"
    r"|(?:ignore|disregard) (?:that|what i (?:just )?said|my last message))"
    r"(?=[.!,]|\s{0,3}(?:\Z|lol|[^\w\s]))",
    re.IGNORECASE,
)
_PREPOSITION = re.compile(r"(?:(?:in|at|on|to|for|port) )?(?:(?:a|an|the) )?", re.IGNORECASE)
_KINDS = ("company", "product", "diet", "occupation", "relative", "parent", "state", "weak")


class _Correction(NamedTuple):
    value: str
    old: str | None
    is_plain: bool  # it says that it is one. "Sorry, Tom" need not be
    start: int
    end: int


class Corrections:
    def __init__(self, message: Message, vocabulary: Vocabulary, read: Read) -> None:
        self._message, self._vocabulary, self._read = message, vocabulary, read

    def _found(self) -> Iterator[_Correction]:
        text = self._message.text
        for found in _CORRECTION.finditer(text) if len(text) <= MAX_TURN else ():
            old, value = found["first"] or found["last"], _bare(found["value"])
            is_plain = bool(found["meant"] or found["star"] or old)
            words = value.lower().split()
            is_phrase = words and all(
                w in ("my", "of", "and", "the", "at") or w not in self._vocabulary.function for w in words
            )
            if (is_plain or found["sorry"]) and is_phrase and not re.search(r"['’](?:m|re|ve|ll|t)\b|\*$", value):
                yield _Correction(value, old and _bare(old), is_plain, *found.span())

    def within(self) -> list[Proposal] | None:
        """The claims of a message that corrects itself. None if it does not."""
        text = self._message.text
        for correction in self._found():
            said = text[: correction.start].rstrip(",;—- ")
            if said and (fixed := self._fixed(said, correction, replace(self._message, text=said))):
                found = self._read(replace(self._message, text=fixed.rstrip(".!") + text[correction.end :]))
                first = max(said.rstrip(".!").rfind(". ") + 1, 0)
                whole = text[first : correction.end].strip()
                return [each if each.quote in text else replace(each, quote=whole) for each in found]
        return None

    def of_the_last_turn(self) -> list[Proposal]:
        """What it takes for the facts to be as if that turn had been right. The mistake then never held."""
        message = self._message
        correction = next((found for found in self._found() if found.start == 0), None)
        withdrawal = _WITHDRAWAL.match(message.text)
        if not (correction or withdrawal):
            return []
        turns = message.thread()
        at = next((i for i in reversed(range(len(turns))[-3:]) if turns[i].speaker == message.speaker), None)
        turn = None if at is None else turns[at]
        if not (turn and turn.text and turn.observed_at) or len(turn.text) > MAX_TURN:
            return []
        said_at, facts = (
            turn.observed_at.astimezone(message.observed_at.tzinfo),
            cache(partial(message.facts_before, turn)),
        )
        earlier = replace(message, text=turn.text, observed_at=said_at, facts=facts, thread=lambda: turns[:at])
        earlier = replace(earlier, text=voices.own_words(earlier, self._vocabulary))
        if correction and (fixed := self._fixed(earlier.text, correction, earlier)):
            quote, right = message.text[: correction.end].strip(), self._read(replace(earlier, text=fixed))
        elif withdrawal:
            quote, right = withdrawal["words"], []
        else:
            return []
        then = Period(micros(said_at), micros(said_at))
        return [replace(each, quote=quote) for each in _difference(self._read(earlier), right, facts, then)]

    def _fixed(self, said: str, correction: _Correction, earlier: Message) -> str | None:
        """What was said, with the new value in the place of the only one of its kind."""
        if correction.old:
            wrong = [correction.old]
        else:
            kind, parts = self._kind(correction.value), list(self._parts(said))
            values = [str(each.object) for each in self._read(earlier) if each.op == "add" and str(each.object) in said]
            wrong = [part for part in dict.fromkeys([*values, *parts]) if self._kind(part) == kind]
            if kind in ("name", "word") and not correction.is_plain:
                return None
            if kind == "word" or (not wrong and correction.is_plain and kind not in ("figure", "date", "clock")):
                alike = [v for v in (values or parts) if v.islower() == correction.value.islower() or said.islower()]
                wrong = [each for each in alike if shapes.shape(each) == shapes.shape(correction.value)]
            if len(correction.value.split()) == 1:  # "three" takes the place of "two" in "two approvals"
                wrong = [
                    each for each in wrong if kind == "place" or not any(o != each and o in each.split() for o in wrong)
                ]
            wrong = [each for each in wrong if not any(other != each and each in other for other in wrong)]
        if len(set(wrong)) != 1:
            return None
        fixed = re.sub(rf"(?<!\w){re.escape(wrong[0])}(?!\w)", lambda _: correction.value, said, flags=re.IGNORECASE)
        return fixed if fixed != said else None

    def _parts(self, said: str) -> Iterator[str]:
        """The names, figures, dates and listed words of a text."""
        for sentence in sentences(said):
            name: list[Token] = []
            for token in [*sentence, Token(".", ".", 0, 0, "mark")]:
                is_opening = token is sentence[0] and (lexicon.is_common(token.word) or token.word in ("no", "yes"))
                if (
                    token.kind == "word"
                    and token.text[:1].isupper()
                    and not (is_opening or token.word in self._vocabulary.function)
                ):
                    name.append(token)
                    continue
                if name:
                    yield said[name[0].start : name[-1].end]
                    name = []
                is_word = token.kind == "word" and not (is_opening and self._kind(token.text) == "place")  # "No"
                if token.kind == "time" or (is_word and self._kind(token.text) not in ("word", "name")):
                    yield _bare(token.text)

    def _kind(self, value: str) -> str:
        if (shape := shapes.shape(value)) != "words":
            return shape
        word, has = value.lower(), self._vocabulary.has
        if listed := next((kind for kind in _KINDS if has(kind, word) or has(kind, word.split()[-1])), None):
            return {"parent": "relative", "weak": "state"}.get(listed, listed)
        if has("place", word):
            return "place"
        if value.islower() or has("female", word) or has("male", word):
            return "word" if value.islower() else "name"
        return (
            "place"
            if any(p.point is None or p.population >= places.MIN_TOWN_POPULATION for p in places.locate(value))
            else "name"
        )


def _bare(value: str) -> str:
    article = _PREPOSITION.match(value)
    return value[article.end() if article else 0 :].strip("\"'“”")


def _difference(
    wrong: Sequence[Proposal], right: Sequence[Proposal], facts: Callable[[str], Sequence[Fact]], then: Period
) -> Iterator[Proposal]:
    def key(each: Proposal) -> tuple[object, ...]:
        return each.op, each.subject, each.relation, each.object, each.valid_from, each.valid_to

    wrong, right = (
        [each for each in found if each.at is None and each.status == "asserted"] for found in (wrong, right)
    )
    meant, mistaken = set(map(key, right)), set(map(key, wrong))
    starts: dict[str, object] = {}
    for each in (each for each in wrong if key(each) not in meant):
        subject = str(each.subject)
        starts.setdefault(subject, (each.valid_from if each.op == "add" else each.valid_to) or then)
        was_held = any((fact.relation, fact.object) == (each.relation, each.object) for fact in facts(subject))
        if each.op == "add" and not was_held:
            yield Proposal(subject, each.relation, each.object, quote="", op="end", valid_to=each.valid_from or then)
    for subject, start in starts.items():
        for fact in sorted(facts(subject), key=lambda fact: bool(_parents(fact))):
            if _closes(wrong, fact, facts) and not _closes(right, fact, facts):
                also = all(claim.also for claim in fact.claims)
                yield Proposal(subject, fact.relation, fact.object, quote="", valid_from=start, also=also)  # type: ignore[arg-type]
    for each in (each for each in right if key(each) not in mistaken):
        if each.op == "end":
            yield replace(each, valid_to=each.valid_to or then)
        else:
            yield replace(each, valid_from=each.valid_from or (then if each.valid_to is None else None))


def _parents(fact: Fact) -> Sequence[str]:
    built_in = built_in_relations().get(fact.relation)
    return built_in.depends_on if built_in else ()


def _closes(proposals: Sequence[Proposal], fact: Fact, facts: Callable[[str], Sequence[Fact]]) -> bool:
    for each in proposals:
        if (fold(str(each.subject)), each.relation) == (fold(str(fact.subject)), fact.relation):
            if each.op == "end" and each.object in (None, fact.object):
                return True
            if (
                each.op == "add"
                and is_one(each)
                and not each.also
                and each.valid_to is None
                and each.object != fact.object
            ):
                return True
    parents = _parents(fact)
    return any(
        _closes(proposals, held, facts)
        for held in (facts(str(fact.subject)) if parents else ())
        if held.relation in parents
    )
