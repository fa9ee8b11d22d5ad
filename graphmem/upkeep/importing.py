"""Reads an exported log into a namespace that is empty, or that has its start."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from graphlib import CycleError
from pathlib import Path
from typing import Any

from graphmem.ingest import jsonstream
from graphmem.ingest.text import TextFile
from graphmem.ledger import bodies, checks, entities
from graphmem.ledger.database import FORMAT
from graphmem.ledger.lanes import dependency_order
from graphmem.ledger.log import Entry, is_entry_id, read_definitions, read_head, seq_of
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.values import limits, names, times
from graphmem.values.errors import InputError, StoreError, quoted


def import_(ledger: Ledger, path: Path) -> int:
    if ledger.in_transaction:
        raise InputError("an import keeps its own recorded times, so it cannot be part of a batch")
    try:
        lines = jsonstream.items(TextFile(path))
        header = next(lines, None)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if header is None or not isinstance(header.value, dict) or header.value.get("graphmem") != "export":
        raise InputError(f"{path} is not a graphmem export; for facts and runs, use ingest")
    if header.value.get("format") not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {quoted(header.value.get('format'))}, and this reads up to {FORMAT}; upgrade graphmem"
        )
    imports: list[_Import] = []
    read, ended = 0, False
    with _transactions(ledger) as begin:
        for item in lines:
            line = item.value
            try:
                if item.problem or not isinstance(line, dict) or ended:
                    raise InputError(item.problem or "this is not part of the export")
                if "entry" in line:
                    imports[-1].take(_from_line(line))
                    read += 1
                elif "namespace" in line:
                    if imports:
                        imports[-1].finish()
                    name = line["namespace"] if header.value.get("all_namespaces") else ledger.namespace
                    imports.append(_Import(begin(limits.checked(name, "namespace")), name))
                elif not (ended := line.get("entries") == read):
                    raise InputError(f"the export should have {quoted(line.get('entries'))} entries, not {read}")
            except (InputError, StoreError) as error:
                if ledger.database.follows and isinstance(error, StoreError):
                    raise
                raise InputError(f"{path} line {item.line}: {error}") from None
            except (KeyError, IndexError, TypeError, ValueError) as error:
                raise InputError(f"{path} line {item.line}: malformed entry ({error!r})") from None
        if not ended or not imports:
            raise InputError(f"{path} is cut short: its closing line is missing")
        imports[-1].finish()
    for erased in (each for each in imports if each.erases):
        with closing(ledger.sibling(erased.name)) as other:
            ledger.scrub(other)
    with ledger.read():  # it warns if the export came from a clock that was ahead
        return sum(each.added for each in imports)


def _from_line(line: dict[str, Any]) -> Entry:
    body = dict(line)
    id, op, recorded = (body.pop("entry"), body.pop("op"), times.instant(body.pop("recorded_at"), "recorded_at"))
    key, ref = (int(body.pop(name), 16) % 2**63 if name in body else None for name in ("key", "ref"))
    body |= {name: times.instant(body[name], name) for name in bodies.TIME_FIELDS if name in body}
    if recorded is None or not is_entry_id(id) or (entry := Entry(seq_of(id), recorded, op, body, key, ref)).id != id:
        raise InputError(f"the id {quoted(id)} does not go with its operation and recorded time")
    return entry


@contextmanager
def _transactions(ledger: Ledger) -> Iterator[Callable[[str], Transaction]]:
    """Begins each namespace in turn. In a folder they commit together, and in a shared log one by one."""
    with ExitStack() as stack:

        def shared(name: str) -> Transaction:
            stack.close()
            return stack.enter_context(stack.enter_context(closing(ledger.sibling(name))).write(begin_log=False))

        def local(name: str) -> Transaction:
            head = read_head(db, name)
            return Transaction(db, head, read_definitions(db, head.ns), name)

        if not ledger.database.follows:
            db = stack.enter_context(ledger.database.transaction())
        yield shared if ledger.database.follows else local


class _Import:
    """One namespace. Entries that it has already must be the same ones; the rest are appended."""

    def __init__(self, tx: Transaction, name: str) -> None:
        self.tx, self.name, self._had = tx, name, tx.head.seq
        self._differing: dict[int, Entry] = {}  # erased here or there since the two copies parted
        self._last = self.added = 0
        self.erases = False

    def take(self, entry: Entry) -> None:
        tx, self._last = self.tx, self._last + 1
        if entry.seq != self._last:
            raise InputError(f"entry {self._last} is missing")
        tx.spill_log()
        checks.check(tx, entry)
        if entry.seq <= self._had:
            own = tx.entry(entry.seq)
            if own[:3] != entry[:3] or (entry.seq == 1 and own != entry):
                raise self._parted()
            if own != entry:
                self._differing[entry.seq] = entry
            return
        if entry.op == "merge":
            tx.flush()
            merged, into = (names.entity_id(entry.body[end]) for end in ("entity", "into"))
            if entities.merged(tx, merged) or entities.canonical(tx, into) == merged:
                raise InputError("these two names are merged already")
        tx.adopt(entry)
        self.added += 1
        if entry.op == "define":
            try:
                dependency_order(tx.definitions)
            except CycleError:
                raise InputError("the dependencies form a cycle") from None
        if entry.op == "erase":
            if rewritten := self._differing.keys() & entry.body["rewrote"]:
                tx.rewrite(self._differing[seq] for seq in rewritten)
                self.erases = True

    def finish(self) -> None:
        erasures = self.tx.entries(ops=("erase",)) if self._differing else ()
        if self._differing.keys() - {seq for erasure in erasures for seq in erasure.body["rewrote"]}:
            raise self._parted()
        if self.erases:
            self.tx.refold()
        self.tx.finish()

    def _parted(self) -> InputError:
        return InputError(f"namespace {self.name!r} has a history of its own; import into an empty one")
