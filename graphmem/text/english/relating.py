"""Open relations: from the sentences of a message to proposals, and which of them may close an earlier value."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from graphmem.text.english.frames import Frames, clauses
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.proper import Names
from graphmem.text.english.prose import Prose, Sentence, is_capital
from graphmem.text.english.roles import BE, Relating, Tokens
from graphmem.text.english.tokens import Token, words
from graphmem.text.protocol import Proposal
from graphmem.values.names import fold
from graphmem.values.records import Cardinality
from graphmem.values.times import Period, micros

_MAX_RIVALS = 50  # values of a slot that a new one is compared with
_CHANGE = frozenset(("now", "currently", "nowadays", "instead", "presently"))


class Related(NamedTuple):
    """What one sentence relates, and where it stands in the text."""

    start: int
    end: int
    proposals: list[Proposal]
    names: set[str]


class Relations:
    def __init__(self, prose: Prose, phrases: Phrases) -> None:
        self._prose, self._phrases, self._kinds = prose, phrases, prose.kinds
        self._names = Names(prose)
        self._frames = Frames(prose, self._names)
        self._said: defaultdict[tuple[str, str], list[str]] = defaultdict(list)  # values, earlier in this text

    def read(self) -> Iterator[Related]:
        for index, sentence in enumerate(self._prose.sentences):
            found, topic = list[tuple[Relating, Tokens]](), None
            if sentence and "?" not in sentence[-1].word:
                for subject, clause in self._clauses(sentence):
                    found += [(each, clause) for each in self._clause(subject, clause)]
                    topic = topic or self._frames.topic
                    self._remember(topic, [each for each, _ in found])
            self._remember(topic, [each for each, _ in found])
            plain = [token for token in sentence if not is_capital(token) or token is sentence[0]]
            if found and self._prose.is_meant(index) and not self._prose.finds("doubting", plain):
                proposals = [p for each, clause in found for p in self._propose(each, clause, sentence)]
                names = {name for each, _ in found for name in (each.subject, *each.values)}
                yield Related(sentence[0].start, sentence[-1].end, proposals, names)
            elif found:
                self._frames.meant = {}

    def _remember(self, topic: str | None, found: list[Relating]) -> None:
        """ "It" and "he" mean the name that the last sentence began with. "He" does not if that named someone else."""
        has_other = any(each.subject == topic and self._is_someone(each.relation) for each in found)
        pronouns = ("it", "its") if has_other else ("it", "its", "he", "his", "she", "her")
        is_agent = any(topic in each.values and self._is_someone(each.relation) for each in found)
        self._frames.meant = dict.fromkeys(pronouns[2:] if is_agent else pronouns, topic) if topic else {}

    def _is_someone(self, relation: str) -> bool:
        head = relation.split("_")[-1]
        return self._phrases.is_someone(head) or relation == "married_to" or head == "by" or head.endswith(("er", "or"))

    def _clauses(self, sentence: Sentence) -> Iterator[tuple[Tokens, Tokens]]:
        tokens = list(self._plain(sentence))
        while tokens:
            first, length = tokens[0], self._prose.opening("filler", tokens[:12])
            is_title = (
                len(tokens) > 2
                and all(map(is_capital, tokens[1:3]))
                and first.word in ("no", "yes", "so", "now", "oh", "remember")
            )
            is_lead = (first.kind == "mark" and first.word != "(") or (
                first.word in self._kinds["opening_word"] and not is_title
            )
            if (length > 1 and not is_capital(tokens[1])) or is_lead:
                tokens = tokens[max(length, 1) :]
            else:
                break
        # "Tim Cook, the CEO of Apple, spoke", and "Acme, founded by Ann, is based in York"
        commas = [
            at
            for at, token in enumerate(tokens[:-1])
            if (token.word == "," and not is_capital(tokens[at + 1]))
            or (
                token.word == ","
                and self._prose.has("office", tokens[at + 1].word)
                and tokens[at + 1].word not in self._kinds["after_comma"]
            )
        ]
        if len(commas) > 1 and (head := tokens[: commas[0]]) and self._names.name(head):
            aside = tokens[commas[0] + 1 : commas[1]]
            is_relative = words(aside[:1]) in (["which"], ["who"])
            be = tokens[commas[0]]._replace(
                word="was" if words(aside[:1])[0] in self._kinds["happening_once"] else "is", text="is", kind="word"
            )
            yield head, aside[1:] if is_relative else [be, *aside]
            tokens = [*head, *tokens[commas[1] + 1 :]]
        yield from clauses(tokens, self._frames)

    def _plain(self, sentence: Sentence) -> Iterator[Token]:
        """Without asides in brackets, and with the "Spring" of "in Spring Hill" as no date."""
        skipped = 0
        for at, token in enumerate(sentence):
            following = sentence[at + 1 : at + 2]
            if at < skipped:
                continue
            if token.word == "(" and at and ")" in words(sentence[at:]):
                end = at + words(sentence[at:]).index(")")
                if end - at > 3 or not all(t.text.islower() and t.text.isalpha() for t in sentence[at + 1 : end]):
                    skipped = end + 1
                    continue
            is_titled = token.text.split()[-1].istitle() if token.kind == "time" else False
            is_subject = at == 0 and bool(following) and following[0].word in BE
            is_opener = at == 0 and not is_subject and not token.word.startswith("tomorrow")
            if is_titled and not is_opener and (is_subject or any(map(is_capital, following)) or token.text.istitle()):
                for part in re.finditer(r"\S+", token.text):
                    word = part[0].lower()
                    yield Token(
                        part[0],
                        word,
                        token.start + part.start(),
                        token.start + part.end(),
                        "time" if len(word) == len(token.text) and not any(map(is_capital, following)) else "word",
                    )
            elif (
                token.word == "'s"
                and at
                and sentence[at - 1].word in ("it", "he", "she")
                and sentence[at - 1].start == sentence[0].start
                and not any(map(is_capital, following))
            ):
                yield token._replace(word="is")
            else:
                yield token

    def _clause(self, subject: Tokens, clause: Tokens) -> list[Relating]:
        def is_date(token: Token) -> bool:
            return token.kind == "time" and not (
                token.text.istitle() and " " not in token.text and token is not clause[0]
            )

        is_subject = len(clause) > 1 and clause[0].kind == "time" and clause[1].word in BE
        dates = [token for token in clause[is_subject:] if is_date(token)]
        tokens = [token for at, token in enumerate(clause) if token not in dates and not self._is_aside(clause, at)]
        while tokens and tokens[0].word == ",":
            tokens = tokens[1:]
        tokens = [*subject, *tokens]
        verb = next((at for at, token in enumerate(tokens) if token.word in BE and token.text.islower()), None)
        verb = verb or next((at for at, token in enumerate(tokens) if self._frames.is_verb(token)), len(tokens))
        for at in range(verb + 1, len(tokens)):
            token, following = tokens[at], tokens[at + 1 : at + 2]
            goes_on = token.word == "," and any(
                is_capital(t) or t.text[0].isdigit() or t.word == "and" for t in following
            )
            is_inner = token.word in "()&/'’" or (
                token.word in (":", "-", "–") and tokens[at - 1].end == token.start and any(map(is_capital, following))
            )
            is_link = token.word == "and" and any(
                t.word == "i" or (t.text.islower() and t.word in self._prose.vocabulary.function) for t in following
            )
            if (
                (token.kind == "mark" and not goes_on and not is_inner)
                or is_link
                or (token.word in self._kinds["ending_a_value"] and token.text.islower())
            ):
                tokens = tokens[:at]
                break
        return self._frames.read(tokens, dates) if len(tokens) > 1 else []

    def _is_aside(self, clause: Tokens, at: int) -> bool:
        """ "First" is one in "was first built", and not in "first lady"."""
        word, following = clause[at].word, words(clause[at + 1 : at + 2])
        if word in ("first", "best"):
            return clause[at].text.islower() and any(
                each.endswith("ed") or each in self._kinds["relating"] or each in self._kinds["happening_once"]
                for each in following
            )
        return word in self._kinds["passing_adverb"] and clause[at].text.islower()

    def _propose(self, found: Relating, clause: Tokens, sentence: Sentence) -> Iterator[Proposal]:
        prose, said = self._prose, {token.word for token in clause if not is_capital(token) or token is sentence[0]}
        said |= {sentence[0].word} & self._kinds["opening_word"]
        now = micros(prose.message.observed_at)
        timings = [timing for token in clause if token.kind == "time" and (timing := prose.timing(token, -1))]
        start, end = next((t.start for t in timings if t.start), None), next((t.end for t in timings if t.end), None)
        if start and start.start > now:
            return
        quote = prose.quote([token for token in sentence if token.start <= clause[-1].start])
        base = Proposal(found.subject, found.relation, None, quote=quote)
        slot = fold(found.subject), found.relation
        held = [str(f.object) for f in self._phrases.facts(found.subject) if f.relation == found.relation]
        held = list(dict.fromkeys([*held[-_MAX_RIVALS:], *self._said[slot]]))
        if found.is_ended:
            values = {fold(value) for value in found.values}
            yield from (replace(base, object=each, op="end", valid_to=start) for each in held if fold(each) in values)
            return
        if (
            found.is_over
            or said & {"formerly", "previously"}
            or (said & {"originally"} and "was" in said and not found.is_single)
        ):
            is_moment = start and not end and all(timing.kind == "at" for timing in timings)
            until = Period(start.end, start.end) if start and is_moment else end or Period(now, now)
            cardinality: Cardinality | None = "one" if found.is_single or found.is_role else None
            yield from (
                replace(
                    base,
                    object=value,
                    valid_from=start,
                    valid_to=until,
                    cardinality=cardinality,
                    also=len(found.values) > 1,
                )
                for value in found.values
            )
            return
        is_changed = found.is_changed or bool(said & _CHANGE)
        is_added = bool(said & {"also", "too"}) or (found.is_changed and found.relation == "citizen_of")
        is_single = found.is_single and not is_added
        if not (
            is_changed or any(timing.kind in ("since", "between", "for") for timing in timings)
        ) or found.relation.startswith("date_"):
            start = None
        if (is_single and (len(held) > 1 or len(found.values) > 1)) or (
            is_changed and not is_added and found.relation == "located_in"
        ):
            values = {fold(value) for value in found.values}
            yield from (
                replace(base, object=each, op="end", valid_to=start) for each in held if fold(each) not in values
            )
            self._said[slot].clear()
        for at, value in enumerate(found.values):
            is_one = found.is_single or found.is_role
            also = (
                is_one and (not is_single or at > 0) and (at > 0 or bool(held)) and [fold(value)] != [*map(fold, held)]
            )
            yield replace(
                base, object=value, valid_from=start, valid_to=end, cardinality="one" if is_one else None, also=also
            )
        self._said[slot] = [*(() if is_single else self._said[slot][-_MAX_RIVALS:]), *found.values]
