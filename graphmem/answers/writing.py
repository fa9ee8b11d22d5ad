"""A plan as Cypher, and in words. The tests hold the query to the values that the plan gives."""

from typing import Any

from graphmem.answers.parsing import DAYS_IN
from graphmem.answers.plans import Hop, Plan
from graphmem.graph.loading import own_tables
from graphmem.ledger.entities import Known
from graphmem.ledger.projection import entity_node, fact_edge
from graphmem.values import quoting, times
from graphmem.values.names import as_text
from graphmem.values.times import DAY, OPEN, UNKNOWN, Period


def cypher(plan: Plan, is_present: bool, values: list[Any]) -> str:
    """`is_present` says that the plan's `now` is the real one."""
    lines = _matches(plan, "", is_present)
    for number, other in enumerate(plan.others):
        lines += _matches(other, chr(ord("a") + number), is_present)
    return "\n".join([*lines, _returned(plan, f"f{len(plan.hops)}", is_present, values)])


def _matches(plan: Plan, prefix: str, is_present: bool) -> list[str]:
    """They end at `x`."""
    lines, near = [], _node(f"{prefix}n0", plan.start)
    earlier: dict[str, str] = {}  # the relation of each edge so far
    for number, hop in enumerate(plan.hops, 1):
        edge, far = f"{prefix}f{number}", "x" if hop is plan.hops[-1] else f"{prefix}n{number}"
        tests, relation = _tests(hop, edge), f"{{relation: {quoting.text(hop.relation)}}}"
        is_of_now = is_present and hop.period == (plan.now, plan.now + 1)
        if plan.known is not None:
            kind, tests = f":FACT|FORMER_FACT {relation}", [f"known_at({edge}, {_time(plan.known)})", *tests]
        elif is_of_now and hop.relation.isidentifier() and hop.relation.islower():
            kind, tests = quoting.relation_label(hop.relation), _tests(hop, edge, has_period=False)
        else:
            kind = f":FACT {relation}"
        tests += [f"{edge}.id <> {other}.id" for other in earlier if earlier[other] == hop.relation]
        tests += [f"overlaps({other}, {edge})" for other in earlier if plan.at_once]
        arrow = {True: "-[{}]->", False: "<-[{}]-", None: "-[{}]-"}[hop.is_out].format(edge + kind)
        lines.append(f"MATCH {near}{arrow}{_node(far, plan.end if far == 'x' else None)}")
        lines += [f"WHERE {' AND '.join(tests)}"] if tests else []
        if hop.kept is not None:
            order = f"coalesce({edge}.valid_from, {_time(times.FIRST)}){' DESC' if hop.place and hop.place < 0 else ''}"
            skip = f" SKIP {hop.kept.start}" if hop.kept.start else ""
            lines.append(f"WITH * ORDER BY {order}{skip} LIMIT {hop.kept.stop - hop.kept.start}")
        near, earlier[edge] = f"({far})", hop.relation
    return lines


def _node(variable: str, entity: Known | None) -> str:
    if entity is None:
        return f"({variable})"
    if isinstance(entity.term, str):
        return f"({variable}:Entity {{name: {quoting.text(str(entity.name))}}})"
    return f"({variable}:Entity {{id: '{entity_node(entity.id)}'}})"


def _tests(hop: Hop, f: str, has_period: bool = True) -> list[str]:
    (since, until), found = hop.period if has_period else (UNKNOWN, OPEN), []
    if since > UNKNOWN and until < OPEN:
        found.append(f"overlaps({f}, {_time(since)}, {_time(until)})")
    elif until < OPEN:
        found.append(f"({f}.valid_from IS NULL OR {f}.valid_from < {_time(until)})")
    elif since > UNKNOWN:
        found.append(f"({f}.valid_to IS NULL OR {f}.valid_to > {_time(since)})")
    for column, period in (("valid_from", hop.starts), ("valid_to", hop.ends)):
        if period is not None:
            bounds = [
                f"{f}.{column} {sign} {_time(t)}"
                for sign, t in zip((">=", "<"), period, strict=True)
                if times.FIRST <= t <= times.LAST
            ]
            found += bounds or [f"{f}.{column} IS NOT NULL"]
    found += [f"{_property(f, name, 'text')} = {quoting.text(value)}" for name, value in hop.described.items()]
    ids = ", ".join(f"'{fact_edge(id)}'" for id in sorted(hop.left_out))
    return found + ([f"NOT {f}.id IN [{ids}]"] if ids else [])


