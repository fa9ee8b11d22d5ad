"""From the clauses of a message to proposals."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from graphmem.facts.relations import built_in_relations
from graphmem.text.english import voices
from graphmem.text.english.clauses import Clause, Parser, Reading
from graphmem.text.english.matching import Match, Matcher
from graphmem.text.english.phrases import Phrases, Who
from graphmem.text.english.tastes.proposing import Tastes
from graphmem.text.english.tense import Tense
from graphmem.text.english.vocabulary import Phrasing, Topic, Vocabulary, built_in
from graphmem.text.english.world import with_world
from graphmem.text.protocol import Message, Proposal
from graphmem.values import limits, names
from graphmem.values.lexical import singular
from graphmem.values.records import Fact

_SAME = "same"  # the heading of phrasings that put a value in the place of another, in whatever relation


class Grammar:
    """The default extractor: rules for plain English statements, which need no model.

    Args:
        *phrasings: TOML files that add words, phrasings and relations.

    Example:
        >>> with open("phrasings.toml", "w") as file:
        ...     print('maintains.holds = "maintain X"', file=file)
        >>> with Memory(extractor=Grammar("phrasings.toml")) as own:
        ...     own.observe("I maintain Atlas.").claims[0].relation
        'maintains'
    """

    def __init__(self, *phrasings: str | os.PathLike[str]) -> None:
        files: list[Path] = [limits.path(file, "the phrasings") for file in phrasings]
        self.vocabulary = Vocabulary(files) if files else built_in()

    def extract(self, message: Message) -> list[Proposal]:
        """The claims that a text states. Nothing is stored: `observe` does that.

        Args:
            message: The text, with its speaker and time.

        Example:
            >>> from datetime import UTC, datetime
            >>> (found,) = Grammar().extract(Message("I live in York.", "Ann", datetime.now(UTC)))
            >>> found.subject, found.relation, found.object
            ('Ann', 'lives_in', 'York')
        """
        if not (own := voices.own_words(message, self.vocabulary)).strip():
            return []
        message = replace(message, text=own)
        read = list(dict.fromkeys(_Extraction(message, self.vocabulary).proposals()))
        return list(with_world(read, message, self.vocabulary))


def for_store(phrasings: Path) -> Grammar:
    """The grammar with a store's own phrasings, as that file stands now."""
    return _loaded(phrasings, phrasings.read_bytes()) if phrasings.is_file() else Grammar()


@lru_cache(maxsize=8)
def _loaded(phrasings: Path, content: bytes) -> Grammar:
    return Grammar(phrasings)


