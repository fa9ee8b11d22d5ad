"""Each public call teaches itself, its example gives what it shows, and the reference is made from them."""

import ast
import doctest
import inspect
import typing
from pathlib import Path

import pytest
from docstring_parser.google import parse

from scripts import reference
from tests.release.surface import MADE

PACKAGE = Path(__file__).parents[1] / "graphmem"


def public_calls():
    """Functions, the classes that users make themselves, and methods. One that classes share counts once."""
    found = {}
    for name, value in reference.exported().items():
        if name in MADE or not inspect.isclass(value):
            found[value] = name
        for key, member in reference.members(value).items() if inspect.isclass(value) else ():
            if not reference.is_property(member):
                found.setdefault(member, f"{name}.{key}")
    return [pytest.param(call, id=name) for call, name in found.items()]


def doctests():
    """From the source, so that none is missed and no module has to be imported."""
    for file in sorted(PACKAGE.rglob("*.py")):
        source = file.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if ">>>" in source else ():
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                if ">>>" in (text := ast.get_docstring(node) or ""):
                    name = f"{file.relative_to(PACKAGE)}:{getattr(node, 'name', '')}"
                    yield pytest.param(text, id=name)


def failures(text, mem):
    """What doctest reports of the examples in `text`."""
    test = doctest.DocTestParser().get_doctest(text, {**reference.exported(), "mem": mem}, "example", None, 0)
    runner, report = (
        doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS),
        [],
    )
    runner.run(test, out=report.append)
    return "".join(report)


CALLS = public_calls()


def test_the_calls_include_every_kind():
    assert {"Memory", "Memory.add", "View.facts", "AsyncMemory.batch", "evaluate"} <= {call.id for call in CALLS}


@pytest.mark.parametrize("call", CALLS)
def test_a_call_documents_its_parameters_and_no_others(call):
    documented = {each.arg_name.lstrip("*") for each in parse(reference.docstring(call)).params if each.description}
    assert documented == inspect.signature(call).parameters.keys() - {"self"}


@pytest.mark.parametrize("call", CALLS)
def test_a_call_has_an_example(call):
    assert ">>> " in "".join(each.description for each in parse(reference.docstring(call)).examples)


@pytest.mark.parametrize("call", CALLS)
def test_the_types_of_a_call_can_be_resolved(call):
    hints = typing.get_type_hints(call.__init__ if inspect.isclass(call) else call)
    assert hints.keys() >= inspect.signature(call).parameters.keys() - {"self"}


@pytest.mark.parametrize("name", reference.exported())
def test_a_public_name_says_what_it_is(name):
    assert reference.docstring(reference.exported()[name])


@pytest.mark.parametrize("text", list(doctests()))
def test_an_example_gives_what_it_shows(text, mem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = failures(text, mem)
    assert not report, report


def test_a_wrong_example_is_caught(mem):
    assert "Got:\n    0" in failures(">>> len(mem.facts())\n1", mem)


def test_the_reference_is_up_to_date():
    is_current = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert is_current, "run `make reference`"
