"""Reads a short answer by turning the question before it into a statement, and reading that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from graphmem.text.english import dates, lexicon
from graphmem.text.english.corrections import MAX_TURN, Read
from graphmem.text.english.known import is_one
from graphmem.text.english.tokens import Token, sentences
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message, Proposal
from graphmem.values.lexical import words_of

_MAX_WORDS = 8  # of an answer, or of a question's subject
_MAX_QUESTION_WORDS = 16
_YES_OR_NO = re.compile(
    r"\s{0,5}(?:(?:oh|ah|well|um|hmm|ha|haha|sadly|actually)\b[,. ]{1,3})?"
    r"(?:(?P<yes>yes|yeah|yep|yup|correct|that['’]s right|i am|i do|sure am|still am|still do)"
    r"|(?P<no>(?:no, )?not any ?more|no longer|nope|nah|no))(?:,? (?:actually|sadly|unfortunately))?"
    r"(?:[ ]{0,2}[,.!;:—–-]{1,3}\s{0,3}|\s{0,3}\Z|(?= (?:i|we|it|she|he)\b) )",
    re.IGNORECASE,
)
_FIRST_SENTENCE = re.compile(
    r"\s{0,5}([^\n]{1,120}?)(?:[.!]{1,3}(?:\s|\Z)|\n|\Z|,? (?:but|thanks|why|and you|how about)\b)", re.I
)
_LEAD = re.compile(
    r"(?:(?:oh|well|um|hmm|actually|currently)\b,? )?(?:(?:i|we|it|he|she|they|that)(?:['’](?:m|re|s)| am| are| is) )?"
    r"(?:(?:now|actually|currently|over|back) )?",
    re.IGNORECASE,
)
_PREPOSITION = re.compile(r"(?:in|at|with|for|on|to) ", re.IGNORECASE)
_TRAILING = re.compile(r",? (?:now|nowadays|these days|actually|at the moment|currently|instead|mostly|lately)\b", re.I)
_LEFT = re.compile(
    r"\b(?:i|we)(?:['’]ve| have)? (?:actually |just )?(?:left|quit|resigned|moved away|moved out)\b", re.I
)
_AUXILIARIES = ("am", "is", "are", "'s", "do", "does", "have", "has")
_SWAPPED = {"you": "I", "your": "my", "yourself": "myself"}


class Answers:
    def __init__(self, message: Message, vocabulary: Vocabulary, read: Read) -> None:
        self._message, self._vocabulary, self._has = message, vocabulary, vocabulary.has
        self._read = cache(lambda text: read(replace(message, text=text, thread=lambda: message.thread()[:-1])))

    def proposals(self, stated: Sequence[Proposal]) -> list[Proposal]:
        """`stated` is what the message says by itself."""
        text = self._message.text
        polarity = _YES_OR_NO.match(text)
        first = _FIRST_SENTENCE.match(text, polarity.end() if polarity else 0)
        answer = first[1] if first and "?" not in first[1] and len(first[1].split()) <= _MAX_WORDS else ""
        if not (polarity or _LEFT.match(answer) or any(self._parts(answer))) or not (questions := self._questions()):
            return []
        quote = text[: first.end(1) if first and answer else polarity.end() if polarity else 0].strip(" ,.!;:\n")
        if not polarity and (left := _LEFT.match(answer)):
            found = self._left(questions[-1], answer, left.end())
        elif polarity:
            closed = [each for each in questions if each[0].word not in self._vocabulary.words["asking"]]
            found = self._yes_or_no(closed[0], bool(polarity["yes"]), answer) if len(closed) == 1 else []
        else:
            readings = [found for question in questions if (found := self._filled(question, answer))]
            found = readings[0] if len(readings) == 1 else []
        slots = {(each.subject, each.relation) for each in stated if each.status == "asserted" and not each.also}
        return [replace(each, quote=quote) for each in found if (each.subject, each.relation) not in slots]

    def _questions(self) -> list[list[Token]]:
        """Those of the turn before, each from its first word of asking."""
        turn = next(reversed(self._message.thread()), None)
        if not (turn and turn.text) or turn.speaker == self._message.speaker:
            return []
        found = []
        for sentence in list(sentences(turn.text[-MAX_TURN:]))[-3:]:
            if "?" not in sentence[-1].text:
                continue
            tokens = [token for token in sentence[:-1] if token.word not in ("these days", "please")]
            if [token.word for token in tokens[-2:-1]] == [","]:  # a name, or "right"
                tokens = tokens[:-2]
            openers = (*self._vocabulary.words["asking"], *_AUXILIARIES, "still", "you", "your")
            starts = [
                i
                for i, t in enumerate(tokens)
                if t.word in openers and (i == 0 or tokens[i - 1].word in (",", "and", "so", "-", "—", ":"))
            ]
            words = {token.word for token in tokens[starts[0] :]} if starts else {"or"}
            if (
                words.isdisjoint(("or", "not", "i", "my", "me", "if"))
                and len(tokens) - starts[0] <= _MAX_QUESTION_WORDS
            ):
                found.append(tokens[starts[0] :])
        return found

    def _statements(self, tokens: Sequence[Token]) -> Iterator[str]:
        """ "Is the API up" as "the API is up". Where its subject ends is not known, so each place is tried."""
        words = [
            _SWAPPED.get(
                t.word, t.word if t.word in (*_AUXILIARIES, "still") else f'"{t.text}"' if t.kind == "quote" else t.text
            )
            for t in tokens
        ]
        if not words:
            return
        if tokens[0].word == "still":
            words = ["I", *([] if tokens[1:] and tokens[1].word in self._vocabulary.phrasings else ["am"]), *words]
        if tokens[0].word not in _AUXILIARIES:
            yield _joined(words)
            return
        verb, rest = {"'s": "is"}.get(words[0], words[0]), words[1:]
        for length in [1] if rest[:1] == ["I"] else range(1, min(len(rest), _MAX_WORDS) + 1):
            yield _joined([*rest[:length], verb, *rest[length:]])

    def _yes_or_no(self, question: Sequence[Token], is_yes: bool, answer: str) -> list[Proposal]:
        for statement in self._statements(question):
            ways = [(statement, False)]
            if at := re.fullmatch(r"(.+) (?:am|are|is) still (in|at|with) (.+)", statement):
                verb = ("live in", "work at")[at[2] != "in"]
                ways.append((f"{at[1]} {'do' if at[1] == 'I' else 'does'} {verb} {at[3]}", True))
            if on := re.fullmatch(r"(.+) (?:are|is) (?:still )?on (port .+)", statement):
                ways.insert(0, (f"{on[1]} does run on {on[2]}", False))
            for way, must_hold in ways:
                asked = [each for each in self._read(way) if each.op == "add" and each.status == "asserted"]
                held = [each for each in asked if self._holds(each)]
                if asked and (held or not must_hold):
                    return self._yes(way) if is_yes else self._no(way, asked, held, answer)
        return []

    def _yes(self, statement: str) -> list[Proposal]:
        is_vague = any(word in ("any", "ever") for word in words_of(statement))
        return [] if is_vague else self._read(statement)

    def _no(self, statement: str, asked: list[Proposal], held: list[Proposal], answer: str) -> list[Proposal]:
        old, found = asked[0], list[Proposal]()
        value, when = self._parts(answer)
        if value and str(old.object).lower() in statement.lower():
            for spelling in self._spellings(_PREPOSITION.sub("", value, 1) if _PREPOSITION.match(value) else value):
                fixed = re.sub(
                    re.escape(str(old.object)), spelling.replace("\\", r"\\"), statement, count=1, flags=re.I
                )
                read = self._read(f"{fixed.replace(' still ', ' ')} now {when}")
                if any(each.relation == old.relation and self._is_whole(each, spelling) for each in read):
                    found = read
                    break
        is_replaced = any(
            each.op == "add" and is_one(each) and not each.also and each.status == "asserted" for each in found
        )
        start = next((each.valid_from for each in found if each.op == "add"), None)
        ends = [
            Proposal(each.subject, each.relation, each.object, quote="", op="end", valid_to=start) for each in held[:1]
        ]
        return [*found, *([] if is_replaced else ends)]

    def _filled(self, question: Sequence[Token], answer: str) -> list[Proposal]:
        value, when = self._parts(answer)
        at = next((i for i, token in enumerate(question) if token.word in _AUXILIARIES), None)
        if not (value or when) or not at or question[0].word not in ("what", "which", "who", "where", "when"):
            return []
        value, when = (value, when) if value else (when, "")
        noun = " ".join(token.text for token in question[1:at])
        for statement in self._statements(question[at:]):
            if re.fullmatch(r"I do do(?: for (?:a living|work))?", statement):
                frames = ["I am {}"]
            elif _PREPOSITION.match(value):
                frames = [statement + " {}"]
            else:
                fillers = {"where": ["in", "at"], "when": ["", "on"]}.get(question[0].word, [noun, ""])
                frames = [f"{statement} {filler} {{}}" for filler in dict.fromkeys(fillers)]
                frames += [f"my {noun} is {{}}"] if noun and statement in ("I are in", "I do have", "I do use") else []
            for frame in frames:
                for spelling in self._spellings(value):
                    found = self._read(" ".join(f"{frame.replace('{}', spelling)} {when}".split()))
                    if any(self._is_whole(each, spelling) for each in found):
                        return found
        return []

    def _left(self, question: Sequence[Token], answer: str, at: int) -> list[Proposal]:
        """ "How is Acme?" "I left last month." """
        asked, rest = {word for token in question for word in words_of(token.text)}, self._parts(answer[at:].strip())
        held = [
            fact for fact in self._message.facts(self._message.speaker) if fact.relation in ("works_at", "lives_in")
        ]
        named = [fact for fact in held if set(words_of(str(fact.object))) <= asked]
        return self._read(f"I left {named[0].object} {rest[1]}") if len(named) == 1 and not rest[0] else []

    def _parts(self, answer: str) -> tuple[str, str]:
        """The value that an answer gives, and its phrase of time. Both are empty if it is no such answer."""
        lead = _LEAD.match(answer)
        answer = _TRAILING.sub("", answer[lead.end() if lead else 0 :])
        when = dates.PHRASE.search(answer)
        value = (answer[: when.start()] + answer[when.end() :] if when else answer).strip(" ,")
        words = words_of(value)
        is_clause = any(
            word in self._vocabulary.words[kind] - {"the"} for word in words for kind in ("auxiliary", "pronoun")
        )
        if is_clause or any(self._has("not_an_answer", word) for word in (*words, " ".join(words))):
            return "", ""
        return value, when[0] if when else ""

    def _spellings(self, value: str) -> list[str]:
        """The capital of "Green." is the sentence's."""
        first, *rest = value.split()
        is_name = any(self._has(kind, first.lower()) for kind in ("female", "male", "place", "company", "product"))
        if (
            not first.istitle()
            or is_name
            or any(word.istitle() for word in rest if not _PREPOSITION.match(value))
            or not lexicon.is_common(first)
        ):
            return [value]
        lowered = value[0].lower() + value[1:]
        return [lowered, value] if lexicon.is_proper(first) else [lowered]

    def _is_whole(self, found: Proposal, value: str) -> bool:
        """Whether a claim rests on the answer, and not on a part of the question."""
        is_dated = dates.PHRASE.fullmatch(value) or dates.PHRASE.fullmatch(f"on {value}")
        return found.op == "add" and bool(is_dated or set(words_of(str(found.object))) & set(words_of(value)))

    def _holds(self, said: Proposal) -> bool:
        return any(
            (fact.relation, fact.object) == (said.relation, said.object)
            for fact in self._message.facts(str(said.subject))
        )


def _joined(words: Sequence[str]) -> str:
    return re.sub(r" (?=['’]s\b|,)", "", " ".join(words))
