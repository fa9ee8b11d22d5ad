"""From a phrasing that fits a clause to the claims that it makes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from graphmem.text.english import dates, shapes
from graphmem.text.english.clauses import Clause, Reading
from graphmem.text.english.deciding import Decider, Evidence
from graphmem.text.english.known import is_one
from graphmem.text.english.matching import Match
from graphmem.text.english.matters import Matters
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.senses import Senses
from graphmem.text.english.tense import Tense
from graphmem.text.english.vocabulary import Phrasing, Topic, Vocabulary
from graphmem.text.protocol import Message, Proposal
from graphmem.values import names
from graphmem.values.lexical import singular, words_of
from graphmem.values.records import Cardinality, Fact
from graphmem.values.times import DAY, Period, micros

SAME = "same"  # the heading of phrasings that put a value in the place of another, in whatever relation
_MAY_BE_LISTED = ("diet", "role")  # "I'm vegan and gluten-free", but not "I live in Leeds and York"


class Proposer:
    def __init__(self, message: Message, vocabulary: Vocabulary, phrases: Phrases, decider: Decider) -> None:
        self._message, self._vocabulary, self._phrases, self._decider = message, vocabulary, phrases, decider
        self._known, self._tense = phrases.known, Tense(message, phrases)
        self._matters = Matters(message.speaker, vocabulary, phrases.known)
        self._split = cache(self._words_and_figures)  # each clause asks these of each fact
        self._sorts = cache(self._sorts_of)

    def propose(
        self, clause: Clause, reading: Reading, phrasing: Phrasing, match: Match, quote: str
    ) -> list[Proposal] | None:
        """None where "my X is Y" tells how X is, and not what."""
        assert match.who is not None
        subject, topic = match.who.name, match.topic
        if topic.relation == SAME:
            replaced = self._phrases.held(subject, None, match.old) if match.old else []
            if not replaced or (topic := self._topic(replaced[0].relation)).lasting:  # "I went from Leeds to York"
                return []
        else:
            subject, relation = self._matters.slot(subject, topic.relation, next(iter(match.values), None))
            topic = topic if relation == topic.relation else self._topic(relation)
            replaced = self._phrases.held(subject, relation, match.old) if match.old else []
        base = Proposal(subject, topic.relation, None, quote=quote, cardinality=topic.cardinality)
        timed = self._tense.apply(clause, reading, phrasing, match, base)
        if timed is None:
            return []
        if timed.op == "end" and self._is_an_outing(timed, reading):
            return []
        if timed.op == "end":
            return list(self._ends(timed, match, phrasing.effect == "holds"))
        if is_one(timed) and len(match.values) > 1 and topic.relation not in _MAY_BE_LISTED:
            return []
        happened = phrasing.effect == "starts" or reading.verb.mood == "began"
        senses, found = Senses(self._message.text, self._vocabulary, self._known, clause, reading), list[Proposal]()
        for value in match.values:
            said = replace(timed, object=value)
            sense = senses.of(said, happened, phrasing.topic.relation == "my")
            if sense == "no" and phrasing.topic.relation == "my":
                return None
            if sense == "no" or self._is_no_end(said, reading):
                continue
            said = replace(said, object=self._dated(said, reading))
            if sense == "unlikely" or said.status != "asserted":
                found.append(replace(said, status="uncertain" if said.status == "asserted" else said.status))
            elif not is_one(said):
                found += self._among_many(said, topic, clause.changed)
            elif found:
                found.append(replace(said, also=True))
            else:
                named = [fact.object for fact in replaced if fact.relation == said.relation]
                found += self._decider.decide(said, Evidence(happened, sense == "doubtful", named))
        if not is_one(timed) and any(each.status == "asserted" and each.valid_to is None for each in found):
            gone = (fact for fact in replaced if not any(self._is_same(fact.object, value) for value in match.values))
            found += (_ending(timed, fact) for fact in gone)
        return found

    def _topic(self, relation: str) -> Topic:
        return self._vocabulary.topics.get(relation) or Topic(relation, cardinality=self._cardinality(relation))

    def _cardinality(self, relation: str) -> Cardinality:
        return next((each.cardinality for each in self._message.relations() if each.name == relation), "one")

    def _is_an_outing(self, end: Proposal, reading: Reading) -> bool:
        """ "I left Leeds this morning" tells of a journey."""
        age = micros(self._message.observed_at) - end.valid_to.start if isinstance(end.valid_to, Period) else None
        return (end.relation, reading.verb.lemma) == ("lives_in", "leave") and age is not None and age < 2 * DAY

    def _is_no_end(self, said: Proposal, reading: Reading) -> bool:
        """ "I worked there for years" does not say that it is over."""
        is_undated_past = reading.verb.mood == "past" and said.valid_to is not None and said.valid_from is None
        return is_undated_past and bool(self._same(said))

    def _dated(self, said: Proposal, reading: Reading) -> str:
        """The value with "tomorrow" as a date. "Friday" is one too, unless it may mean every Friday."""
        value = str(said.object)
        if said.relation.startswith(("favorite", "availability")) or shapes.shape(value) not in ("date", "moment"):
            return value
        matter = words_of(f"{said.subject} {said.relation}")
        is_once = any(self._vocabulary.has("once", word) for word in matter)
        is_once = is_once and not self._vocabulary.says("recurring", said.quote)
        is_past = reading.verb.mood == "past" and not re.search(r"\b(?:to|until|till|for)\b", said.quote)
        return dates.with_dates(value, self._message.observed_at, -1 if is_past else 1, is_once)

    def _same(self, said: Proposal) -> list[Fact]:
        value = str(said.object)
        held = self._phrases.held(str(said.subject), said.relation, value)
        return [fact for fact in held if self._is_same(fact.object, value)]

    def _is_same(self, held: object, value: str) -> bool:
        if names.is_identifier(value):
            return held == value
        return self._phrases.stems(str(held)) == self._phrases.stems(value)

    def _among_many(self, said: Proposal, topic: Topic, changed: bool) -> Iterator[Proposal]:
        subject, value, same = str(said.subject), str(said.object), self._same(said)
        yield replace(said, object=same[0].object) if same else said
        if said.valid_to is None:
            rivals = self._revised(subject, topic.relation, value, changed)
            rivals += self._rivals(subject, topic.relation, value) if topic.rivals else []
            yield from (_ending(said, fact) for fact in rivals if fact not in same)
            opposed = self._phrases.held(subject, topic.opposite, value) if topic.opposite else []
            yield from (_ending(said, fact) for fact in opposed)

    def _revised(self, subject: str, relation: str, value: str, changed: bool) -> list[Fact]:
        """In a relation with many values, "two approvals" replaces "one approval", and "Node 22" "Node 18"."""
        words, figures = self._split(value)
        if not (words and figures):
            return []
        held = [(f, *self._split(str(f.object))) for f in self._phrases.facts(subject) if f.relation == relation]
        numbered = ((fact, others) for fact, others, theirs in held if others and theirs)
        return [fact for fact, others in numbered if others == words or (changed and others <= words)]

    def _words_and_figures(self, text: str) -> tuple[frozenset[str], set[str]]:
        stems = self._phrases.stems(text)
        figures = {stem for stem in stems if re.search(r"\d", stem) or self._vocabulary.has("number", stem)}
        return stems - figures, figures

    def _rivals(self, subject: str, relation: str, value: str) -> list[Fact]:
        """The values that answer the same question: "aisle seats" and "window seats", or "tea" and "coffee"."""
        held = [fact for fact in self._phrases.facts(subject) if fact.relation == relation and str(fact.object).strip()]
        return [fact for fact in held if self._sorts(str(fact.object)) & self._sorts(value)]

    def _sorts_of(self, text: str) -> set[str]:
        head = singular(text.lower().split()[-1])
        return {head} | {kind for kind in self._vocabulary.words["choice"] if self._vocabulary.has(kind, head)}

    def _ends(self, base: Proposal, match: Match, even_unheld: bool) -> Iterator[Proposal]:
        """A denial stands by itself. "I left X" has many senses, so it ends only what is held."""
        subject, named = str(base.subject), match.values or ((match.old,) if match.old else ())
        if not named and (values := self._known.values(subject, base.relation)):
            extra = self._decider.extras(subject, base.relation)  # "I quit my job" leaves the one at weekends
            main = [replace(base, object=each.object) for each in values if each not in extra]
            yield from main if main and extra else [base]
        for value in named:
            held = self._phrases.held(subject, base.relation, value)
            meant = self._decider.meant(subject, base.relation, value) if is_one(base) else []
            objects = dict.fromkeys([*(fact.object for fact in held), *(each.object for each in meant)])
            undated = any(self._tense.overrules(base.valid_to, fact) for fact in held)
            for object in objects or ([value] if even_unheld or match.values else []):
                yield replace(base, object=object, valid_to=None if undated else base.valid_to, cardinality=None)


def _ending(new: Proposal, old: Fact) -> Proposal:
    return Proposal(new.subject, old.relation, old.object, quote=new.quote, op="end", valid_to=new.valid_from)
