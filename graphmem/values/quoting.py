"""How a query writes a name or a value. Whatever it holds, the result is one line, and its quotes close at its end."""

import re
from collections.abc import Collection

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_RESERVED = re.compile(
    """acyclic|all|and|any|asc|ascending|case|cast|column|create|dbtype|default|desc|descending|distinct|else|end|ends
    |exists|false|from|glob|group|headers|hint|in|install|is|join|macro|multi_join|none|not|null|on|only|optional|or
    |order|primary|profile|shortest|single|starts|table|then|trail|true|union|unwind|when|where|with|wshortest|xor""",
    re.VERBOSE | re.IGNORECASE,
)


def text(value: str) -> str:
    return f"'{''.join(map(_escaped, value))}'"


def type_label(type: str) -> str:
    return f":{_name(type)}" if type.isprintable() else f":Entity {{type: {text(type)}}}"


def relation_label(relation: str) -> str:
    return f":{_name(relation)}" if relation.isprintable() else f":FACT {{relation: {text(relation)}}}"


def property_of(variable: str, name: str, own: Collection[str], kind: str | None = None) -> str:
    """`own` are the columns that hide a property of their name. `kind` chooses where it has had several."""
    if kind is None and name.isprintable() and name.lower() not in own:
        return f"{variable}.{_name(name)}"
    return f"property({variable}, {text(name)}{f', {text(kind)}' if kind else ''})"


def _name(name: str) -> str:
    return name if _PLAIN.fullmatch(name) and not _RESERVED.fullmatch(name) else f"`{name.replace('`', '``')}`"


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\u{code:04x}" if (code := ord(character)) < 0x10000 else f"\\U{code:08x}"
