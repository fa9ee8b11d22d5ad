"""The shape of a JSON record: which field is its own id, whether it only refers to a thing, and which keys are data."""

import re
from enum import Enum, auto
from typing import Any

from graphmem.runs.tools import ids, verbs
from graphmem.runs.tools.calls import Call
from graphmem.values.lexical import singular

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
_DATA_KEY = re.compile(
    r"""[-+$€£]?\d[\d\W]*(?:[A-Z]{1,2}|T[\d:.+-]+Z?|[QWH]\d+)?  # a number, a date, a seat
      | [^@\s]+@[^@\s]+ | \w+://.* | [~.]*/.* | [\w./-]+\.(?:py|js|ts|json|txt|md|csv|ya?ml|com|org|net|io|test)
      | [A-Z]+-?\d+ | (?:Q[1-4]|[A-Z][a-z]{2,8})[ -]\d{4}""",
    re.VERBOSE,
)
_TECHNICAL = re.compile(r"(?i)(?:sha|md|crc|ipv|base|utf|iso|int|float|p|h|x|ec|s|co|pm)[-_]?\d{1,4}")
_MIN_KEYS_OF_A_TABLE = 20
# Singular words for a table, and plural ones for a record.
_COLLECTIONS = frozenset("stock inventory availability roster rota tally breakdown leaderboard attendance".split())
_GROUPS_OF_FIELDS = frozenset(
    """details settings options preferences prefs attributes attrs properties props fields params parameters args
    arguments dimensions measurements coordinates coords bounds specs specifications stats statistics metrics vitals
    totals timestamps links urls credentials permissions flags features terms demographics contents results analytics
    analysis diagnosis basis series""".split()
)
_USUAL_FIELDS = frozenset(
    """name first last title type kind description text value unit amount currency total subtotal tax net gross count
    min max average mean low high start end from to date time created updated current previous next available pending
    used remaining limit width height length depth weight size color city country street zip email phone url code
    message enabled default primary secondary""".split()
)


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


def is_filed_by_id(key: str, value: Any) -> bool:
    """Whether `value` is a record that is filed under its id."""
    if not isinstance(value, dict) or not ids.can_be_id(key):
        return False
    return repeats_key(key, value) or key.isdigit() or _is_id_like(key)


def repeats_key(key: str, record: dict[str, Any]) -> bool:
    return any(ids.can_be_id(value) and str(value) == key and ids.is_id_field(name) for name, value in record.items())


def _is_id_like(key: str) -> bool:
    """`last_24h`, `sha256` and `address_line_10` are names of fields."""
    if not ids.looks_like_id(key) or _TECHNICAL.fullmatch(key):
        return False
    is_field = re.fullmatch(r"(?:[a-z]|\w*field_?)\d+|[a-z][a-zA-Z_]*\d{1,3}(?:[a-zA-Z_]+\d{0,3})?", key)
    return len(re.findall(r"\d", key)) > 1 and not is_field


def is_data_key(key: str, value: Any) -> bool:
    """Whether a key is plainly a value, such as an id, a date or an address, and so no name for a relation."""
    is_data = len(key) > 100 or (_DATA_KEY.fullmatch(key) and not _TECHNICAL.fullmatch(key)) or _is_id_like(key)
    return bool(is_data) or (isinstance(value, dict) and repeats_key(key, value))


def is_table(container: str, record: dict[str, Any]) -> bool:
    """Whether all the keys of an object are data, to judge by them together."""
    keys, values, said = list(record), list(record.values()), ids.words(container)
    if not {"by", "per"}.isdisjoint(said[1:-1]) or said[:1] == ["by"]:
        return True
    if 2 * sum(map(is_data_key, keys, values)) > len(keys):
        return True
    shapes = {_shape(value) for value in values if value is not None}
    if len(shapes) != 1 or any(ids.is_id_field(key) or ids.is_status_field(key) for key in keys):
        return False
    is_plural = bool(said) and ids.singular_words(container)[-1] != said[-1]
    if all(re.fullmatch(r"[A-Z]{2,5}(?:[-/][A-Z]{2,5})?", key) for key in keys):  # currencies, airports, tickers
        return is_plural or shapes != {"text"}
    if all(key[:1].isupper() and not re.fullmatch(r"(?:[A-Z][a-z]+){2,}", key) for key in keys):  # proper names
        return shapes != {"text"} or all(str(value).isdigit() or ids.looks_like_id(str(value)) for value in values)
    if isinstance(next(iter(shapes)), frozenset):  # records of one shape, such as one for each user
        return is_plural
    is_like_fields = any(len(ids.words(key)) > 1 and " " not in key for key in keys)
    return len(keys) >= _MIN_KEYS_OF_A_TABLE and not is_like_fields


def is_table_of_words(container: str, record: dict[str, Any]) -> bool:
    """Whether plain words are data, as in `"balances": {"alice": 3}`: the name is of many, and the values are alike."""
    last = "".join(ids.words(container)[-1:])
    is_of_many = last in _COLLECTIONS or (singular(last) != last and not last.endswith("us"))
    if not is_of_many or last in _GROUPS_OF_FIELDS or len({_shape(v) for v in record.values() if v is not None}) != 1:
        return False
    if any(ids.is_id_field(key) or ids.is_status_field(key) for key in record):
        return False
    like_fields = (key.lower() in _USUAL_FIELDS or re.search(r"_|[a-z][A-Z]", key) is not None for key in record)
    return 2 * sum(like_fields) < len(record)


def _shape(value: Any) -> object:
    if isinstance(value, dict):
        return frozenset(value)
    return "text" if isinstance(value, str) else "list" if isinstance(value, list) else "number"
