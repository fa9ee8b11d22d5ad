"""The operations as plain typed functions, from which an agent framework makes its tools."""

import inspect
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import orjson
from pydantic import ValidationError

from graphmem.memory import Memory
from graphmem.serve.operations import Choice, Operation, chosen
from graphmem.serve.results import SIZE, bounded
from graphmem.serve.service import explain_arguments
from graphmem.serve.session import Session
from graphmem.values import limits
from graphmem.values.errors import GraphmemError


def tools(memory: Memory, names: Choice, speaker: str | None) -> list[Callable[..., dict[str, Any]]]:
    fixed = {} if speaker is None else {"speaker": limits.checked(speaker, "speaker")}
    found = chosen(names, allow_erase=names not in (None, "core"), background=memory._background is not None)
    session = Session(memory, limits.TIMEOUT, allow_erase="erase" in found)
    return [_function(session, operation, fixed) for operation in found.values()]


def _function(session: Session, operation: Operation, fixed: dict[str, str]) -> Callable[..., dict[str, Any]]:
    fixed = {name: value for name, value in fixed.items() if name in operation.request.model_fields}
    fields = {name: field for name, field in operation.request.model_fields.items() if name not in fixed}
    fields = dict(sorted(fields.items(), key=lambda item: not item[1].is_required()))
    maps = {
        name
        for name, field in fields.items()
        if dict in map(get_origin, (field.annotation, *get_args(field.annotation)))
    }
    types = {name: str | None if name in maps else _plain(field.annotation) for name, field in fields.items()}
    defaults = {name: None if isinstance(f.default, list | dict) else f.default for name, f in fields.items()}
    types |= {
        name: types[name] | None for name, field in fields.items() if not field.is_required() and defaults[name] is None
    }
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    signature = inspect.Signature(
        [
            inspect.Parameter(
                name, kind, default=empty if field.is_required() else defaults[name], annotation=types[name]
            )
            for name, field in fields.items()
        ],
        return_annotation=dict[str, Any],
    )

    def call(*arguments: Any, **named: Any) -> dict[str, Any]:
        given = signature.bind(*arguments, **named).arguments
        given = {name: value for name, value in given.items() if value != defaults[name] or fields[name].is_required()}
        try:
            given |= {name: orjson.loads(given[name]) for name in maps if isinstance(given.get(name), str)}
            return bounded(operation.run(session, operation.request.model_validate(given | fixed)), SIZE)
        except orjson.JSONDecodeError as error:
            return {"error": f"{' and '.join(sorted(maps))} must be a JSON object: {error}"}
        except ValidationError as error:
            return {"error": explain_arguments(error.errors(), operation.request)}
        except GraphmemError as error:  # the model can mend its call, while an exception would end the run
            return {"error": str(error)}

    described = [
        f"    {name}: {'A JSON object, as text. ' if name in maps else ''}{field.description or ''}".rstrip()
        for name, field in fields.items()
        if field.description or name in maps
    ]
    call.__name__ = call.__qualname__ = operation.name
    call.__doc__ = "\n".join([operation.description, *(["", "Args:", *described] if described else [])])
    call.__annotations__ = types | {"return": dict[str, Any]}
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _plain(annotation: Any) -> Any:
    """Without pydantic's marks. A strict schema has no place for a map, or for a value of any kind."""
    if get_origin(annotation) is Annotated:
        return _plain(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return Union[tuple(map(_plain, get_args(annotation)))]  # noqa: UP007
    is_plain = annotation in (str, int, float, bool, NoneType) or get_origin(annotation) in (list, Literal)
    return annotation if is_plain else str
