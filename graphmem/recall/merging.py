"""One recall out of those of several namespaces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import merge
from itertools import chain, islice, zip_longest
from typing import Any

from graphmem.identity import resolve
from graphmem.ledger import facts
from graphmem.ledger.log import Moment, Snapshot
from graphmem.recall.results import ELSEWHERE, Backing, Doubt, Evidence, Recall
from graphmem.recall.standing import latest_source
from graphmem.values import names, times
from graphmem.values.records import Fact
from graphmem.values.rows import Rows


def merged(own: Recall, others: Sequence[tuple[str, Recall]], k: int) -> Recall:
    """The ids of the others' texts get their namespace in front, since two namespaces may use one id."""
    parts = [own, *(_marked(found, f"{name}/") for name, found in others)]

    def joined(name: str) -> Rows[Any]:
        """In turn, so that a budget leaves each its best."""
        items = chain.from_iterable(zip_longest(*(getattr(part, name) for part in parts)))
        return Rows((item for item in items if item is not None), getattr(own, name)._of)

    tables: dict[str, Any] = {
        name: joined(name) for name in ("corrections", "facts", "doubts", "unknown", "suppressed", "earlier")
    }
    tables["facts"].truncated = any(part.facts.truncated for part in parts)
    backings = [part._backing for part in reversed(parts)]
    backing = Backing(
        {id: source for each in backings for id, source in each.sources.items()},
        set[str]().union(*(each.predecessors for each in backings)),
        own._backing.stems,
        {id: turn for each in backings for id, turn in each.exchanges.items()},
        tables["facts"].truncated,
    )
    answers = [part.answer for part in parts if part.answer]
    return replace(
        own,
        **tables,
        answer=answers[0] if answers and all(each.values == answers[0].values for each in answers) else None,
        evidence=Rows(islice(merge(*(part.evidence for part in parts), key=lambda item: -item.score), k), Evidence),
        _backing=backing,
    )


def rivals(snap: Snapshot, moment: Moment, prefix: str, shown: Iterable[Fact]) -> Iterator[Doubt]:
    """The later values that this namespace has in the `one` slots of some facts, of any namespace."""
    for fact in (fact for fact in shown if snap.is_one(fact.relation) and fact.valid_to is None):
        since = times.moment(fact.valid_from, "valid_from") or times.UNKNOWN
        subjects = resolve.to_read(snap, fact.subject, "subject", moment.known)
        held = [each for id in subjects for each in facts.select(snap, moment, id, fact.relation)]
        if all(names.fold(str(each.object)) != names.fold(str(fact.object)) for each in held):
            for later in [each for each in held if each.version.valid_from > since][-1:]:
                words, source = f"{later.subject} {fact.relation} {later.object}", latest_source(snap, later, moment)
                start = times.to_datetime(later.version.valid_from)
                yield Doubt(fact, prefix + source.public_id, words, source.body.get("speaker"), start, ELSEWHERE)


def _marked(found: Recall, prefix: str) -> Recall:
    def marked(item: Any) -> Any:
        thread = {"thread": prefix + item.thread} if getattr(item, "thread", None) else {}
        unasked = {"_question": None} if isinstance(item, Evidence) else {}
        return replace(item, id=prefix + item.id, **thread, **unasked)

    old = found._backing
    backing = old._replace(
        sources={id: prefix + source for id, source in old.sources.items()},
        predecessors={prefix + id for id in old.predecessors},
        exchanges={prefix + id: marked(turn) for id, turn in old.exchanges.items()},
    )
    tables = {name: getattr(found, name) for name in ("doubts", "evidence", "suppressed", "earlier")}
    changed: dict[str, Any] = {name: Rows(map(marked, rows), rows._of) for name, rows in tables.items()}
    return replace(found, **changed, _backing=backing)
