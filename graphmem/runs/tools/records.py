"""The shape of a JSON record: which field is its own id, and whether it only refers to a thing."""

import re
from enum import Enum, auto
from typing import Any

from graphmem.runs.tools import ids, verbs
from graphmem.runs.tools.calls import Call

# Names under which an answer holds its records, whatever they are.
GENERAL_CONTAINERS = frozenset({"result", "data", "item", "record", "value", "row"})
# What a call leaves behind, beside the thing that it acted on.
_TRACES = frozenset("transaction receipt confirmation job task operation event run execution".split())
# What records commonly point to.
_SETTINGS = frozenset(
    "account project product plan store warehouse location category method parent group channel region".split()
)
# These say how a thing is held, and never what it is.
_HOLDING = frozenset("quantity qty role seat share position rank allocation".split())
_AMOUNTS = frozenset("amount currency type date at time".split())

MAX_DEPTH = 12  # of the objects and lists in a result that are read

Record = dict[str, Any]


class Place(Enum):
    ALONE = auto()  # the answer itself
    ROW = auto()  # in a list that no entity holds
    HELD = auto()  # inside an entity


def own_id(call: Call, record: dict[str, Any], container: str, place: Place, key: str | None = None) -> str | None:
    """The field that identifies this record itself, and not something that it refers to. A tie gives None."""
    may_be_made = call.changes and place != Place.HELD and not _reports_on_target(call, record)
    ranks = {
        name: rank
        for name, value in record.items()
        if ids.can_be_id(value)
        and (ids.is_id_field(name) or ids.is_weak_id_field(name))
        and (rank := _rank(call, record, name, container, place, key, may_be_made))
    }
    best = max(ranks.values(), default=None)
    chosen = sorted(name for name, rank in ranks.items() if rank == best)
    return chosen[0] if len({str(record[name]) for name in chosen}) == 1 else None


def _rank(
    call: Call, record: dict[str, Any], name: str, container: str, place: Place, key: str | None, may_be_made: bool
) -> tuple[int, ...] | None:
    value, kind, is_strong = str(record[name]).strip(), ids.kind_of(name), ids.is_id_field(name)
    about = set(ids.singular_words(container))
    is_given = value in call.given
    is_asked = is_given and place == Place.ALONE and about <= GENERAL_CONTAINERS
    is_named = place != Place.HELD and call.is_named_for(kind)
    is_contained = bool(kind) and set(kind) <= about
    if not is_strong:
        is_label = ids.words(name)[-1] == "name"
        if " " in value or not (is_asked or ((is_named or is_contained) and not is_label)):
            return None
    if is_strong and not kind:
        return 9, name == "id", ids.words(name) == ["id"]
    if value == key:
        return 8, is_strong
    if is_contained:
        return 7, is_strong, len(kind)
    if place == Place.HELD or (ids.is_plumbing(name) and not is_named):
        return None
    is_party = not ids.PARTIES.isdisjoint(kind)
    is_made = may_be_made and not is_given and (is_named or not is_party)
    if is_made and ((call.makes and is_named) or verbs.echoes(call.verb, " ".join(kind))):
        return 6, is_strong, len(kind)
    if is_named:  # `get_order_payment` gives a payment, and `update_order_payment` an order
        return 5, is_strong, call.changes and is_given, call.nouns.index(kind[-1]), len(kind), is_given
    if is_made and is_strong and (not _TRACES.isdisjoint(kind) or (call.makes and _SETTINGS.isdisjoint(kind))):
        return 4, _TRACES.isdisjoint(kind) == call.makes
    if is_asked:
        return 3, value in call.target_ids, is_strong
    if is_given or (call.changes and call.targets and not call.makes):
        return None
    return 1, not is_party, _SETTINGS.isdisjoint(kind)


def _reports_on_target(call: Call, record: dict[str, Any]) -> bool:
    """After `ship(order_id)`, "shipped" is said of the order, whatever other ids come with it."""
    statuses = (value for name, value in record.items() if ids.is_status_field(name) and isinstance(value, str))
    is_shown = any(ids.can_be_id(value) and str(value) in call.given for value in record.values())
    return not call.makes and is_shown and any(verbs.echoes(call.verb, status) for status in statuses)


def only_refers(record: dict[str, Any], own: str, container: str) -> bool:
    """Whether the fields beside an id say how that thing is used here, such as the amount that a card paid."""
    others = {name: value for name, value in record.items() if name != own}
    if not (kind := ids.kind_of(own)):  # a bare `id` is the record's own, unless it is plainly another thing's
        is_other = says_how_held(others) and _is_of_another_kind(ids.singular_words(container), record[own])
        return is_other or others.keys() == {"value"} or not {"quantity", "qty"}.isdisjoint(others)
    if not ids.is_id_field(own) and not {"date", "day"}.isdisjoint(others):  # a flight's number recurs every day
        return True
    return bool(others) and (says_how_held(others) or _is_of_another_kind(kind, record[own]))


def says_how_held(fields: dict[str, Any]) -> bool:
    last_words = {word for name in fields if not ids.is_id_field(name) for word in ids.singular_words(name)[-1:]}
    return bool(last_words & _HOLDING) or ("amount" in last_words and last_words <= _AMOUNTS)


def _is_of_another_kind(kind: list[str], id: Any) -> bool:
    """The id `gift_card_77` names no payment. `pay_77`, `pymt_77` and `P-77` may all do."""
    spelled = re.match(r"([a-z]{4,})[_-][a-zA-Z_]*\d", str(id)[:100])
    if not kind or not spelled or any(word in str(id) for word in kind):
        return False
    letters = iter("".join(kind))
    return not all(letter in letters for letter in spelled[1])


def repeated(rows: list[Any], owns: list[str | None]) -> set[str]:
    """The ids that several rows have, with different fields beside them. Such rows are not the thing itself."""
    first: dict[str, Record] = {}
    named = [(str(row[own]), row) for row, own in zip(rows, owns, strict=True) if own is not None]
    return {id for id, row in named if first.setdefault(id, row) != row}
