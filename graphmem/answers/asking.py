"""Answers a question from the facts, if one reading of it is clearly the best."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from graphmem.answers import parsing, plans, words, writing
from graphmem.answers.graph import Graph
from graphmem.answers.mentions import MARK, Marked, Mentions
from graphmem.answers.parsing import Parsed
from graphmem.answers.paths import Path, Search, Step
from graphmem.answers.planning import Planner
from graphmem.answers.plans import Chain, Plan
from graphmem.answers.relations import OWN, Embed, Relations
from graphmem.answers.words import UnanswerableError
from graphmem.ledger import slots, texts
from graphmem.ledger.entities import Known, every_type
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot
from graphmem.recall import topics
from graphmem.text.english import places
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names
from graphmem.values.lexical import singular, words_of
from graphmem.values.times import DAY, OPEN, UNKNOWN, Period

MAX_CHARACTERS = 400

_CLOSE = 0.12  # in score, for two readings
_MAX_OTHERS = 12
_ABOUT_A_LINK = ("when", "year", "long", "sum", "mean", "count", "times")


class Found(NamedTuple):
    values: list[Any]
    facts: list[Named]
    unit: str | None
    reading: str
    cypher: str
    summed_over: Period | None


class _Reading(NamedTuple):
    score: float
    plan: Callable[[], Plan]


@dataclass
class Asker:
    snap: Snapshot
    moment: Moment
    is_present: bool  # the caller gave no time
    speaker: str
    vocabulary: Vocabulary
    embed: Embed
    topics_of: Callable[[Sequence[str]], list[set[str] | None]]

    def __post_init__(self) -> None:
        assert self.moment.valid is not None
        self._graph, self._now = Graph(self.snap, self.moment.known), self.moment.valid
        self._fits = cache(self._is_of_kind)

    def answer(self, question: str) -> Found:
        if len(question) > MAX_CHARACTERS:
            raise UnanswerableError(f"it has over {MAX_CHARACTERS} characters")
        every = list((mentions := Mentions(self.snap, self.moment.known, question, self.speaker)).readings())
        if unknown := [name for name in mentions.unknown if not self._is_a_word_here(name)]:
            raise UnanswerableError(f"no fact names {unknown[0]!r}")
        believed = parsing.parse(every[0].text, self._now).known if self.moment.known is None else None
        if believed is not None:
            return self._as_believed(question, believed)
        plan, chains = self._best(every)
        values = plans.values(plan, chains, self._graph) if chains else [False]
        behind = [fact for chain in chains or self._against(plan) for fact in chain.facts]
        cypher = writing.cypher(plan, self.is_present, values)
        period = (plan.hops[-1].starts or plan.hops[-1].period) if plan.ask in ("sum", "mean") else None
        return Found(values, list(dict.fromkeys(behind)), plan.unit, writing.reading(plan), cypher, period)

    def _is_a_word_here(self, name: str) -> bool:
        """Whether it is a word of a relation, or a property's value."""
        said, relations = words_of(name)[0], self._relations
        own = (
            word for each in relations.names for way in relations.ways(each) for word in (*way.essential, *way.others)
        )
        return any(words.likeness(said, word) for word in own) or any(
            self._graph.describes(said, each) for each in relations.names
        )

    def _as_believed(self, question: str, believed: Period) -> Found:
        """At the end of a day. Of a longer time, only if its start gives the same."""
        ends = [believed.end - 1, *([believed.start] if believed.end - believed.start > DAY else [])]
        if not all(UNKNOWN < end < OPEN - 1 for end in ends):
            raise UnanswerableError("a belief needs one date")
        then = (replace(self, moment=Moment(min(end, self._now), end), is_present=False) for end in ends)
        found, *others = (each.answer(question) for each in then)
        if any(other.values != found.values for other in others):
            raise UnanswerableError("what was believed changed within that time; name a day")
        return found

    @cached_property
    def _relations(self) -> Relations:
        return Relations(texts.relations_in_use(self.snap), self.snap.is_events, self.vocabulary, self.embed)

    def _best(self, every: list[Marked]) -> tuple[Plan, list[Chain]]:
        readings, problems = list[_Reading](), list[UnanswerableError]()
        for marked in every:
            try:
                parsed = parsing.parse(self._relations.joined(marked.text), self._now)
                parsed.tokens = [token.removesuffix(OWN) for token in parsed.tokens]
                readings += self._readings(parsed, marked.entities)
            except UnanswerableError as error:
                problems.append(error)
        if not readings:
            raise problems[-1 if len(every[-1].entities) == 1 else 0]
        best, found = max(reading.score for reading in readings), list[tuple[Plan, list[Chain]]]()
        for reading in sorted((each for each in readings if each.score >= best - _CLOSE), key=lambda each: -each.score):
            found.append((plan := reading.plan(), plan.chains(self._graph)))
        filled = [(plan, chains) for plan, chains in found if chains]
        if len({repr(plans.values(plan, chains, self._graph)) for plan, chains in filled}) > 1:
            both = sorted({writing.reading(plan) for plan, _ in filled})[:2]
            raise UnanswerableError(f"it may mean {' or '.join(both)}")
        if not filled and not (found[0][0].ask == "whether" and self._against(found[0][0])):
            raise UnanswerableError(f"the facts do not say: {writing.reading(found[0][0])}")
        return (filled or found)[0]

    def _against(self, plan: Plan) -> list[Chain]:
        """What shows that a state did not hold: another sole value then, or its own dates."""
        hop = plan.hops[-1]
        if self.snap.is_events(hop.relation) or hop.starts or hop.ends or hop.place or hop.period.start == UNKNOWN:
            return []
        others = replace(plan, end=None).chains(self._graph) if self.snap.is_one(hop.relation) and hop.is_out else []
        if plan.end and any(_may_contain(plan.end, self._graph.entity(chain.node)) for chain in others):
            return []
        ever = replace(plan, hops=[*plan.hops[:-1], replace(hop, period=Period(UNKNOWN, OPEN))], at_once=False)
        own = ever.chains(self._graph)
        if any(chain.last.valid_from >= hop.period.end and plans.is_undated(chain.last, self._graph) for chain in own):
            return []
        return others or own

    def _readings(self, parsed: Parsed, entities: list[Known]) -> list[_Reading]:
        if parsed.clause:
            parsed = self._with_clause(parsed, entities)
        marks = [at for at, token in enumerate(parsed.tokens) if token[0] == MARK]
        if "and" in parsed.tokens and len(marks) == 2 and marks[0] < (at := parsed.tokens.index("and")) < marks[1] - 1:
            return self._both(parsed, at, entities)
        named = {at: entities[int(parsed.tokens[at][1:])] for at in marks}
        beside = entities[parsed.neighbour[1]] if parsed.neighbour else None
        if len(marks) > 2 or (len(marks) == 1 and parsed.ask == "whether" and not _is_of_a_title(parsed)):
            raise UnanswerableError("it names more entities than one path has ends, or too few")
        bonus, unused = 0.9 * len(entities), list[str]()
        for anchor, start, end, tokens in self._starts(parsed, named):
            search = Search(self._graph, self._relations, own := replace(parsed, tokens=tokens), anchor, self._fits)
            paths = search.paths(start.id, end.id if end else None) or self._sole_link(own, search, start, end)
            if paths := [
                path for path in paths if not (end and parsed.ask == "values" and not path.steps[-1].described)
            ]:
                planner = Planner(self._graph, own, Period(*self.moment.period), self._fits)
                return [
                    _Reading(path.score + bonus, self._planned(planner, path, start, end, beside)) for path in paths
                ]
            unused = min(unused or search.unused, search.unused, key=len)
        if not named and not unused:
            raise UnanswerableError("it names no entity that has facts")
        about = " and ".join(str(entity.name) for entity in named.values()) or "anything"
        raise UnanswerableError(f"no fact of {about} answers to {' '.join(unused) or 'it'!r}")

    def _planned(
        self, planner: Planner, path: Path, start: Known, end: Known | None, beside: Known | None
    ) -> Callable[[], Plan]:
        def plan() -> Plan:
            first = path.steps[0]
            if planner.ask == "whether" and end is None:  # "Was Jefferson ever president?"
                if (subject := self._graph.sole_subject(first.relation)) is None or first.is_out or path.steps[1:]:
                    raise UnanswerableError("it does not say of what")
                return planner.plan(path, start, self._graph.entity(subject), beside)
            return planner.plan(path, start, end, beside)

        return plan

    def _starts(self, parsed: Parsed, named: dict[int, Known]) -> Iterator[tuple[int, Known, Known | None, list[str]]]:
        """Each place to start from, with its entity, the one to end at, and the tokens."""
        for anchor, start in named.items():
            yield anchor, start, next((named[at] for at in named if at != anchor), None), parsed.tokens
        said = {at: word for at, word in enumerate(parsed.tokens) if word not in words.listed("small")}
        if named or not {"my", "our", "his", "her", "their"}.isdisjoint(parsed.tokens):
            return
        for relation in self._relations.names:  # "the president" is that of whatever alone has one
            fits = self._relations.fits(relation, said, by_meaning=False)
            fit = next((fit for fit in fits if fit.way.form == "noun" and not fit.lacking), None)
            if not (fit and fit.way.is_own) or (subject := self._graph.sole_subject(relation)) is None:
                continue
            is_of_people = self.vocabulary.is_of_people(relation) or words.is_agent(relation)
            if is_of_people or parsed.wh == "who" or parsed.ask == "count":
                cut = max(fit.matched) + 1
                tokens = [*parsed.tokens[:cut], "of", MARK, *parsed.tokens[cut:]]
                yield cut + 1, self._graph.entity(subject), None, tokens

    def _sole_link(self, parsed: Parsed, search: Search, start: Known, end: Known | None) -> list[Path]:
        """ "When did Bob leave Northwind?" names no relation, and needs none if only one joins the two."""
        if (end is None and not parsed.edge) or parsed.ask not in _ABOUT_A_LINK or not search.only_idle_words():
            return []
        links = [
            Step(relation, is_out)
            for relation, is_out in self._graph.links([start.id])
            if not topics.is_of_any_topic(relation)
            and self.snap.is_events(relation) == (parsed.ask in ("sum", "mean", "count"))
            and any(end is None or far == end.id for _, far in self._graph.facts(start.id, relation, is_out))
        ]
        is_plain = end is not None or {"start", "begin"} & set(parsed.tokens)  # "Ann left" does not say what
        return [Path((links[0],), 0.5)] if len(links) == 1 and is_plain else []

    def _both(self, parsed: Parsed, at: int, entities: list[Known]) -> list[_Reading]:
        """ "Who lives in Berlin and works at Helios?"."""
        if parsed.ask not in ("values", "count") or parsed.pick or parsed.neighbour:
            raise UnanswerableError("it asks two things at once")
        halves = (replace(parsed, tokens=tokens) for tokens in (parsed.tokens[:at], parsed.tokens[at + 1 :]))
        first, second = (max(self._readings(half, entities), key=lambda each: each.score) for half in halves)
        return [_Reading(first.score + second.score, lambda: replace(first.plan(), others=[second.plan()]))]

    def _with_clause(self, parsed: Parsed, entities: list[Known]) -> Parsed:
        """The time of the fact that "when I joined Bosch" names."""
        assert parsed.clause is not None
        (link, text), subject = parsed.clause, next((token for token in parsed.tokens if token[0] == MARK), None)
        text = f"{subject} {text}" if re.match(r"[a-z]+ing ", text) else text
        text = re.sub(r"^(?:he|she|they)\b", subject or "", re.sub(r"^(?:his|her)\b", f"{subject} s", text))
        plan, chains = self._best([Marked(f"when {text}", entities)])  # as if it asked "When did I join Bosch?"
        plans.values(plan, chains, self._graph)  # it refuses a time that is only that of the telling
        spans = sorted({(chain.last.valid_from, chain.last.valid_to) for chain in chains})
        if any(plan.edge or end < start for (_, end), (start, _) in pairwise(spans)):
            raise UnanswerableError(f"what follows {link!r} has happened more than once")
        start, end = spans[0][0], spans[-1][1]
        if plan.edge and not chains[0].last.is_event:
            start = end = start if plan.edge == "start" else end
        if link in ("before", "prior to", "until", "after", "since"):
            is_before = link not in ("after", "since")
            period = Period(UNKNOWN, start) if is_before else Period(end if link == "after" else start, OPEN)
            is_one = (
                link != "since"
                and parsed.ask == "values"
                and parsed.tense == "past"
                and (parsed.is_adjacent or parsed.wh in ("where", "who"))
            )
            parsed = replace(parsed, nearest=(-1 if is_before else 1) if is_one else None)
        else:
            period = Period(start, max(end, start + 1))
        if parsed.period:
            period = Period(max(period.start, parsed.period.start), min(period.end, parsed.period.end))
        return replace(parsed, period=period, clause=None)

    def _is_of_kind(self, noun: str, node: int, relation: str) -> bool | None:
        """None if nothing tells."""
        entity, noun = self._graph.entity(node), singular(noun)
        name = names.as_text(entity.name)
        if entity.type and words.likeness(noun, names.fold(entity.type)):
            return True
        if words.is_among(noun, "country", "town") or noun == "continent":
            if (fits := _is_a_place(noun, name)) is not None:
                return fits
            others = {self._graph.entity(object).name for _, object in slots.sample(self.snap, relation, _MAX_OTHERS)}
            verdicts = [_is_a_place(noun, str(other)) for other in others]  # one that no map has is like the rest
            return verdicts.count(True) * 2 >= len(verdicts) or (
                relation == "lives_in" and words.is_among(noun, "town")
            )
        if entity.type and noun in self._types:
            return False
        if (wanted := topics.by_words(noun)) and (own := self.topics_of([name[:200]])[0]) is not None:
            return bool(wanted & own)
        return None

    @cached_property
    def _types(self) -> set[str]:
        return {singular(names.fold(type)) for type in every_type(self.snap)}


def _is_of_a_title(parsed: Parsed) -> bool:
    return "s" not in parsed.tokens and parsed.tokens[0] in ("is", "was", "has")


def _is_a_place(noun: str, name: str) -> bool | None:
    if not (found := places.locate(name)):
        return None
    if words.is_among(noun, "town"):
        return found[0].name is not None
    return any(place.name is None and (len(place.path) == 1) == (noun == "continent") for place in found)


def _may_contain(one: Known, other: Known) -> bool:
    """Whoever lives in Berlin lives in Germany."""
    ours, theirs = (places.locate(str(each.name))[:1] for each in (one, other))
    return any(a.contains(b) or b.contains(a) or a == b for a in ours for b in theirs)
