"""Which undated rows of a table are news. A row that has not changed since the file's last version is not.

Each version is a `source` entry. It names the version before it, the rows that have gone since, and the place of the
claims that it added. All of that is keys, so an erased row leaves no content here.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from itertools import takewhile

from graphmem.ingest.columns import Mapped
from graphmem.ingest.sources import Source
from graphmem.ledger import bodies, claims, loads
from graphmem.ledger.log import CLAIMS, Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import names
from graphmem.values.statement import Statement


class FileVersion:
    def __init__(self, tx: Transaction, source: Source, columns: Mapped, content: Callable[[], int]) -> None:
        """`content` gives the key of what the file holds."""
        self._tx, self._source, self._after, self._content_key = tx, source, tx.head.seq, content
        self._name = tx.keys.file_name(source.path.name if source.path else None, columns)
        self._path = tx.keys.file_path(str(source.path.resolve()) if source.path else None)
        self._content: int | None = None
        self._base: Entry[bodies.Source] | None = None
        self._unseen = Counter[int]()  # the rows of the last version that have not come up yet
        self._kept: list[int] = []
        self._format_1: _Format1Rows | None = None

    def is_known(self, key: int, said: Statement, line: int, ref: int | None = None) -> bool:
        """Ask once for each undated row, in order. `ref` is that of its id."""
        self._begin()
        if self._unseen[key] > 0:
            self._unseen[key] -= 1
            return True
        if (self._format_1 and self._format_1.has(said, line)) or (ref and self._is_from_another_file(key, ref)):
            self._kept.append(key)
            return True
        return False

    def is_first(self) -> bool:
        """Whether the table has no earlier version, so that a row whose key is new is news."""
        self._begin()
        return self._base is None

    def _begin(self) -> None:
        if self._content is None:
            self._content = self._content_key()
            self._read_base(self._versions(self._content, "key"))

    def log(self) -> None:
        """When all the rows are stored."""
        tx, base = self._tx, self._base
        if self._content is not None and not (base and base.key == self._content and tx.head.seq == self._after):
            body = bodies.Source(path=self._path, after=self._after, gone=[*self._unseen.elements()], kept=self._kept)
            if base and "after" in base.body and self._source.path:
                body["base"] = base.seq
            tx.append("source", body, self._content, self._name)

    def _is_from_another_file(self, key: int, ref: int) -> bool:
        """A row with an id is no news in a file that never had it, while it is the last thing that its id has said."""
        if key in self._unseen or self._after <= 1:
            return False
        self._tx.spill_log()
        return any(
            last.key == key and last.seq <= self._after for last in loads.seen(self._tx, ref, column="ref", most=1)
        )

    def _versions(self, key: int, column: str) -> list[Entry]:
        return [each for each in self._tx.by_key(key, column) if not loads.is_undone(self._tx, each.seq)]

    def _read_base(self, copies: list[Entry]) -> None:
        tx, named = self._tx, self._versions(self._name, "ref")
        same_path = [each for each in named if each.body["path"] == self._path] or tx.by_key(self._path, "ref")
        # Failing the same path, it is a copy of a file, or else the file has moved.
        self._base = version = next(reversed(same_path or copies or named), None)
        if version and "after" not in version.body:
            self._format_1 = _Format1Rows(tx, version, None if version.key == self._content else self._source)
            return
        chain = []
        while version:
            chain.append(version)
            version = tx.entry(version.body["base"]) if "base" in version.body else None
        for version in reversed(chain):
            if not loads.is_undone(tx, version.seq):
                self._unseen.update(tx.claim_keys(version.body["after"], version.seq) + version.body["kept"])
            for key in version.body["gone"]:
                self._unseen[key] = max(self._unseen[key] - 1, 0)


class FrameVersion(FileVersion):
    """A data frame has no name, and so no last version. A row that is stored is news again only if a later frame has
    put another value in its place, which this frame lacks."""

    def __init__(
        self, tx: Transaction, source: Source, columns: Mapped, content: Callable[[], int], keys: Callable[[], set[int]]
    ) -> None:
        super().__init__(tx, source, columns, content)
        self._keys = keys

    def is_known(self, key: int, said: Statement, line: int, ref: int | None = None) -> bool:
        if super().is_known(key, said, line):
            return True
        stored = loads.seen(self._tx, key, self._after, most=1)
        return bool(stored) and not any(map(self._is_rival, claims.later_in_slot(self._tx, stored[-1], self._after)))

    def _is_rival(self, claim: Entry) -> bool:
        version = self._tx.next_by_ref(self._name, claim.seq)
        is_from_frame = version is not None and version.body["after"] < claim.seq
        return is_from_frame and not loads.is_undone(self._tx, claim.seq) and claim.key not in self._keys()

    def _read_base(self, copies: list[Entry]) -> None:
        self._base = next(reversed(copies), None)
        if self._base and "after" not in self._base.body:
            self._format_1 = _Format1Rows(self._tx, self._base, None)


class _Format1Rows:
    """Format 1 logged a version before its rows, and keyed them by their lines. So they are matched by what they say.

    An erased row says nothing any more. It is taken to be the unmatched row that stands in its place.
    """

    def __init__(self, tx: Transaction, version: Entry, changed: Source | None) -> None:
        same_load = takewhile(lambda e: e.recorded == version.recorded and e.op != "source", tx.entries(version.seq))
        self._rows = [entry for entry in same_load if entry.op in CLAIMS and "observation" not in entry.body]
        self._places = defaultdict[tuple[object, ...], deque[int]](deque)
        for place, row in enumerate(self._rows):
            ends = (names.spelling(row.body.get(end, "")) for end in ("subject", "object"))
            self._places[row.op, row.body["relation"], *ends].append(place)
        self._changed, self._next = changed, 0

    def has(self, said: Statement, line: int) -> bool:
        if places := self._places[said.op, said.relation, _spelled(said.subject), _spelled(said.object)]:
            self._next = places.popleft() + 1
            return True
        if self._next >= len(self._rows) or not self._rows[self._next].body.get("erased"):
            return False
        self._next += 1
        if self._changed:
            warning = (
                f"{self._changed.name} {self._changed.unit} {line} is left out, as an erased row stood in its place"
            )
            self._changed.warnings.append(f"{warning}; if it is another row, add it yourself")
        return True


def _spelled(mention: object) -> object:
    return "" if mention is None else getattr(mention, "name", getattr(mention, "value", mention))