class _Extraction:
    def __init__(self, message: Message, vocabulary: Vocabulary) -> None:
        self._message, self._vocabulary = message, vocabulary
        self._phrases = Phrases(message, vocabulary)
        self._tense = Tense(message, self._phrases)
        self._split, self._sorts = (
            cache(self._words_and_figures),
            cache(self._sorts_of),
        )  # each clause asks of each fact
        self._words = set(re.findall(r"\w+", message.text.lower()))

    def proposals(self) -> list[Proposal]:
        parser, tastes = Parser(self._vocabulary), Tastes(self._message, self._vocabulary, self._phrases)
        return tastes.among(list(self._of_clauses(parser, tastes)), parser.sentences)

    def _of_clauses(self, parser: Parser, tastes: Tastes) -> Iterator[Proposal]:
        for clause in parser.clauses(self._message.text):
            tastes.people[clause.readings[0].subject[0].start] = self._phrases.last_person
            said = [token for token in clause.tokens if token.kind != "mark"]
            quote = self._message.text[said[0].start : said[-1].end]
            reading, found = clause.readings[0], []
            for candidate in clause.readings:
                if found := self._read(clause, candidate, quote):
                    reading = candidate
                    break
            if not clause.conditional and not any(token.word in ("left", "quit", "retired") for token in clause.tokens):
                yield from self._introduced(reading, quote)
            yield from found
            self._remember(reading, found)

    def _remember(self, reading: Reading, found: list[Proposal]) -> None:
        """Note whom "she" and "it" would mean next. With two candidates, neither."""
        phrases, who = self._phrases, self._phrases.who(reading.subject)
        other = any(phrases.is_someone(token.word) for token in reading.rest) and not found
        added = (proposal for proposal in found if proposal.op == "add")
        met = [p for p in added if p.relation in ("reports_to", "married_to") or phrases.is_someone(p.relation)]
        if met and (owned := phrases.owned(reading.subject)) and owned[0] == phrases.speaker:  # "My sister is Emma"
            phrases.last_person = Who(str(met[0].object), True, False)
        elif other or met or (who and who.person and who.name != self._message.speaker):
            phrases.last_person = None if other or met else who
        noun = reading.rest[: phrases.end(reading.rest, 0)]
        is_real = reading.verb.lemma in ("have", "get") and reading.verb.mood in ("present", "past", "perfect")
        meets = is_real and not reading.verb.negated and len(noun) > 1 and noun[0].word in ("a", "an")
        phrases.unnamed = (who, noun[-1].word) if who and meets and phrases.is_someone(noun[-1].word) else None
        if who and not who.thing and reading.rest and reading.rest[0].word in ("my", "the", "our"):
            who = phrases.who(reading.rest[: phrases.end(reading.rest, 0)])
        phrases.last_thing = who if who and who.thing else None

    def _introduced(self, reading: Reading, quote: str) -> Iterator[Proposal]:
        """ "My sister Emma" says who Emma is, whatever is then said of her."""
        tokens = reading.subject[: -2 if [token.word for token in reading.subject[-2:]] == ["and", "i"] else None]
        if (who := self._phrases.who(tokens)) and who.named_as:
            owner, noun = who.named_as
            topic = self._phrases.relation_of(noun)
            yield Proposal(owner, topic.relation, who.name, quote=quote, cardinality=topic.cardinality)

    def _read(self, clause: Clause, reading: Reading, quote: str) -> list[Proposal]:
        """Each relation takes its first phrasing that fits. The open forms count only if no other does."""
        matcher, found = Matcher(self._phrases, self._vocabulary, clause, reading), dict[str, list[Proposal]]()
        for phrasing in self._vocabulary.phrasings.get(reading.verb.lemma, ()):
            topic = phrasing.topic
            if topic.relation in found or (found and topic.relation in self._vocabulary.words["fallback"]):
                continue
            if ("NOW" in phrasing.needs and not clause.changed) or (phrasing.negated and not reading.verb.negated):
                continue
            if "CUE" in phrasing.needs and not self._is_cued(topic, clause, reading):
                continue
            if clause.conditional and not any("predicate" in part.words for part in phrasing.rest):
                continue
            match = matcher.match(phrasing) or self._denied(matcher, phrasing, reading)
            if match and not (clause.brief and (match.topic.lasting or phrasing.effect == "stops")):
                if proposals := list(self._propose(clause, reading, phrasing, match, quote)):
                    if topic.relation == _SAME:
                        return proposals
                    found[topic.relation] = proposals
        return [proposal for proposals in found.values() for proposal in proposals]

    def _is_cued(self, topic: Topic, clause: Clause, reading: Reading) -> bool:
        """The message has one of the relation's cues, or sets something against its present value."""
        who = self._phrases.who(reading.subject) if clause.changed and self._words & {"not", "longer"} else None
        return not self._words.isdisjoint(topic.cues) or bool(who and self._mentioned(who.name, topic.relation))

    def _mentioned(self, subject: str, relation: str) -> list[str]:
        held = [str(fact.object) for fact in self._phrases.facts(subject) if fact.relation == relation]
        return [value for value in held if set(re.findall(r"\w+", value.lower())) <= self._words]

    def _denied(self, matcher: Matcher, phrasing: Phrasing, reading: Reading) -> Match | None:
        """What is held can be denied, whatever kind of word it is: "no longer has the Vespa", "don't live there"."""
        if not reading.verb.negated or phrasing.negated or phrasing.effect != "holds" or phrasing.value:
            return None
        who, relation = self._phrases.who(reading.subject), phrasing.topic.relation
        says_there = reading.verb.lemma != "be" and [token.word for token in reading.rest[:1]] == ["there"]
        if who and phrasing.topic.lasting and says_there:
            return Match(phrasing.topic, who, tuple(found)) if (found := self._mentioned(who.name, relation)) else None
        match = matcher.match(phrasing._replace(topic=replace(phrasing.topic, object=("any",))))
        if not (match and match.who and match.values):
            return None
        return match if all(self._phrases.held(match.who.name, relation, value) for value in match.values) else None

    def _propose(
        self, clause: Clause, reading: Reading, phrasing: Phrasing, match: Match, quote: str
    ) -> Iterator[Proposal]:
        assert match.who is not None
        subject, topic, values = match.who.name, match.topic, match.values
        relation = None if topic.relation == _SAME else topic.relation
        replaced = self._phrases.held(subject, relation, match.old) if match.old else []
        if relation is None:
            if not replaced:
                return
            topic = self._vocabulary.topics.get(replaced[0].relation) or Topic(replaced[0].relation)
            if topic.lasting:  # "I went from Leeds to York"
                return
        base = self._tense.apply(clause, reading, phrasing, match, Proposal(subject, topic.relation, None, quote=quote))
        if base is None:
            return
        if base.op == "end":
            yield from self._ends(base, match, phrasing.effect == "holds")
            return
        one = (topic.cardinality or getattr(built_in_relations().get(topic.relation), "cardinality", None)) == "one"
        if one and len(values) > 1:  # "I live in Leeds and York"
            return
        real = base.status == "asserted" and base.valid_to is None
        ending = replace(base, op="end", valid_from=None, valid_to=base.valid_from, ongoing=False)
        for value in values:
            same = [f for f in self._phrases.held(subject, topic.relation, value) if self._is_same(f.object, value)]
            if real and not one:
                replaced += self._revised(subject, topic.relation, value, clause.changed)
            if real and topic.rivals:
                replaced += self._rivals(subject, topic.relation, value)
            if real and topic.opposite:
                replaced += self._phrases.held(subject, topic.opposite, value)
            if base.valid_to is not None and base.valid_from is None and same and reading.verb.mood == "past":
                continue  # "I worked there for years" does not say that it is over
            yield replace(base, object=same[0].object if same else value, cardinality=topic.cardinality)
        for fact in replaced if real else ():
            is_restated = any(self._is_same(fact.object, value) for value in values)
            if fact.relation != topic.relation or not (one or is_restated):
                yield replace(ending, relation=fact.relation, object=fact.object)

    def _is_same(self, held: object, value: str) -> bool:
        return not names.is_identifier(value) and self._phrases.stems(str(held)) == self._phrases.stems(value)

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
        if not named and any(fact.relation == base.relation for fact in self._phrases.facts(subject)):
            yield base
        for value in named:
            held = self._phrases.held(subject, base.relation, value)
            for object in [fact.object for fact in held] or ([value] if even_unheld or match.values else []):
                undated = any(self._tense.overrules(base.valid_to, fact) for fact in held)
                yield replace(base, object=object, valid_to=None if undated else base.valid_to)
