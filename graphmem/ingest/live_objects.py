"""A framework's own objects, such as its messages, spans or result, as the JSON that their file would hold."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from enum import Enum
from typing import Any

from graphmem.values import limits
from graphmem.values.errors import LimitError

_VIEWS = ("all_messages", "to_input_list", "export")  # of pydantic-ai's result, and the Agents SDK's result and spans


def is_object(value: Any) -> bool:
    has_view = any(callable(getattr(value, name, None)) for name in (*_VIEWS, "model_dump", "get_span_context"))
    return not isinstance(value, type) and (isinstance(value, Mapping) or dataclasses.is_dataclass(value) or has_view)


def plain(value: Any, depth: int = 0) -> Any:
    if depth > limits.NESTING:
        raise LimitError(f"the data nests over {limits.NESTING} levels deep, or holds itself")
    if isinstance(value, Enum):
        return plain(value.value, depth + 1)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if is_object(value):
        return plain(_content(value), depth + 1)
    if isinstance(value, timedelta):
        return f"PT{value.total_seconds():f}S"
    if hasattr(value, "tolist"):  # NumPy's
        return plain(value.tolist(), depth + 1)
    return value.isoformat() if isinstance(value, date) else "[bytes]" if isinstance(value, bytes) else str(value)


def _content(value: Any) -> Any:
    if hasattr(value, "get_span_context"):
        return json.loads(value.to_json())
    if view := next((name for name in _VIEWS if callable(getattr(value, name, None))), None):
        return getattr(value, view)()
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        is_typed_by_class = type(value).__name__.endswith(("Message", "Block")) and "role" not in fields
        return {"type": type(value).__name__, **fields} if is_typed_by_class else fields
    return dict(_fields(value))


def _fields(model: Any) -> Iterator[tuple[str, Any]]:
    """A pydantic model's dump, and the children that LangSmith's runs leave out of theirs."""
    yield from model.model_dump().items()
    if children := getattr(model, "child_runs", None):
        yield "child_runs", children
