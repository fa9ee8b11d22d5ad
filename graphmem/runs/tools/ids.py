"""What the name of a field says of its value: whether it is an id, and of what kind of thing."""

import re
from functools import lru_cache
from typing import Any

from graphmem.values.lexical import singular

ID_WORDS = frozenset({"id", "uuid", "guid"})
# These make an id only with support, such as a tool that is named for the same kind.
WEAK_ID_WORDS = frozenset("number no key code ref reference sku slug name sid arn iban pnr locator".split())
PEOPLE = frozenset("assignee requester owner author reporter creator submitter sender recipient".split())
# Those for whom things are done. A record that names one is seldom about them.
PARTIES = PEOPLE | frozenset(
    """user customer client member guest agent employee buyer seller merchant vendor patient receiver payee payer
    org organization organisation tenant workspace team company""".split()
)
# Ids of the call itself, which name nothing in the world.
_PLUMBING = frozenset({("request",), ("trace",), ("span",), ("correlation",), ("tool", "call"), ("tool", "use")})
_LOOKS_LIKE_ID = re.compile(r"(?=.*\d)[A-Za-z#][\w#-]{3,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def words(name: str) -> list[str]:
    return list(_words(name) if len(name) < 100 else _words.__wrapped__(name))


@lru_cache(maxsize=4096)
def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name).lower())


def singular_words(name: str) -> list[str]:
    return [singular(word) for word in words(name)]


def is_id_field(name: str) -> bool:
    parts = words(name)
    return bool(parts) and singular(parts[-1]) in ID_WORDS


def is_weak_id_field(name: str) -> bool:
    parts = words(name)
    return bool(parts) and parts[-1] in WEAK_ID_WORDS


def is_status_field(name: str) -> bool:
    """`address_state` is a place."""
    parts = words(name)
    return "status" in parts or parts in (["state"], ["phase"], ["stage"], ["health"], ["attributes", "state"])


def kind_of(field: str) -> list[str]:
    """`order` for `order_id`."""
    return singular_words(field)[:-1]


def is_plumbing(field: str) -> bool:
    return tuple(kind_of(field)) in _PLUMBING


def can_be_id(value: Any) -> bool:
    return type(value) is int or (isinstance(value, str) and 0 < len(value.strip()) <= 500)


def looks_like_id(text: str) -> bool:
    return _LOOKS_LIKE_ID.fullmatch(text[:200]) is not None


def is_serial(id: str) -> bool:
    """A short number, which each table of a database hands out anew."""
    return id.isdigit() and len(id) < 8
