"""A wide table's subjects are often codes. The ticker BALL is not the firm Ball in a cell of another table."""

from functools import lru_cache

from graphmem.ingest.facts import FactRow
from graphmem.ledger import entities
from graphmem.ledger.transaction import Transaction
from graphmem.values import names
from graphmem.values.names import Name
from graphmem.values.statement import Statements

_REMEMBERED = 50_000  # names


class Codes:
    def __init__(self, tx: Transaction) -> None:
        self._tx, self._is_apart = tx, lru_cache(_REMEMBERED)(self._check)

    def kept_apart(self, row: FactRow) -> FactRow:
        if (said := row.said) is None:
            return row
        ends = {"subject": said.subject, "object": said.object}
        exact = {
            end: Name(name, exact=True) for end, name in ends.items() if type(name) is str and self._is_apart(name, end)
        }
        return row._replace(said=said._replace(**exact), as_written=row.written) if exact else row  # type: ignore[arg-type]

    def keeps_any_apart(self, said: Statements) -> bool:
        ends = {"subject": said.subject, "object": said.object}
        return any(type(name) is str and self._is_apart(name, end) for end in ends for name in set(ends[end]))

    def _check(self, name: str, end: str) -> bool:
        """Whether its like is stored in the other role, and just the subject of the two is in capitals."""
        is_subject = end == "subject"
        if name.isupper() != is_subject or not (like := entities.get(self._tx, names.name_id(name))):
            return False
        return str(like.name).isupper() != is_subject and entities.is_subject(self._tx, like.id) != is_subject
