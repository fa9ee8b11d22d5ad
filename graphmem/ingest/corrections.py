"""A later load's rows replace the earlier rows that have the same source, id, subject, relation and object."""

from collections.abc import Callable

from graphmem.ingest.job import Job
from graphmem.ledger import bodies, claims, entities, loads
from graphmem.ledger.log import CLAIMS, Entry, Snapshot
from graphmem.values import names
from graphmem.values.errors import quoted

Identity = tuple[str, int, str, int]  # the operation, subject, relation and object


def identity(snap: Snapshot, op: str, body: bodies.Claim) -> Identity:
    subject, object = names.entity_id(body["subject"]), claims.said_object(Entry(0, 0, op, body))
    return op, entities.canonical(snap, subject), body["relation"], entities.canonical(snap, object)


class Corrections:
    """For one table. `keys` gives the keys of all its rows: an earlier row that it repeats stays."""

    def __init__(self, job: Job, keys: Callable[[], set[int]]) -> None:
        self._job, self._keys = job, keys
        self._earlier: dict[int, dict[Identity, list[Entry[bodies.Claim]]]] = {}  # by the `ref` of an id

    def is_needed(self, ref: int) -> bool:
        """Whether an earlier load used this id."""
        tx = self._job.tx
        if ref not in self._earlier and (rows := loads.seen(tx, ref, self._job.after, "ref")):
            self._earlier[ref] = {}
            for row in rows:
                if row.op in CLAIMS and not (claims.hidden_part(tx, row.seq) or claims.retraction(tx, row.seq)):
                    self._earlier[ref].setdefault(identity(tx, row.op, row.body), []).append(row)
        return bool(self._earlier.get(ref))

    def apply(self, ref: int, id: str, op: str, body: bodies.Claim, is_news: bool) -> None:
        tx, report = self._job.tx, self._job.report
        alike = self._earlier[ref].get(identity(tx, op, body), [])
        outdated = [row for row in alike if row.key not in self._keys()]
        alike[:] = [row for row in outdated if row.body.get("source") != body.get("source")]
        for row in outdated:
            if row.body.get("source") == body.get("source"):
                if not claims.retraction(tx, row.seq):
                    tx.append("retract", bodies.Retract(target=row.id, by="load"))
                    report.corrections += 1
            elif is_news:
                self._job.warn_once(
                    "other source",
                    f"the row {quoted(id)} differs from that of {quoted(row.body.get('source'))}; both stand, "
                    "as only a row's own source corrects it. To correct, load both under one `source`",
                )
