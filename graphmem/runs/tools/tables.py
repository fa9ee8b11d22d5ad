"""Which keys of a JSON object are data, such as ids, dates and people, and so no names for relations."""

import re
from typing import Any

from graphmem.runs.tools import ids
from graphmem.values.lexical import singular

_DATA_KEY = re.compile(
    r"""[-+$€£]?\d[\d\W]*(?:[A-Z]{1,2}|T[\d:.+-]+Z?|[QWH]\d+)?  # a number, a date, a seat
      | [^@\s]+@[^@\s]+ | \w+://.* | [~.]*/.* | [\w./-]+\.(?:py|js|ts|json|txt|md|csv|ya?ml|com|org|net|io|test)
      | [A-Z]+-?\d+ | (?:Q[1-4]|[A-Z][a-z]{2,8})[ -]\d{4} | (?i:(?:mon|tues|wednes|thurs|fri|satur|sun)day)""",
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
    message enabled default primary secondary lat lng lon long latitude longitude left right top bottom year month day
    hour minute second hours minutes seconds days input output read write prompt completion origin destination source
    target before after old new home away work billing shipping open close free idle user system median sum
    page offset pages upper lower soft hard daily weekly monthly yearly annual major minor patch systolic diastolic
    sender recipient number success failure""".split()
)
# What one value may be. As a key each names a field; as the name of an object, it leaves the keys to say whose.
_ATTRIBUTES = frozenset(
    """access age allocation allowance altitude answer assignee assignment balance bid budget calorie capacity charge
    choice cost count credit deadline debt demand discount distance dose duration email fare fee grade headcount
    humidity latency level limit load mark memory owner pay payout percentage permission phone point population presence
    pressure price priority progress quantity quota rank rate rating reply revenue role rsvp salary score seat share
    shift speed spend split status supply temp temperature usage version volume vote wage weight workload""".split()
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
    """Whether plain words are data, as in `"quota": {"alice": 3}`: the values are alike, and no key is a field."""
    last, values = "".join(ids.words(container)[-1:]), [value for value in record.values() if value is not None]
    if last in _GROUPS_OF_FIELDS or len(shapes := set(map(_shape, values))) != 1:
        return False
    if any(ids.is_id_field(key) or ids.is_status_field(key) for key in record):
        return False
    like_fields = sum(map(_is_like_a_field, record))
    if last in _COLLECTIONS or (singular(last) != last and not last.endswith("us")):
        return 2 * like_fields < len(record)
    if last in _ATTRIBUTES:  # it says what each value is, so the keys say whose
        return 3 * like_fields < len(record)
    # The fields of a record are most often texts and flags, of several sorts.
    are_alike = shapes != {"text"} and not any(isinstance(value, bool) for value in values)
    are_alike = are_alike or all(isinstance(value, str) and _is_one_of_a_sort(value) for value in values)
    return are_alike and len(record) > 1 and not like_fields


def _is_like_a_field(key: str) -> bool:
    word = key.lower()
    is_known = word in _USUAL_FIELDS or word in _ATTRIBUTES or singular(word) in _ATTRIBUTES
    return is_known or len(key) == 1 or re.search(r"_|[a-z][A-Z]|^[a-z]{3,}ed$", key) is not None


def _is_one_of_a_sort(text: str) -> bool:
    """An id, a date or an address."""
    return len(text) <= 100 and bool(_DATA_KEY.fullmatch(text) or _is_id_like(text))


def _shape(value: Any) -> object:
    if isinstance(value, dict):
        return frozenset(value)
    return "text" if isinstance(value, str) else "list" if isinstance(value, list) else "number"
