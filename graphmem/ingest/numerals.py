"""A text file has no numbers, so `102` is a name there. This warns where such names were probably not meant."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from graphmem.ingest import cells
from graphmem.ingest.report import first_few
from graphmem.ledger import entities
from graphmem.ledger.log import Snapshot
from graphmem.values import names
from graphmem.values.errors import quoted
from graphmem.values.statement import Statement, Statements

_SAMPLE = 100  # rows of each relation
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,19}(?:\.0)?")


class _Ends(NamedTuple):
    subject: object
    object: object


class Numerals:
    """The first rows of each relation of one table."""

    def __init__(self, table_name: str) -> None:
        self._table_name = table_name
        self._samples = defaultdict[str, list[_Ends]](list)
        self.may_hide_numbers = False  # whether nothing in the table could say that an object is a number

    def note(self, said: Statement) -> None:
        self._note(said.relation, said.subject, said.object)

    def note_columns(self, said: Statements) -> None:
        if any(len(self._samples[relation]) < _SAMPLE for relation in set(said.relation)):
            for row in zip(said.relation, said.subject, said.object, strict=True):
                self._note(*row)

    def _note(self, relation: str, subject: object, object: object) -> None:
        if len(sample := self._samples[relation]) < _SAMPLE:
            sample.append(_Ends(subject, object))

    def warnings(self, snap: Snapshot) -> Iterator[str]:
        """When the whole load is stored."""
        ends = chain.from_iterable(chain.from_iterable(self._samples.values()))
        if twins := next(_twins(snap, set(map(names.loosely, ends))), None):
            yield (
                f"{self._table_name}: {' and '.join(map(quoted, twins))} are two things, as a name is read as it is "
                'written. If they are one id, retract the load that has ".0", and save its ids as whole numbers or text'
            )
        elif self.may_hide_numbers:
            objects = {relation: {row.object for row in rows} for relation, rows in self._samples.items()}
            if numeric := sorted(relation for relation in objects if _are_numbers(snap, objects[relation])):
                yield (
                    f"{self._table_name}: the objects of {first_few([*map(quoted, numeric)])} are stored as text, so "
                    'they do not add up. For numbers, retract this load, and say "number" in a column object_type'
                )


def _twins(snap: Snapshot, spellings: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Such as 102 and 102.0, where both name things and one is a subject. Pandas saves ids so if any is missing."""
    wholes = sorted({name.removesuffix(".0") for name in spellings if _WHOLE_NUMBER.fullmatch(name)})
    for pair in ((whole, f"{whole}.0") for whole in wholes):
        ids = [names.name_id(name) for name in pair]
        are_two = len(entities.existing(snap, ids)) == 2 and len({entities.canonical(snap, id) for id in ids}) == 2
        if are_two and any(entities.is_subject(snap, id) for id in ids):
            yield pair


def _are_numbers(snap: Snapshot, objects: set[object]) -> bool:
    """Rather than codes, which have leading zeros, or ids, which are mostly subjects too."""
    texts = [str(object) for object in objects if object is not None and not cells.is_gap(object)]
    if len(texts) < 2 or not all(cells.number(text) is not None and cells.is_like_a_number(text) for text in texts):
        return False
    ids = entities.existing(snap, map(names.name_id, texts))
    return bool(ids) and 2 * sum(entities.is_subject(snap, id) for id in ids) < len(ids)
