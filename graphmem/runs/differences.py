"""What a run saw change: each result, against what the same run had seen before. Learning a thing is no change."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from graphmem.ledger import claims
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.runs.beliefs import learned, slot_of
from graphmem.runs.tools import ids, verbs
from graphmem.runs.tools.calls import Call, Thing, call_of
from graphmem.runs.tools.terms import content_of, is_entry, thing_of
from graphmem.values import names
from graphmem.values.names import Scalar, Term
from graphmem.values.steps import Change

_MAX_NEW_FIELDS = 4  # that a change may add to a small record; more mean that the record was seen only in part

Values = dict[int, Term]


@dataclass
class _Report:
    """What one result says of one thing."""

    term: Term
    added: defaultdict[str, Values] = field(default_factory=lambda: defaultdict(dict))
    ended: defaultdict[str, Values] = field(default_factory=lambda: defaultdict(dict))
    holder: int | None = None  # the thing inside which the result shows it
    is_dropped: bool = False  # an entry that has left its list

    @property
    def things(self) -> list[Thing]:
        """By its id, and by the key or number by which calls may name it, as they do an issue."""
        if is_entry(self.term):
            return [thing_of(self.term)]
        kind = self.term.get("type", "") if isinstance(self.term, dict) else ""
        others = [term for relation in ("key", "number") for term in self.added.get(relation, {}).values()]
        return [thing_of(self.term), *(Thing(str(names.spelling(term)), kind) for term in others)]


@dataclass
class _Seen:
    """What the run has seen of one thing."""

    values: dict[str, Values] = field(default_factory=dict)
    holders: dict[str, int | None] = field(default_factory=dict)  # by relation, as of its last report
    with_entries: set[str] = field(default_factory=set)  # the relations that have held entries
    asked_by: set[str] = field(default_factory=set)  # the tools that were given its id
    shown_by: dict[str, tuple[Call, int]] = field(default_factory=dict)  # by tool: the last call, and when
    at: int = -1  # the place in the log of its last report


class _LatestCalls:
    """The latest call that named each thing, with its place in the log."""

    def __init__(self) -> None:
        self._calls = defaultdict[str, dict[Thing, tuple[int, Call]]](dict)  # by id

    def note(self, things: list[Thing], at: int, call: Call) -> None:
        for thing in things:
            self._calls[thing.id][thing] = at, call

    def about(self, things: list[Thing]) -> tuple[int, Call | None]:
        found = (
            last for thing in things for named, last in self._calls.get(thing.id, {}).items() if thing.may_be(named)
        )
        return max(found, key=lambda last: last[0], default=(-1, None))


def changes(snap: Snapshot, entries: list[Entry], moment: Moment) -> list[Change]:
    actions = {entry.id: entry.body for entry in entries if entry.op == "action"}
    run, found = _Comparison(snap), []
    for entry, said in learned(snap, entries, moment):
        if action := actions.get(entry.body.get("action", "")):
            call = call_of(action.get("tool", ""), action.get("input", ""), entry.body.get("text"))
            if call.changes and entry.body.get("status") != "error":
                run.note_change(call, entry.seq)
            for subject, report in _reports(snap, said, moment.known).items():
                name = names.spelling(report.term)
                found += [
                    Change(action["number"], name, *each) for each in run.compare(subject, report, call, entry.seq)
                ]
    return found


def _reports(snap: Snapshot, said: list[Entry], known: int | None) -> dict[int, _Report]:
    found: dict[int, _Report] = {}
    for claim in said:
        subject, relation = slot_of(snap, claim, known)
        report = found[subject] = found.get(subject) or _Report(claim.body["subject"])
        side = report.ended if claim.op == "end" else report.added
        side[relation][claims.said_object(claim)] = claim.body.get("object", "")
    for subject, report in found.items():
        for values in report.added.values():
            for held in filter(found.get, values.keys() - {subject}):
                found[held].holder = subject
        for values in report.ended.values():
            for held in filter(found.get, values):
                found[held].is_dropped = is_entry(found[held].term)
    return found


class _Comparison:
    def __init__(self, snap: Snapshot) -> None:
        self._snap = snap
        self._seen: defaultdict[int, _Seen] = defaultdict(_Seen)
        self._named = _LatestCalls()  # changing calls, by all that their arguments name
        self._changed = _LatestCalls()  # and by what they act on
        self._last_change = -1

    def note_change(self, call: Call, at: int) -> None:
        self._last_change = at
        self._named.note(call.things, at, call)
        self._changed.note(call.targets, at, call)

    def compare(
        self, subject: int, report: _Report, call: Call, at: int
    ) -> list[tuple[str, Scalar | None, Scalar | None]]:
        """The relations that differ, each with a value before and after."""
        seen = self._seen[subject]
        own_type = report.term.get("type") if isinstance(report.term, dict) and "scope" in report.term else None
        is_local, is_file = own_type in ("file", "test"), own_type == "file"
        seen.with_entries |= {r.lower() for r, values in report.added.items() if any(map(is_entry, values.values()))}
        fresh = set(report.added) if is_local else self._brought_about(seen, report, call)
        named_at, _ = self._named.about(report.things)
        is_touched = named_at > seen.at
        found: list[tuple[str, Scalar | None, Scalar | None]] = []
        for relation in dict.fromkeys([*report.added, *report.ended]):
            is_known, is_one = relation in seen.values, self._snap.is_one(relation)
            is_elsewhere = is_known and seen.holders[relation] != report.holder
            held, added = seen.values.setdefault(relation, {}), report.added.get(relation, {})
            seen.holders[relation] = report.holder
            ended = [id for id in held if id not in added] if is_one and added else report.ended.get(relation, {})
            gone = [held.pop(id) for id in ended if id in held]
            is_repeatable = is_file or self._snap.is_events(relation)
            came = [term for id, term in added.items() if id not in held or is_repeatable]
            held |= added
            if report.is_dropped or (not is_one and _is_short_cut(relation, seen.with_entries)):
                continue
            is_next_page = call.is_filtered and not is_one and not gone
            # An item's price in an order and its price in the catalogue are two things.
            is_other_view = is_elsewhere and not (is_touched or call.changes or ids.is_status_field(relation))
            if (not is_next_page and not is_other_view) if is_known else relation in fresh:
                found += [(relation, *pair) for pair in _pairs([] if is_file else gone, came)]
        seen.at, seen.shown_by[call.name] = at, (call, at)
        if any(thing.id in call.given for thing in report.things):
            seen.asked_by.add(call.name)
        return sorted(found, key=lambda change: not ids.is_status_field(change[0]))

    def _brought_about(self, seen: _Seen, report: _Report, call: Call) -> set[str]:
        """Of the fields that a result shows for the first time, those that a changing call put there."""
        changed_at, changed_by = self._changed.about(report.things)
        is_answer = call.changes and report.holder is None and not call.is_reshaped
        new = {relation for relation in report.added if relation not in seen.values}
        earlier, asked_at = seen.shown_by.get(call.name, (None, -1))
        if earlier == call and asked_at < self._last_change:  # the very same question has a fuller answer now
            return new
        if is_entry(report.term) or not (is_answer or changed_at > seen.at):
            return set()
        is_target, cause = changed_at > seen.at, call if is_answer else changed_by or call
        known = len(report.added) - len(new)
        counted = sum(not _is_short_cut(relation, seen.with_entries) for relation in new)
        is_same_view = is_answer or call.name in seen.asked_by
        if seen.at >= 0 and is_same_view and counted <= (max(known, _MAX_NEW_FIELDS) if seen.asked_by else known // 2):
            return new
        # Little or nothing was seen of it before, so only the call itself can tell what is new.
        named = {" ".join(ids.words(name)) for name in cause.arguments.keys() - {t.field for t in cause.targets}}
        sets_status = cause.verb not in verbs.EDITING and not (is_target and cause.makes)
        return {
            relation
            for relation in new
            if " ".join(ids.words(relation)) in named
            or (cause.verb not in verbs.EDITING and not cause.makes and verbs.echoes(cause.verb, relation))
            or (sets_status and ids.is_status_field(relation))
        }


def _is_short_cut(relation: str, with_entries: set[str]) -> bool:
    """`payments_card_id` only repeats what the entries of `payments` say."""
    return bool(with_entries) and any(
        relation[:end].lower() in with_entries for end, at in enumerate(relation) if at == "_"
    )


def _pairs(gone: list[Term], came: list[Term]) -> Iterator[tuple[Scalar | None, Scalar | None]]:
    """A value replaces another if they are the only two, or are entries that begin with the same field."""

    def lead(term: Term) -> object:
        if len(gone) == len(came) == 1:
            return None
        return str(content_of(term)).partition(", ")[0] if is_entry(term) else names.entity_id(term)

    arrivals = defaultdict[object, deque[Term]](deque)
    for term in came:
        arrivals[lead(term)].append(term)
    for term in gone:
        alike = arrivals.get(lead(term))
        yield content_of(term), content_of(alike.popleft()) if alike else None
    yield from ((None, content_of(term)) for alike in arrivals.values() for term in alike)
