"""How a subject or object is written, and the id that follows from it.

The log holds each as a *term*: a plain string, a number, a boolean, or one of

    {"name": text, "exact": true, "key": text, "scope": run, "type": text}     all but `name` optional
    {"value": text}                                                            literal text
    {"opaque": token}                                                          what erasure leaves

An entity's id is a hash of its term, so replay needs no look-up. That makes `fold`, `is_identifier`
and `entity_id` part of the stored format: a change to them needs a migration.
"""

import math
import re
import struct
import unicodedata
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b
from numbers import Integral, Real
from typing import Any

from graphmem.values import limits
from graphmem.values.errors import InputError, quoted

Scalar = str | int | float | bool
Term = Scalar | dict[str, Any]

_IDENTIFIER = re.compile(r"(?=\S+$).*(?:[\d/\\_#@:=]|\.[^\W\d]\w*$)|(?:~|\.\.?)?/\S|[A-Za-z]:\\|\w+://")
_WORDS = re.compile(r"[\w\s-]+")
_CAMEL = re.compile(r"[a-z][a-z\d]*(?:[A-Z][a-z\d]*)+")
# Each begins with its plain form. The fold makes one of no-break and ordinary spaces, and of the two Unicode hyphens.
MARKS = ("'’‘ʼ`´′", '"”“„', "-–\u2010—−\u2012")
PLAIN_MARKS = str.maketrans({mark: family[0] for family in MARKS for mark in family} | {"\u2011": "-"})
INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


@dataclass(frozen=True, slots=True)
class Name:
    """A thing, where a plain string is not enough.

    Attributes:
        name: What it is called.
        type: What kind of thing it is. It keeps the planet Mercury apart from the element.
        key: An id of your own, which keeps two things of one name and type apart.
        exact: Whether case and spacing count when names are compared.

    Example:
        >>> _ = mem.add(Name("Ann Lee", key="e17"), "works_at", "Acme")
        >>> _ = mem.add(Name("Ann Lee", key="e52"), "works_at", "Helios")
        >>> mem.facts(Name("Ann Lee", key="e17"))[0].object
        'Acme'
    """

    name: str
    _: KW_ONLY
    type: str | None = None
    key: str | None = None
    exact: bool = False


@dataclass(frozen=True, slots=True)
class Value:
    """A literal, matched exactly: `Value("Off")` is neither `Value("off")` nor the thing named Off.

    Attributes:
        value: The text. A number or a boolean is a literal even without `Value`.

    Example:
        >>> _ = mem.add("heater", "mode", Value("Off"))
        >>> mem.entity("heater").properties
        {'mode': 'Off'}
    """

    value: Scalar


class Kind(IntEnum):
    THING = 0
    TEXT = 1
    NUMBER = 2
    BOOLEAN = 3
    OPAQUE = 4


def fold(name: str) -> str:
    """The form in which names are compared."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
        name = name.translate(INVISIBLE)
    return " ".join(name.lower().split())


def is_identifier(name: str) -> bool:
    """Whether this looks like a path, an address or an id, in which case matters."""
    return _IDENTIFIER.match(name) is not None


def digest(text: str) -> int:
    """A positive 63-bit hash: SQLite's cheapest key."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1 or 1


def digests(texts: Iterable[str]) -> list[int]:
    """`digest` for each."""
    hashes = [blake2b(text.encode(), digest_size=8).digest() for text in texts]
    return [number >> 1 or 1 for number in struct.unpack(f">{len(hashes)}Q", b"".join(hashes))]


@lru_cache(maxsize=65_536)
def name_id(name: str) -> int:
    """The id of a plain string. Things that share the name but differ in key or scope are its namesakes."""
    return digest("=" + name if is_identifier(name) else "~" + fold(name))


