"""Rewrites the texts inside a JSON text, at any depth of quoting, and leaves all else as it was written."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from graphmem.runs.secrets.fields import MAX_NAME, holds

KEY = "\0key"  # stands for the name of a key, which has none

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|-?\d[\d.eE+-]*+|true|false|null|NaN|-?Infinity', re.DOTALL)
_NAMING = {"name", "key", "field", "selector", "label", "element", "header", "variable", "parametername"}
_NAMED = {"value", "text", "stringvalue", "val", "keys", "parametervalue"}
_COLLECTIONS = {"secrets", "passwords", "api_keys", "apikeys"}  # each by the name of its owner
_ABOUT = _NAMING | {"id", "arn", "type", "version", "description"}
_OBJECT = re.compile(r'\{\s{0,40}+"')
_DECODER = json.JSONDecoder(parse_int=len)  # it only checks, and an integer may have any length
_MAX_FAILURES = 20  # to find an object in one text, since each takes time in proportion to all of it
_MAX_QUOTING = 8  # levels of JSON inside strings


@dataclass(slots=True)
class _Container:
    is_object: bool
    name: str
    is_collection: bool = False
    key: str | None = None  # of the value that comes next
    subject: str = ""  # as in {"name": "DB_PASSWORD", "value": ...}
    scalars: list[tuple[re.Match[str], str, str]] = field(default_factory=list)  # each token, its name and its text


def rewrite(
    text: str, name: str, change: Callable[[str, str], str], matters: Callable[[str], bool], depth: int = 0
) -> str:
    """`change` is given each plain text and the name of its field. A number that it changes becomes a string."""
    if not (matters(text) or holds(name)):
        return text
    if depth > _MAX_QUOTING:
        return change(text, name)
    if not _is_json(text):
        if holds(name) or len(cuts := [0, *_around_objects(text), len(text)]) == 2:
            return change(text, name)
        parts = [text[start:end] for start, end in pairwise(cuts)]
        parts[::2] = [change(part, name) for part in parts[::2]]
        parts[1::2] = [rewrite(part, name, change, matters, depth) for part in parts[1::2]]
        return "".join(parts)
    edits = []
    for token, inner_name, inner in _scalars(text, name):
        if (changed := rewrite(inner, inner_name, change, matters, depth + 1)) != inner:
            edits.append((*token.span(), _quoted(changed, token[0].isascii())))
    return spliced(text, sorted(edits))


def spliced(text: str, edits: list[tuple[int, int, str]]) -> str:
    parts, position = [], 0
    for start, end, new in edits:
        parts += [text[position:start], new]
        position = end
    return "".join([*parts, text[position:]])


def _quoted(text: str, as_ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=as_ascii).encode(errors="backslashreplace").decode()


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _around_objects(text: str) -> Iterator[int]:
    """Where each JSON object in other text starts and ends, as in a log's lines or a command."""
    position, failures = 0, 0
    while failures < _MAX_FAILURES and (opening := _OBJECT.search(text, position)):
        try:
            position = _DECODER.raw_decode(text, opening.start())[1]
        except (ValueError, RecursionError) as error:
            position, failures = max(opening.end(), getattr(error, "pos", 0)), failures + 1
        else:
            yield from (opening.start(), position)


def _scalars(text: str, name: str) -> Iterator[tuple[re.Match[str], str, str]]:
    stack = [_Container(False, name)]
    for token in _TOKEN.finditer(text):
        inside, mark = stack[-1], token[0][0]
        if mark in "}]":
            yield from _with_subject(stack.pop())
            continue
        value = token[0] if mark != '"' else json.loads(token[0]) if "\\" in token[0] else token[0][1:-1]
        if inside.is_object and inside.key is None:
            inside.key = value
            yield token, KEY, value
            continue
        own = inside.name if inside.key is None else inside.key[-MAX_NAME:]
        if inside.is_collection and mark == '"' and not holds(own) and own.lower() not in _ABOUT:
            own = inside.name
        if mark in "{[":
            stack.append(_Container(mark == "{", own, mark == "{" and inside.is_object and own.lower() in _COLLECTIONS))
        elif mark == '"' or token[0][-1].isdigit():
            if not inside.is_object and inside.scalars and _introduces(inside.scalars):
                own = inside.scalars[-1][2]
            elif own.lower() in _NAMING and len(value) <= MAX_NAME:
                subject = re.sub(r"(?i)\W+(?:field|input|textbox|box)?\W*$", "", value)
                inside.subject = subject if holds(subject) else inside.subject
            inside.scalars.append((token, own, value))
        inside.key = None
    yield from stack[0].scalars


def _introduces(scalars: list[tuple[re.Match[str], str, str]]) -> bool:
    """Whether a list's latest item names the next, as an option or a header does."""
    last = scalars[-1][2]
    return (
        len(last) <= MAX_NAME and (last.startswith("--") or (len(scalars) == 1 and "-" in last)) and bool(holds(last))
    )


def _with_subject(container: _Container) -> Iterator[tuple[re.Match[str], str, str]]:
    for token, name, value in container.scalars:
        is_named = container.is_object and name.lower() in _NAMED
        yield token, container.subject or container.name if is_named else name, value
