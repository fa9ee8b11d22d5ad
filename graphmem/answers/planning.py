"""From a path and what its question says of time, to a plan."""

from dataclasses import replace
from itertools import pairwise

from graphmem.answers import parsing, words
from graphmem.answers.graph import Graph
from graphmem.answers.mentions import MARK
from graphmem.answers.parsing import Parsed
from graphmem.answers.paths import Fits, Path
from graphmem.answers.plans import Chain, Hop, Plan, overlaps
from graphmem.answers.words import UnanswerableError
from graphmem.ledger.entities import Known
from graphmem.ledger.versions import Version
from graphmem.values import properties
from graphmem.values.lexical import singular
from graphmem.values.times import DAY, OPEN, UNKNOWN, Period

_MAX_INSTANT = 32 * DAY  # an event that is no longer may only be dated by its month
_QUANTITIES = ("quantity", "qty", "count", "units")
_OF_FACTS = ("when", "year", "long", "times", "longest", "most")  # these ask about all the time that there is


class Planner:
    def __init__(self, graph: Graph, parsed: Parsed, now: Period, fits: Fits) -> None:
        """`now` is a moment, or the window of a view."""
        self._graph, self._parsed, self._present, self._fits = graph, parsed, now, fits
        self._now, self.ask = now.end - 1, parsed.ask
        self._ever = Period(UNKNOWN if now.end - now.start == 1 else now.start, now.end)

    def plan(self, path: Path, start: Known, end: Known | None, beside: Known | None) -> Plan:
        """`beside` is the value that it asks for the one before or after."""
        parsed, snap = self._parsed, self._graph.snap
        hops = [Hop(step.relation, step.is_out, self._period(path, number)) for number, step in enumerate(path.steps)]
        plan = Plan(start, hops, parsed.ask, self._now, self._graph.known, end)
        last, is_event = hops[-1], snap.is_events(hops[-1].relation)
        plan.at_once = parsed.period is not None and not any(snap.is_events(hop.relation) for hop in hops)
        self._describe(plan, path)
        self._keep_to_kinds(plan, path)
        if parsed.ask in ("when", "year"):
            plan.edge = "start" if is_event else parsed.edge
        if parsed.edge and not is_event and not beside and parsed.ask != "long":
            when = Period(*(parsed.period or self._ever))
            last.period = Period(UNKNOWN, OPEN)
            last.starts, last.ends = (when, None) if parsed.edge == "start" else (None, when)
        if beside:
            self._place_beside(plan, beside, is_event)
        if parsed.nearest and (parsed.is_adjacent or not is_event) and not parsed.edge:
            last.place = parsed.nearest
        if parsed.pick:
            self._pick(plan, path, *parsed.pick)
        if parsed.edge or parsed.ask == "times":
            self._leave_out_continuations(plan, len(hops) - 1)
        if parsed.ask == "whether" and parsed.throughout and not is_event:
            self._require_throughout(plan, parsed.throughout)
        if parsed.ask == "count" and is_event and self._counts_events(path):
            plan.ask = "times"
        if parsed.ask == "long":
            lengths = (chain.last.valid_to - chain.last.valid_from for chain in plan.chains(self._graph))
            if parsed.period or (is_event and all(length <= _MAX_INSTANT for length in lengths)):
                raise UnanswerableError("it asks how long within a period, or of events that have no length")
            plan.unit = parsed.unit
        if parsed.ask == "long" or (parsed.ask in ("when", "year") and not parsed.edge and not parsed.period):
            self._take_in_continuations(plan)
        self._choose_amount(plan, path)
        if end and plan.ask in ("values", "count", "most", "longest") and (plan.ask == "most" or not plan.property):
            raise UnanswerableError("it names both ends of the facts that it asks for")
        return plan

    def _period(self, path: Path, number: int) -> Period:
        parsed, step, is_last = self._parsed, path.steps[number], number == len(path.steps) - 1
        is_event = self._graph.snap.is_events(step.relation)
        if parsed.period:
            start, end = max(parsed.period.start, self._ever.start), parsed.period.end
            return Period(start, end if start > self._now and not is_event else min(end, self._present.end))
        if is_event:
            return self._ever
        if not is_last:
            return self._present
        is_now = not {"now", "currently", "current", "still"}.isdisjoint(parsed.tokens)
        is_over = parsed.tense == "past" and (step.is_verb or len(path.steps) == 1 or parsed.ask != "values")
        is_lasting = parsed.ask == "long" and parsed.tense != "past" and "total" not in parsed.tokens
        is_lasting = is_lasting or (parsed.edge == "start" and parsed.wh == "when" and parsed.tense != "past")
        is_ever = parsed.tense == "perfect" or is_over or parsed.ask in _OF_FACTS or parsed.neighbour
        return self._ever if is_ever and not is_now and not is_lasting else self._present

    def _chains_to(self, plan: Plan, number: int, of_all_time: bool = False) -> list[Chain]:
        """As far as one hop, wherever they end. With `of_all_time`, that hop has every fact of its relation."""
        hop = plan.hops[number]
        hops = [*plan.hops[:number], Hop(hop.relation, hop.is_out, Period(UNKNOWN, OPEN)) if of_all_time else hop]
        return replace(plan, hops=hops, end=None, at_once=False).chains(self._graph)

    def _all(self, plan: Plan) -> list[Chain]:
        return self._chains_to(plan, len(plan.hops) - 1, of_all_time=True)

    def _spells(self, plan: Plan, number: int) -> list[list[Version]]:
        """A hop's states, each as its facts in order. Where only its properties changed, a state went on."""
        if self._graph.snap.is_events(plan.hops[number].relation):
            return []
        facts = {chain.last for chain in self._chains_to(plan, number, of_all_time=True)}
        by_end: dict[tuple[int, int, int], list[Version]] = {}
        for fact in sorted(facts, key=lambda fact: fact.valid_from):
            earlier = by_end.pop((fact.subject, fact.object, fact.valid_from), [])
            by_end[fact.subject, fact.object, fact.valid_to] = [*earlier, fact]
        return list(by_end.values())

    def _keep_to_kinds(self, plan: Plan, path: Path) -> None:
        for number, step in enumerate(path.steps):
            if step.kinds:
                for chain in self._chains_to(plan, number):
                    verdicts = {kind: self._fits(kind, chain.node, step.relation) for kind in step.kinds}
                    doubted = [kind for kind, verdict in verdicts.items() if verdict is None]
                    if doubted and len(path.steps) == 1 and not plan.property:
                        raise UnanswerableError(f"the facts do not say which of its values {doubted[0]!r} fits")
                    if False in verdicts.values():
                        plan.hops[number].left_out.add(chain.last.id)

    def _describe(self, plan: Plan, path: Path) -> None:
        """A word may be a property's name or its value."""
        if not (said := path.steps[-1].described):
            return
        described = [properties.from_text(chain.last.properties) for chain in self._all(plan)]
        for word in map(singular, said):
            pairs = {pair for own in described for pair in own.items()}
            names = {name for name, _ in pairs if singular(name.lower()) == word}
            values = {(name, v) for name, v in pairs if isinstance(v, str) and singular(v.lower()) == word}
            if len(values) == 1 and not names:
                plan.hops[-1].described |= values
            elif len(names) == 1 and plan.ask in ("values", "sum", "mean", "count"):
                plan.property = names.pop()
            else:
                raise UnanswerableError(f"it cannot be told what {word!r} says of these facts")

    def _leave_out_continuations(self, plan: Plan, number: int) -> None:
        """One fact stands for each state: its last if the question is about its end, and else its first."""
        hop, is_last = plan.hops[number], number == len(plan.hops) - 1
        if is_last and plan.property and not self._parsed.edge:  # "her previous role" is about those very changes
            return
        for spell in self._spells(plan, number):
            ids = [fact.id for fact in spell if overlaps(fact, hop.period)]
            hop.left_out.update(ids[:-1] if is_last and self._parsed.edge == "end" else ids[1:])

    def _take_in_continuations(self, plan: Plan) -> None:
        """A state's length and span are those of all its facts, whichever of them the question led to."""
        hop, spells = plan.hops[-1], self._spells(plan, len(plan.hops) - 1)
        if hop.described or all(len(spell) == 1 for spell in spells):
            return
        reached = {chain.last for chain in plan.chains(self._graph)}
        whole = {fact for spell in spells if not reached.isdisjoint(spell) for fact in spell}
        if whole != reached:
            period = Period(min(fact.valid_from for fact in whole), self._present.end)
            others = {fact.id for spell in spells for fact in spell if fact not in whole and overlaps(fact, period)}
            plan.hops[-1] = Hop(hop.relation, hop.is_out, period, left_out=others)

    def _require_throughout(self, plan: Plan, period: Period) -> None:
        """ "Has Ann lived in York since 2005?" gets no yes for a part of that time."""
        reached = {chain.last for chain in plan.chains(self._graph)}
        spells = [spell for spell in self._spells(plan, len(plan.hops) - 1) if not reached.isdisjoint(spell)]
        if spells and not any(s[0].valid_from < period.start and s[-1].valid_to >= period.end for s in spells):
            raise UnanswerableError("it held for only a part of that time; ask when")

    def _place_beside(self, plan: Plan, beside: Known, is_event: bool) -> None:
        assert self._parsed.neighbour is not None
        spans = sorted((c.last.valid_from, c.last.valid_to) for c in self._all(plan) if c.node == beside.id)
        if not spans or any(end < start for (_, end), (start, _) in pairwise(spans)):
            raise UnanswerableError(f"{beside.name} has been that value {'more than once' if spans else 'at no time'}")
        hop, is_before = plan.hops[-1], self._parsed.neighbour[0] == "before"
        if spans[0][0] == UNKNOWN or (not is_before and spans[-1][1] == OPEN):
            raise UnanswerableError(f"the facts have nothing {self._parsed.neighbour[0]} {beside.name}")
        if is_before:
            hop.period = Period(hop.period.start, spans[0][0])
            hop.ends = Period(UNKNOWN, spans[0][0] + 1)
        else:
            hop.starts = Period(spans[-1][1], hop.period.end)
        if self._wants_one and (self._parsed.is_adjacent or not is_event):
            hop.place = -1 if is_before else 1

    @property
    def _wants_one(self) -> bool:
        parsed = self._parsed
        is_plural = any(word != singular(word) and word not in words.listed("small") for word in parsed.tokens[:2])
        return (
            parsed.ask == "values"
            and parsed.tense != "perfect"
            and not is_plural
            and not {"all", "were"} & set(parsed.tokens)
        )

    def _pick(self, plan: Plan, path: Path, pick: parsing.Pick, token: int | None) -> None:
        number = next((n for n, step in enumerate(path.steps) if token in step.tokens), len(path.steps) - 1)
        hop, has_period = plan.hops[number], self._parsed.period is not None or self._parsed.neighbour is not None
        if not has_period and hop.starts is None and hop.ends is None:
            hop.period = self._ever
        is_of_states = not self._graph.snap.is_events(hop.relation)
        if pick == parsing.LAST and is_of_states and not (has_period or self._parsed.edge or plan.end):
            if any(chain.last.valid_to > self._now for chain in self._chains_to(plan, number)):
                raise UnanswerableError(
                    '"last" may mean the present one or the one before; ask for the "previous" or "latest"'
                )
        if pick in (parsing.PREVIOUS, parsing.FORMER):
            hop.ends, step = Period(UNKNOWN, self._now + 1), path.steps[number]
            is_one = pick == parsing.PREVIOUS and self._wants_one and (step.cue == singular(step.cue) or step.is_verb)
            hop.place = -1 if is_one else None
            if not (hop is plan.hops[-1] and (plan.property or hop.described)):
                lasting = (spell for spell in self._spells(plan, number) if spell[-1].valid_to > self._now)
                hop.left_out.update(fact.id for spell in lasting for fact in spell if fact.valid_to <= self._now)
        else:
            hop.place = -1 if isinstance(pick, str) else pick
        self._leave_out_continuations(plan, number)

    def _counts_events(self, path: Path) -> bool:
        """ "How many visits" counts them, and "how many countries" where they went."""
        first, step = self._parsed.tokens[0], path.steps[-1]
        return first not in step.kinds and not words.is_among(first, "anything", "someone", "light")

    def _choose_amount(self, plan: Plan, path: Path) -> None:
        """ "How many steps" is a sum too, where the events are measured in steps."""
        is_by_size = plan.ask == "most" and not self._parsed.is_by_count
        if not is_by_size and (plan.ask not in ("sum", "mean", "count", "times") or self._parsed.ask == "times"):
            return
        chains = plan.chains(self._graph)
        described = [properties.from_text(chain.last.properties) for chain in chains]
        units = {own.get("currency") or own.get("unit") for own in described}
        numeric = {name for own in described for name, value in own.items() if properties.kind_of(value) == "number"}
        if is_by_size and "amount" not in numeric:
            if numeric:
                raise UnanswerableError(f'"the most" may mean the most often, or the most {min(numeric)}')
            return
        if self._parsed.tokens[0][0] == MARK and self._parsed.wh in ("many", "much"):  # "how many bolts"
            plan.property = plan.property or next((name for name in _QUANTITIES if name in numeric), None)
            if plan.ask == "sum" and not (plan.property or all("unit" in own for own in described)):
                raise UnanswerableError("the facts give no quantity of it")
        if plan.ask in ("count", "times"):
            named = [*self._parsed.tokens, *(str(end.name) for end in (plan.start, plan.end) if end)]
            if not (plan.property or any(singular(str(unit)) in map(singular, named) for unit in units if unit)):
                return
            plan.ask = "sum"
        name = plan.property or ("amount" if "amount" in numeric else min(numeric) if len(numeric) == 1 else None)
        if name in _QUANTITIES:  # twelve bolts are twelve, whatever they were paid for in
            units = {own.get("unit") for own in described}
        if name is None and chains:
            plan.ask = "values"  # "How much is my rent?"
            if len(chains) > 1 or not any(map(str.isdigit, str(self._graph.entity(chains[0].node).name))):
                raise UnanswerableError("the facts have no one number to add up")
        elif not all(name in own and properties.kind_of(own[name]) == "number" for own in described):
            raise UnanswerableError(f"some of the facts have no number as their {name}")
        elif len(units) > 1:
            raise UnanswerableError(f"the amounts are in different units: {', '.join(sorted(map(str, units)))}")
        plan.property = name
        plan.unit = next((str(unit) for unit in units if unit), None) if name == "amount" else name