def entity_id(term: Term) -> int:
    if isinstance(term, str):
        return name_id(term)
    if isinstance(term, bool):
        return digest(f"b{term}")
    if not isinstance(term, dict):
        return digest(f"n{int(term) if term == int(term) else term}")
    if "name" not in term:
        return digest("v" + term["value"] if "value" in term else "o" + term["opaque"])
    base = digest("=" + term["name"]) if term.get("exact") else name_id(term["name"])
    if "key" in term or "scope" in term:
        return digest(f"k{base}:{term.get('scope', '')}:{term.get('key', '')}")
    return base


def spelling(term: Term) -> Scalar:
    """What the term reads back as."""
    if isinstance(term, dict):
        found: Scalar = term["name"] if "name" in term else term.get("value", "")
        return found
    return term


def kind(term: Term) -> Kind:
    if isinstance(term, dict):
        return Kind.THING if "name" in term else Kind.TEXT if "value" in term else Kind.OPAQUE
    return Kind.THING if isinstance(term, str) else Kind.BOOLEAN if isinstance(term, bool) else Kind.NUMBER


def loosely(mention: object) -> str:
    """A subject or object as a table gave it, whatever its case, quotes and dashes."""
    spelled: Any = "" if mention is None else getattr(mention, "name", getattr(mention, "value", mention))
    return fold(as_text(spelled)).translate(PLAIN_MARKS)


def as_text(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_number(value: Decimal) -> int | float:
    """A float, unless that would round a whole number: a long id must keep its last digits."""
    is_whole = value.is_finite() and value == value.to_integral_value()
    return int(value) if is_whole and value != Decimal(repr(float(value))) else float(value)


def to_term(given: object, what: str) -> Term:
    """Check a subject or object, and put it in the log's form."""
    if isinstance(given, str):
        if name := limits.checked(given, what).strip():
            return name
        raise InputError(f"{what} is empty")
    if isinstance(given, Name):
        term: dict[str, Any] = {"name": to_term(limits.checked(given.name, what), what)}
        if given.exact and not is_identifier(term["name"]):
            term["exact"] = True
        if given.key != given.key:
            raise InputError(f"the key of {quoted(given.name)} is NaN; give a key, or None")
        if given.key is not None:
            term["key"] = limits.checked(str(given.key), "key")
        if given.type is not None:
            term["type"] = type_name(given.type)
        return term if len(term) > 1 else str(term["name"])
    if isinstance(given, Value):
        value = given.value
        return {"value": limits.checked(value, what)} if isinstance(value, str) else to_term(value, what)
    if isinstance(given, bool) or type(given).__name__ in ("bool", "bool_"):  # NumPy's is no subclass
        return bool(given)
    if isinstance(given, Integral) and -(2**63) <= int(given) < 2**63:
        return int(given)
    if isinstance(given, Real) and not isinstance(given, Integral) and math.isfinite(given):
        return float(given)
    raise InputError(f"{what} must be text, a finite 64-bit number or a boolean, not {quoted(given)}")


def is_term(term: Any) -> bool:
    """Whether something from outside is in the log's form."""
    if not isinstance(term, dict):
        return to_term(term, "it") is not None
    own = term.keys() - ({"exact", "key", "scope", "type"} if "name" in term else set())
    is_text = all(isinstance(part, str) or name == "exact" for name, part in term.items())
    return is_text and own in ({"name"}, {"value"}, {"opaque"})


def type_name(given: object) -> str:
    name = fold(limits.checked(given, "type"))
    if name in ("", "value"):
        raise InputError(f"{name!r} cannot be the type of a thing; write a literal as Value(...)")
    return name


def relation_name(given: object) -> str:
    """`Lives In` and `LIVES-IN` are `lives_in`. camelCase, and anything with punctuation, stay as written."""
    return _relation_name(limits.checked(given, "relation"))


@lru_cache(maxsize=4096)
def _relation_name(given: str) -> str:
    name = unicodedata.normalize("NFC", given).strip()
    if not name:
        raise InputError("relation is empty")
    if _CAMEL.fullmatch(name) or not _WORDS.fullmatch(name):
        return name
    return re.sub(r"[\s-]+", "_", fold(name))
