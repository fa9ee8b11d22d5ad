"""The fields of a JSON object, by names in which case and punctuation do not count: `toolCallId` is `tool_call_id`."""

import re
from collections.abc import Container
from functools import cached_property, lru_cache
from typing import Any

from graphmem.runs.model import as_text, objects, parsed

KINDS = ("partkind", "type", "blocktype", "messagetype", "eventtype", "kind", "event")
CALL_IDS = ("toolcallid", "tooluseid", "callid", "sourcecallid", "toolid", "functioncallid")
EXIT_CODES = ("exitcode", "returncode")


@lru_cache(maxsize=4096)
def _squeezed(word: str) -> str:
    return re.sub(r"[\W_]", "", word.lower())


def word(value: Any) -> str:
    """A key, or a short label such as a role or a status. Anything else is no word."""
    return _squeezed(value) if isinstance(value, str) and len(value) < 80 else ""


class Fields(dict[str, Any]):
    """A field that is null is not there."""

    @classmethod
    def of(cls, value: Any) -> "Fields":
        items = value.items() if isinstance(value, dict) else ()
        return cls({word(key): item for key, item in items if item is not None})

    @cached_property
    def kind(self) -> str:
        return word(self.label(*KINDS))

    def first(self, *names: str) -> Any:
        for name in names:
            if name in self:
                return self[name]
        return None

    def label(self, *names: str) -> str | None:
        """The first that is a text or a whole number, and not empty."""
        for name in names:
            if name in self and type(value := self[name]) in (str, int) and value != "":
                return str(value)
        return None

    def name(self, *names: str) -> str | None:
        """The first that is a text, and not empty. A count of tokens under `tool` names no tool."""
        return next((self[name] for name in names if isinstance(self.get(name), str) and self[name]), None)

    def inner(self, *names: str) -> "Fields":
        for name in names:
            if name in self and isinstance(self[name], dict):
                return Fields.of(self[name])
        return Fields()

    def number(self, *names: str) -> float | None:
        """The first that can be a count or an amount."""
        values = (self[name] for name in names if type(self.get(name)) in (int, float))
        return next((value for value in values if 0 <= value < 2**48), None)

    def text(self, *names: str) -> str:
        return as_text(self.first(*names))


def top_objects(document: Any) -> list[dict[str, Any]]:
    """The document if it is an object, or else those in its list."""
    return [document] if isinstance(document, dict) else objects(document)


def sole_unknown(fields: Fields, known: Container[str]) -> Any:
    """The one object among a record's fields that goes by no known name, if there is just one."""
    found = [value for name, value in fields.items() if name not in known and value and isinstance(value, dict | list)]
    return found[0] if len(found) == 1 else None


def decoded(value: Any) -> Any:
    """Many logs hold JSON in a string, and some hold that string in another."""
    if isinstance(value, str) and value.startswith('"') and (inner := parsed(f"[{value}]")) and len(inner) == 1:
        value = inner[0]
    return found if isinstance(value, str) and (found := parsed(value)) is not None else value
