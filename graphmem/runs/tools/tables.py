"""Which keys of a JSON object are data, such as ids, dates and people, and so no names for relations."""

import re
from typing import Any

from graphmem.runs.tools import ids
from graphmem.values.lexical import singular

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


def is_filed_by_id(key: str, value: Any) -> bool:
    """Whether `value` is a record that is filed under its id."""
    if not isinstance(value, dict) or not ids.can_be_id(key):
        return False
    return _repeats_key(key, value) or key.isdigit() or _is_id_like(key)


def _repeats_key(key: str, record: dict[str, Any]) -> bool:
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
    return bool(is_data) or (isinstance(value, dict) and _repeats_key(key, value))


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
