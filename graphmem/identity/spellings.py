"""Names that differ only in typography: in straight or curly quotes, or in a hyphen or a dash.

Ids are hashes of folded names, and the fold keeps these apart. So a name that is new to the namespace is tried in its
other spellings, and takes the one that is there. Where several are there, each stays itself. Identifiers match exactly.
"""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

from graphmem.ledger import entities
from graphmem.ledger.log import Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.values import names

_FAMILIES = {family[0]: family for family in names.MARKS}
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
    found = {name: name for name in written}
    own = {name: names.name_id(name) for name in filter(_MARK.search, found)}
    if not own:
        return found
    tx.fold.spill_entities()
    held = entities.existing(tx, own.values())
    twins = {name: _twins(name) for name, id in own.items() if id not in held}
    held |= entities.existing(tx, (id for others in twins.values() for id in others))
    for name, others in twins.items():
        if own[name] not in held:
            id = next((id for id in others if id in held), own[name])
            found[name] = others.get(id, name)
            held.add(id)
    return found


def _is_stored(snap: Snapshot, id: int) -> bool:
    return entities.exists(snap, id) or bool(entities.namesakes(snap, id))


def _is_written(tx: Transaction, id: int) -> bool:
    if not tx.head.has_namesakes:
        return tx.fold.has_entity(id)
    tx.fold.spill_entities()
    return _is_stored(tx, id)


def _known(name: str, exists: Callable[[int], bool]) -> str:
    if not _MARK.search(name) or exists(names.name_id(name)):
        return name
    return next((other for id, other in _twins(name).items() if exists(id)), name)


def _twins(name: str) -> dict[int, str]:
    """By id: with each family of marks written in one way throughout, and then with the common marks in any mixture."""
    if len(name) > _MAX_LENGTH or names.is_identifier(name):
        return {}
    parts = _PLAIN_MARK.split(plain := name.translate(names.PLAIN_MARKS))
    if len(parts) == 3:
        found = [parts[0] + mark + parts[2] for mark in _FAMILIES[parts[1]]]
    else:
        used = [mark for mark in _FAMILIES if mark in plain]
        found = [
            plain.translate(dict(zip(map(ord, used), marks, strict=True)))
            for marks in product(*map(_FAMILIES.__getitem__, used))
        ]
        choices = [tuple(_COMMON.get(part, [part])) for part in parts]
        if math.prod(map(len, choices)) <= _MAX_MIXTURES:
            found += map("".join, product(*choices))
    return {names.name_id(other): other for other in found if other != name}
