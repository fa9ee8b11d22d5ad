"""Everything public, a line each. After an addition: python -m tests.release.surface"""

import dataclasses
import inspect
from pathlib import Path

import graphmem
from graphmem.cli import commands
from graphmem.graph.cypher import named
from graphmem.lab import scenarios
from graphmem.serve import http, operations
from graphmem.serve.access import Access
from graphmem.serve.service import Service

PINNED = Path(__file__).with_name("surface.txt")
MADE = {
    "Memory",
    "AsyncMemory",
    "Grammar",
    "LLMExtractor",
    "Message",
    "MiniLM",
    "Name",
    "Outdated",
    "Proposal",
    "Value",
}


def signature(function):
    def bare(parameter):
        default = (
            parameter.default.__name__
            if callable(parameter.default) and parameter.default is not parameter.empty
            else parameter.default
        )
        return parameter.replace(annotation=parameter.empty, default=default)

    found = [bare(each) for name, each in inspect.signature(function).parameters.items() if name != "self"]
    return str(inspect.Signature(found))


def python():
    for name in graphmem.__all__:
        value = getattr(graphmem, name)
        if inspect.isfunction(value) or name in MADE:
            yield f"{name}{signature(value)}"
        if not inspect.isclass(value):
            continue
        bases = [
            base for base in value.__mro__[1:-1] if base.__module__ == "builtins" or base.__name__ in graphmem.__all__
        ]
        fields = (
            value._columns()
            if hasattr(value, "_columns")
            else [f.name for f in dataclasses.fields(value)]
            if dataclasses.is_dataclass(value)
            else []
        )
        own = [each for each in dir(value) if each[0] != "_" and not any(hasattr(base, each) for base in bases)]
        methods = [each for each in own if inspect.isfunction(getattr(value, each)) and each not in fields]
        attributes = dict.fromkeys([*fields, *(each for each in own if each not in methods)])
        yield f"class {name}({', '.join(base.__name__ for base in bases)}): {' '.join(attributes)}".strip()
        yield from (f"{name}.{each}{signature(getattr(value, each))}" for each in methods)


def command_line():
    for name, parser in commands().named.items():
        said = []
        for action in parser._actions[1:]:
            details = [action.nargs, action.choices and "|".join(action.choices), action.nargs != 0 and action.default]
            said.append(":".join(map(str, filter(None, ["/".join(action.option_strings) or action.dest, *details]))))
        yield f"graphmem {name} {' '.join(said)}"


def keys(schema):
    found = schema.get("properties", {}).items()
    marks = {name: f"={about['default']}" for name, about in found if about.get("default") is not None}
    marks |= dict.fromkeys(schema.get("required", ()), "!")
    return " ".join(name + marks.get(name, "") for name, _ in found)


def served(store):
    """The MCP tools are the same operations."""
    yield f"tools: {' '.join(operations.OPERATIONS)}"
    service = Service(str(store), allow_erase=True, timeout=1, size=1000)
    described = http.application(service, Access("127.0.0.1", {}, []), body=1000, allow_reset=True).openapi()
    service.close()
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            given = [each["name"] for each in route.get("parameters", ())]
            shapes = [
                part.get("content", {}).get("application/json", {}).get("schema", {}).get("$ref", "-")
                for part in (route.get("requestBody", {}), route["responses"]["200"])
            ]
            yield f"{method.upper()} {path}?{'&'.join(given)} {' -> '.join(shape.rpartition('/')[2] for shape in shapes)}"
    yield from (f"json {name}: {keys(schema)}" for name, schema in described["components"]["schemas"].items())


def graph():
    with graphmem.Memory() as mem:
        for table in sorted(row["name"] for row in mem.cypher("CALL show_tables() RETURN name")):
            columns = [f"{row['name']}:{row['type']}" for row in mem.cypher(f"CALL table_info('{table}') RETURN *")]
            yield f"table {table}: {' '.join(columns)}"
        for name, query in sorted(named.catalogue().items()):
            given = dict.fromkeys(query.required, "2020")
            yield f"query {name}({' '.join(query.required)}; {' '.join(query.optional)}): {' '.join(mem.query(name, **given).columns)}"
    for model in (scenarios.Suite, scenarios.Scenario, scenarios.Case, scenarios.Event):
        yield f"scenario file {model.__name__}: {' '.join(model.model_fields)}"


def surface():
    with graphmem.Memory() as mem:
        return [*python(), *command_line(), *served(mem.path), *graph()]


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n")