def _property(f: str, name: str, kind: str | None = None) -> str:
    return quoting.property_of(f, name, own_tables()["FACT"].own, kind)


def _time(moment: int) -> str:
    return f"timestamp('{times.to_datetime(moment).replace(tzinfo=None).isoformat().removesuffix('T00:00:00')}')"


def _returned(plan: Plan, f: str, is_present: bool, values: list[Any]) -> str:
    now = "datetime()" if is_present else _time(plan.now)
    end = f"CASE WHEN {f}.valid_to < {now} THEN {f}.valid_to ELSE {now} END"
    days = f"(to_epoch_ms({end}) - to_epoch_ms({f}.valid_from)) / 86400000.0"
    name = "x.number" if all(type(value) in (int, float) for value in values) else "x.name"
    match plan.ask:
        case "whether":
            return "RETURN count(*) > 0 AS answer"
        case "count" | "times":
            return f"RETURN count(DISTINCT {'x' if plan.ask == 'count' else f}.id) AS answer"
        case "sum" | "mean":
            total = f"{'sum' if plan.ask == 'sum' else 'avg'}({_property(f, plan.property or '', 'number')})"
            return f"WITH DISTINCT {f} RETURN {total} AS answer"
        case "long":
            per_unit = "" if plan.unit in (None, "days") else f" / {DAYS_IN[plan.unit]}"
            return f"WITH DISTINCT {f} RETURN round(sum({days}){per_unit}, 1) AS answer"
        case "most" | "longest":
            total = "count(*)" if plan.ask == "most" else f"sum({days})"
            total = f"sum({_property(f, plan.property, 'number')})" if plan.property else total
            ranked = f"{total} AS total ORDER BY total DESC, answer LIMIT {len(values)}"
            return f"WITH DISTINCT x, {f} RETURN {name} AS answer, {ranked}"
        case "when" | "year":
            part = ".year" if plan.ask == "year" else ""
            start, stop = f"{f}.valid_from{part}", f"{f}.valid_to{part}"
            return f"RETURN DISTINCT {({'start': start, 'end': stop, None: f'[{start}, {stop}]'})[plan.edge]} AS answer"
    if plan.property:
        return f"WITH {_property(f, plan.property)} AS answer WHERE answer IS NOT NULL RETURN DISTINCT answer"
    return f"RETURN DISTINCT {name} AS answer"


def reading(plan: Plan) -> str:
    """Such as "Ann -reports_to→ ? -lives_in (on 2022-03-01)→ ?"."""
    asked: dict[Any, str] = {"count": "how many: ", "times": "how often: ", "long": "how long: ", "whether": "whether "}
    asked |= {"most": f"the most {plan.property}: " if plan.property else "the commonest: ", "longest": "the longest: "}
    asked |= dict.fromkeys(("when", "year"), f"the {plan.edge or 'span'} of: ")
    asked |= {kind: f"the {kind} of {plan.property or 'amount'}: " for kind in ("sum", "mean")}
    opening = asked.get(plan.ask, f"the {plan.property} of: " if plan.property else "")
    believed = f", as known at {times.show(times.to_datetime(plan.known))}" if plan.known is not None else ""
    return opening + " and ".join(map(_path, (plan, *plan.others))) + believed


def _path(plan: Plan) -> str:
    text = as_text(plan.start.name)
    for hop in plan.hops:
        order = {None: None, 1: "first", -1: "latest"}.get(hop.place, f"number {hop.place}")
        described = [f"{name} {value}" for name, value in hop.described.items()]
        spans = [f"{lead}{_span(p, plan.now)}" for lead, p in (("began ", hop.starts), ("ended ", hop.ends)) if p]
        notes = ", ".join(filter(None, [order, *described, *(spans or [_span(hop.period, plan.now)])]))
        label = f"{hop.relation} ({notes})" if notes else hop.relation
        far = as_text(plan.end.name) if plan.end and hop is plan.hops[-1] else "?"
        text += f" {'←' if hop.is_out is False else '-'}{label}{'→' if hop.is_out else '-'} {far}"
    return text


def _span(period: Period, now: int) -> str:
    since, until = period
    first, last = (
        f"{times.to_datetime(t):%Y-%m-%d}" if times.FIRST <= t <= times.LAST else "" for t in (since, until - 1)
    )
    if until in (now + 1, OPEN):
        return "" if since == now else f"since {first}" if first else "at any time"
    return (
        f"by {last}" if not first else f"on {first}" if until - since <= DAY and first == last else f"{first} to {last}"
    )
