"""Names that differ only in typography: in straight or curly quotes, or in a hyphen or a dash.

Ids are hashes of folded names, and the fold keeps these apart. So a name that is new to the namespace is tried in its
other spellings, and takes the one that is there. Where several are there, each stays itself. Identifiers match exactly.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product

from graphmem.ledger import entities
from graphmem.ledger.log import Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.values import names

_COMMON = {"'": "'’‘", '"': '"”“', "-": "-–"}
_MARK = re.compile(f"[{re.escape(''.join(names.MARKS))}\u2011]")
_PLAIN_MARK = re.compile("""(['"-])""")
_MAX_LENGTH = 200  # of a name; anything longer is a text
_MAX_MIXTURES = 250


def to_read(snap: Snapshot, name: str) -> str:
    return _known(name, partial(_is_stored, snap))


def to_write(tx: Transaction, name: str, beside: str | None) -> str:
    if not _MARK.search(name):
        return name
    return _known(name, lambda id: _is_written(tx, id) or (beside is not None and id == names.name_id(beside)))


def of_many(tx: Transaction, written: Iterable[str]) -> dict[str, str]:
    """What `to_write` would give, if each name were stored before the next is asked about."""
    found, new = {name: name for name in written}, set[int]()
    for name in filter(_MARK.search, list(found)):
        found[name] = _known(name, lambda id: id in new or _is_written(tx, id))
        new.add(names.name_id(found[name]))
    return found


def _is_stored(snap: Snapshot, id: int) -> bool:
    return entities.exists(snap, id) or bool(entities.namesakes(snap, id))


def _is_written(tx: Transaction, id: int) -> bool:
    if not tx.head.has_namesakes:
        return tx.fold.has_entity(id)
    tx.fold.spill_entities()
    return _is_stored(tx, id)


def _known(name: str, exists: Callable[[int], bool]) -> str:
    if len(name) > _MAX_LENGTH or not _MARK.search(name) or names.is_identifier(name) or exists(names.name_id(name)):
        return name
    return next((other for other in dict.fromkeys(_twins(name)) if exists(names.name_id(other))), name)


def _twins(name: str) -> Iterator[str]:
    """With each family of marks written in one way throughout; and then with the common marks in any mixture."""
    plain = name.translate(names.PLAIN_MARKS)
    used = [family for family in names.MARKS if family[0] in plain]
    for marks in product(*used):
        yield plain.translate({ord(family[0]): mark for family, mark in zip(used, marks, strict=True)})
    parts = [tuple(_COMMON.get(part, [part])) for part in _PLAIN_MARK.split(plain)]
    if math.prod(map(len, parts)) <= _MAX_MIXTURES:
        yield from map("".join, product(*parts))
