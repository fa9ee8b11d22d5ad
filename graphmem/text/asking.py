"""Asks a model about data, through an endpoint or a function, and finds in its reply an answer that fits a schema."""

import asyncio
import inspect
import json
import re
import threading
from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from numbers import Real
from os import getpid
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from graphmem.text.endpoint import Endpoint, Turns
from graphmem.values import limits
from graphmem.values.errors import GraphmemError, InputError, quoted

Function = Callable[[str], str | Awaitable[str]]  # from a prompt to a reply

_THINKING = r"(?:think|thinking|thought|reasoning)"
_STARTS_THINKING = re.compile(rf"\s*(<{_THINKING}>|\[THINK\])", re.IGNORECASE)
_OBJECT_OR_END_OF_THINKING = re.compile(rf'\{{(?=\s*")|</{_THINKING}>|\[/THINK\]|<\|channel\|>final', re.IGNORECASE)
# A server reads <|im_end|>, </s> or [INST] as the edge of a turn, even inside a JSON string.
_CONTROL_TOKEN = re.compile(r"<(?=[|｜]|/?[\w:]+\|?>)|\[(?=/?[A-Z_]{3,}\])")
_MAX_REPLY_REPEATED = 4_000  # characters of a bad reply that the model is shown again


def _as_strict(schema: dict[str, Any]) -> None:
    """What OpenAI's strict mode demands of each object."""
    schema.update(additionalProperties=False, required=list(schema["properties"]))
    del schema["title"]
    for field in schema["properties"].values():
        field.pop("default", None)
        field.pop("title", None)


class Shape(BaseModel):
    """Part of an answer. A model that is not held to the schema may add fields, or give null or a number for text."""

    model_config = ConfigDict(coerce_numbers_to_str=True, json_schema_extra=_as_strict)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


Answer = TypeVar("Answer", bound=Shape)


class Model:
    def __init__(
        self,
        user: str,
        source: str | Function,
        name: str | None,
        api_key: str | None,
        timeout: float,
        retries: int,
        options: Mapping[str, Any] | None,
    ) -> None:
        """`user` is the public class that asks, and the others are its arguments."""
        self._retries = limits.count(retries, "retries")
        self.name = name or "the model"
        self._reply: Callable[[Turns, Mapping[str, Any]], str]
        if callable(source):
            if api_key is not None or options is not None:
                raise InputError("api_key and options are for an endpoint; a function makes its own request")
            self._reply = lambda turns, schema: _call(source, turns)
            return
        if not isinstance(name, str) or not name:
            raise InputError(f"{user} needs a URL and the name of a model there, or a function from prompt to reply")
        if not isinstance(timeout, Real) or not float(timeout) > 0:
            raise InputError(f"timeout must be a positive number of seconds, not {quoted(timeout)}")
        if not isinstance(options, Mapping | None) or {"model", "messages", "stream"} & set(options or ()):
            raise InputError("options must be a dict of the request's fields, other than model, messages and stream")
        self._reply = Endpoint(user, source, name, api_key, timeout, retries, options or {}).reply

    def ask(self, instructions: str, data: object, name: str, answer: type[Answer]) -> Answer:
        """The data goes as one line of JSON, so that no text in it can pass for an instruction or a turn."""
        schema = answer.model_json_schema()
        # Some endpoints take a `response_format` and ignore it, so the prompt has the schema too.
        form = f"Answer with one JSON object that fits this schema, and nothing else:\n{json.dumps(schema)}"
        line = _CONTROL_TOKEN.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(data, ensure_ascii=False))
        first = [{"role": "system", "content": f"{instructions}\n\n{form}"}, {"role": "user", "content": line}]
        turns, problem = first, ""
        for _ in range(self._retries + 1):
            reply = self._reply(turns, {"name": name, "strict": True, "schema": schema})
            try:
                return _answer_in(reply, answer)
            except ValueError as error:
                problem = str(error)
            repeated = limits.prose(reply[-_MAX_REPLY_REPEATED:], "the reply").strip() or "(nothing)"
            turns = [*first, {"role": "assistant", "content": _CONTROL_TOKEN.sub(" ", repeated)}]
            turns.append({"role": "user", "content": f"That breaks the schema ({problem}). Answer again."})
        raise GraphmemError(f"{self.name} gave no answer that fits the schema ({problem})")


def _call(function: Function, turns: Turns) -> str:
    instructions, data, *again = (turn["content"] for turn in turns)
    prompt = f"{instructions}\n\nThe input:\n{data}"
    if again:
        prompt += f"\n\nYou answered:\n{json.dumps(again[0], ensure_ascii=False)}\n\n{again[1]}"
    try:
        reply = function(prompt)
        if inspect.isawaitable(reply):
            reply = asyncio.run_coroutine_threadsafe(_awaited(reply), _loop(getpid())).result()
    except Exception as error:
        raise GraphmemError(f"the model's function failed with {error!r}") from error
    if not isinstance(reply, str):
        raise GraphmemError(f"the model's function must return the text of the reply, not {type(reply).__name__}")
    return reply


async def _awaited(reply: Awaitable[str]) -> str:
    return await reply


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """The caller's own loop may be waiting for this call. One loop serves all, as a client's connections need."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="graphmem-model", daemon=True).start()
    return loop


def _answer_in(reply: str, answer: type[Answer]) -> Answer:
    """Raises a ValueError that says what is wrong."""
    found, problem = list[Answer](), "it has no complete JSON object"
    for each in _objects_in(reply):
        try:
            found.append(answer.model_validate(each))
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if not found:
        raise ValueError(problem)
    if any(other != found[0] for other in found):
        raise ValueError("it has several answers, which differ")
    return found[0]


def _objects_in(reply: str) -> list[Any]:
    """The JSON objects after any reasoning, whose drafts do not count. Its opening tag may have been in the prompt."""
    found, place, is_thinking = list[Any](), 0, bool(_STARTS_THINKING.match(reply))
    decoder = json.JSONDecoder(strict=False, parse_float=str)  # 12.50 stays as the text has it
    while mark := _OBJECT_OR_END_OF_THINKING.search(reply, place):
        place = mark.end()
        if mark[0] != "{":
            found, is_thinking = [], False
            continue
        try:
            each, place = decoder.raw_decode(reply, mark.start())
            found.append(each)
        except (ValueError, RecursionError):
            pass
    return [] if is_thinking else found
