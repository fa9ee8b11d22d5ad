"""From the clauses of a message to proposals."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from graphmem.text.english import voices
from graphmem.text.english.answers import Answers
from graphmem.text.english.clauses import Clause, Parser, Reading
from graphmem.text.english.consequences import Consequences
from graphmem.text.english.corrections import MAX_TURN, Corrections
from graphmem.text.english.deciding import Decider, Evidence
from graphmem.text.english.known import is_one
from graphmem.text.english.matching import Match, Matcher
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.proposing import SAME, Proposer
from graphmem.text.english.referents import Referents
from graphmem.text.english.tastes.proposing import Tastes
from graphmem.text.english.vocabulary import Phrasing, Topic, Vocabulary, built_in
from graphmem.text.english.world import with_world
from graphmem.text.protocol import Message, Proposal
from graphmem.values import limits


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
        message = replace(message, facts=cache(message.facts), thread=cache(message.thread))
        if not (own := voices.own_words(message, self.vocabulary)).strip():
            return []
        if self._is_in_a_game(message):
            return []
        message = replace(message, text=own)
        corrections = Corrections(message, self.vocabulary, self._as_a_turn)
        read = corrections.within()
        return [*corrections.of_the_last_turn(), *(self._as_a_turn(message) if read is None else read)]

    def _is_in_a_game(self, message: Message) -> bool:
        """Whether the speaker has begun a role play in this thread, and not ended it."""
        says = self.vocabulary.says
        if not says("of_self", message.text[:MAX_TURN]):
            return False
        turns = [turn.text or "" for turn in message.thread() if turn.speaker == message.speaker]
        marks = [text[:MAX_TURN] for text in (*turns, message.text)]
        marks = [text for text in marks if says("playing", text) or says("in_earnest", text)]
        return bool(marks) and not says("in_earnest", marks[-1])

    def _as_a_turn(self, message: Message) -> list[Proposal]:
        """What it states, and what it answers."""
        stated = self._stated(message)
        return [*stated, *Answers(message, self.vocabulary, self._stated).proposals(stated)]

    def _stated(self, message: Message) -> list[Proposal]:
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
        self._referents = self._phrases.referents = Referents(message, vocabulary, self._phrases)
        self._decider = Decider(message, vocabulary, self._phrases.known)
        self._proposer = Proposer(message, vocabulary, self._phrases, self._decider)
        self._consequences = Consequences(self._phrases, vocabulary)
        self._is_first = True
        self._words = set(re.findall(r"\w+", message.text.lower()))

    def proposals(self) -> list[Proposal]:
        parser, tastes = Parser(self._vocabulary), Tastes(self._message, self._vocabulary, self._phrases)
        return tastes.among(list(self._of_clauses(parser)), parser.sentences)

    def _of_clauses(self, parser: Parser) -> Iterator[Proposal]:
        for clause in parser.clauses(self._message.text):
            said = [token for token in clause.tokens if token.kind != "mark"]
            quote = self._message.text[said[0].start : said[-1].end]
            reading, found = clause.readings[0], []
            if self._is_first and any(token.word == "it" for token in said):
                self._phrases.last_thing = self._referents.thing(said[0])
            for candidate in clause.readings:
                if found := self._read(clause, candidate, quote):
                    reading = candidate
                    break
            if not clause.conditional and not any(token.word in ("left", "quit", "retired") for token in clause.tokens):
                found = [*self._introduced(reading, quote), *found]
            found += [] if clause.conditional else self._consequences.of(clause, reading, found, quote)
            yield from found
            self._remember(reading, found)

    def _remember(self, reading: Reading, found: list[Proposal]) -> None:
        """Note what now holds, and what "it" and "his name" would mean next."""
        phrases, who = self._phrases, self._phrases.who(reading.subject)
        noun = reading.rest[: phrases.end(reading.rest, 0)]
        is_real = reading.verb.lemma in ("have", "get") and reading.verb.mood in ("present", "past", "perfect")
        meets = is_real and not reading.verb.negated and len(noun) > 1 and noun[0].word in ("a", "an")
        phrases.unnamed = (who, noun[-1].word) if who and meets and phrases.is_someone(noun[-1].word) else None
        if who and not who.thing and reading.rest and reading.rest[0].word in ("my", "the", "our"):
            who = phrases.who(reading.rest[: phrases.end(reading.rest, 0)])
        phrases.last_thing, self._is_first = who if who and who.thing else None, False
        phrases.note(found)

    def _introduced(self, reading: Reading, quote: str) -> Iterator[Proposal]:
        """ "My sister Emma" says who Emma is, whatever is then said of her."""
        tokens = reading.subject[: -2 if [token.word for token in reading.subject[-2:]] == ["and", "i"] else None]
        if (who := self._phrases.who(tokens)) and who.named_as:
            owner, noun = who.named_as
            topic = self._phrases.relation_of(noun)
            said = Proposal(owner, topic.relation, who.name, quote=quote, cardinality=topic.cardinality)
            yield from self._decider.decide(said, Evidence()) if is_one(said) else [said]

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
                if (proposals := self._proposer.propose(clause, reading, phrasing, match, quote)) is None:
                    found[topic.relation] = []  # "My email is down" is no value for a vaguer phrasing either
                elif proposals:
                    if topic.relation == SAME:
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
