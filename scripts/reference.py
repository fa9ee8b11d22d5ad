"""Write docs/reference.md from the docstrings of the public names: `make reference`."""

import ast
import dataclasses
import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path

from docstring_parser.google import parse

import graphmem
from tests.release.surface import MADE, signature

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
FIRST = ["Memory", "View", "Recorder", "Trajectory", "Experience", "Rows"]
PREFACE = """\
# Python reference

Every name in `graphmem`. `make reference` writes this page from the docstrings, which `help()` shows too. In the
examples, `mem` is a new `Memory()` and every public name is imported. The [glossary](glossary.md) has the terms."""


def exported():
    return {name: getattr(graphmem, name) for name in [*FIRST, *sorted(set(graphmem.__all__) - set(FIRST))]}


def members(cls):
    """The public methods and properties of a class, but for those that it has from another exported class."""
    fields = {field.name for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    told = [base for base in cls.__mro__[1:] if base in exported().values()]
    found = {}
    for base in cls.__mro__:
        if base.__module__.startswith("graphmem.") and not any(issubclass(other, base) for other in told):
            for name, member in vars(base).items():
                if not name.startswith("_") and name not in fields:
                    found.setdefault(name, member if is_property(member) else getattr(cls, name))
    return {name: member for name, member in found.items() if is_property(member) or inspect.isroutine(member)}


def is_property(member):
    return isinstance(member, property | cached_property)


def docstring(value):
    """Its own. A dataclass that has none is given its signature, which does not count."""
    text = value.__doc__ or ""
    return "" if inspect.isclass(value) and text.startswith(f"{value.__name__}(") else inspect.cleandoc(text)


def one_line(text):
    return " ".join((text or "").split())


def call(name, value):
    """As it is called, with the type of its result as the source spells it."""
    line = f"{name}{signature(value)}"
    if inspect.isroutine(value):
        source = textwrap.dedent(inspect.getsource(value))
        returns = ast.parse(source).body[0].returns
        line += " -> " + re.sub(r"graphmem\.|'", "", ast.unparse(returns))
        if "@contextmanager" in source:
            line = line.replace("-> Iterator[", "-> ContextManager[")
    return "```py\n" + textwrap.fill(line, 110, subsequent_indent="    ", break_on_hyphens=False) + "\n```"


def described(value):
    """The paragraphs that a docstring becomes."""
    doc = parse(docstring(value))
    if doc.description:
        yield doc.description.strip()
    if doc.params:
        yield "\n".join(f"- `{each.arg_name}`: {one_line(each.description)}" for each in doc.params)
    for each in doc.many_returns:
        named = f"{each.type_name}: " if each.type_name else ""
        yield f"**{each.args[0].capitalize()}:** {named}{one_line(each.description)}"
    for each in doc.raises:
        yield f"**Raises** `{each.type_name}`: {one_line(each.description)}"
    for each in doc.examples:
        yield f"```pycon\n{each.description}\n```"


def link(name):
    return f"[`{name}`](#{name.lower()})"


def section(name, value):
    yield f"## {name}"
    if name.startswith("Async"):
        twin = link(name.removeprefix("Async"))
        yield f"The methods of {twin}, to be awaited. See [asyncio](serving.md#asyncio)."
        return
    if name in MADE or not inspect.isclass(value):
        yield call(name, value)
    yield from described(value)
    if not inspect.isclass(value):
        return
    if bases := [link(base.__name__) for base in value.__bases__ if base in exported().values()]:
        yield f"It extends {' and '.join(bases)}."
    found = members(value)
    if properties := [f"- `{key}`: {one_line(docstring(each))}" for key, each in found.items() if is_property(each)]:
        yield "Properties:\n\n" + "\n".join(line.removesuffix(": ") for line in properties)
    shared = [key for key, each in found.items() if each in common().values()]
    if shared:
        links = [f"[`{key}`](#{key})" for key in shared]
        yield f"It also has {' and '.join(links)}."
    for key, each in found.items():
        if not is_property(each) and key not in shared:
            yield f"### {name}.{key}"
            yield call(key, each)
            yield from described(each)


def common():
    """The methods that results have in common, which are described once."""
    return {name: getattr(graphmem.Fact, name) for name in ("to_dict", "to_svg")}


def page():
    parts = [PREFACE, textwrap.fill(", ".join(map(link, exported())), 120)]
    for name, value in exported().items():
        parts += section(name, value)
    parts.append("## Methods that results share")
    for name, method in common().items():
        parts += [f"### {name}", call(name, method), *described(method)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
