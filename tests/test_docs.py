"""The examples of each page run in an empty folder, and give what the page shows."""

import ast
import re
import shutil
import textwrap

import pytest

from graphmem.values.rows import aligned
from tests.examples import ROOT, blocks, run_python, run_shell
from tests.support import python, saved

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = (ROOT / "CONTRIBUTING.md").read_text()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page.read_text(), "python")], ids=lambda page: page.name
)
def test_python_examples_give_what_they_show(page, folder):
    assert run_python(page.read_text()) == []


# The commands of the other pages need a server, run these tests, or repeat what tests/lab runs.
@pytest.mark.parametrize(
    "name",
    [
        "docs/tutorial.md",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("README.md", "docs/trajectories.md")),
    ],
)
def test_commands_give_what_they_show(name, folder):
    page = (ROOT / name).read_text()
    assert blocks(page, "sh")
    assert run_shell(page) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_output_block_follows_its_example(page):
    text = page.read_text()
    outputs = [output for language in ("python", "sh", "cypher") for _, output in blocks(text, language) if output]
    assert len(outputs) == text.count("```text")


@pytest.mark.parametrize(
    ("example", "wrong"),
    [
        ("print(1 + 1)  # 2\n```", []),
        ("print(1 + 1)  # 3\n```", [("3", "2")]),
        ("print(12)  # 2\n```", [("2", "12")]),
        ("print('a # b', 2)  # a ... 2\n```", []),
        ("print(\n    1,\n)  # 2\n```", [("2", "1")]),
        ("print(1, 2, sep='\\n')\n# 1\n# 3\n```", [("1\n 3", "1\n2")]),
        ("if False:\n    print(1)  # 1\n```", [("1", "")]),
        ("print(1)\nprint(2)\n```\n\n```text\n1\n2\n```", []),
        ("print(1)\nprint(2)\n```\n\n```text\n1\n```", [("1", "1\n2")]),
    ],
)
def test_a_wrong_value_is_caught(example, wrong):
    assert run_python(f"```python\n{example}\n") == wrong


def test_a_wrong_output_of_a_command_is_caught():
    assert run_shell("```sh\necho 2\n```\n\n```text\n3\n```\n") == [("3", "2")]


def test_a_command_that_fails_is_caught(folder):
    with pytest.raises(AssertionError, match="no-such-store"):
        run_shell("```sh\ngraphmem facts no-such-store\ntrue\n```\n")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in set(re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/(\w+\.md)\) \|", (ROOT / "README.md").read_text())
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))


COOKBOOK = re.findall(
    r"## ([^\n]+)\n\n(?:[^\n#]+\n+)*?```cypher\n(.*?)```\n\n```text\n(.*?)\n```",
    (ROOT / "docs/cookbook.md").read_text(),
    re.DOTALL,
)


def test_every_query_of_the_cookbook_gives_the_rows_shown(folder):
    page, names = (ROOT / "docs/cookbook.md").read_text(), {}
    assert len(COOKBOOK) == page.count("```cypher") > 10
    exec(blocks(page, "python")[0][0], names)

    def rows_of(query):
        view = re.match(r"// on (.+)", query)
        return aligned(*eval(view[1] if view else "mem", names).cypher(query)._table())

    with names["mem"]:
        assert {title: rows_of(query) for title, query, _ in COOKBOOK} == {title: rows for title, _, rows in COOKBOOK}


def add(file, code, inside):
    """Put code at the end of a file, or of a class or function in it."""
    source = file.read_text() if file.exists() else ""
    lines = source.splitlines(keepends=True)
    if inside:
        (end,) = [node.end_lineno for node in ast.parse(source).body if getattr(node, "name", None) == inside]
        lines.insert(end, textwrap.indent(code, "    "))
    else:
        lines.append(code)
    file.write_text("".join(lines))


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A copy of the project with every addition of the guide."""
    copy = tmp_path_factory.mktemp("extended")
    for name in ("graphmem", "schema", "queries"):
        shutil.copytree(ROOT / name, copy / name)
    for code, _ in blocks(GUIDE, "py"):
        for name, inside, part in re.findall(r"^# (\S+\.py)(?:, in (\w+))?\n((?:(?!# ).*\n)*)", code, re.MULTILINE):
            add(copy / name, part, inside)
    add(copy / "queries/busiest_tools.cypher", blocks(GUIDE, "cypher")[0][0], inside=None)
    return copy


def test_the_reader_query_and_finding_of_the_guide_work(extended):
    saved(extended, {"id": "r", "moves": [{"tool": "knock", "input": "door", "output": ""}]})
    code = """
        from graphmem import Memory
        mem = Memory()
        mem.ingest("run.json")
        print(mem.trajectory("r").findings()[0].message, list(mem.query("busiest_tools", trajectory="r")))
    """
    assert python(code, cwd=extended) == "knock said nothing [{'tool': 'knock', 'calls': 1}]"


def test_the_operation_of_the_guide_works_on_every_face(extended):
    code = """
        import asyncio, doctest
        from graphmem import AsyncMemory, Memory
        from graphmem.cli import main
        from graphmem.serve.requests import Count
        from graphmem.serve.service import Service

        with Memory("store") as mem:
            doctest.run_docstring_examples(mem.count, {"mem": mem})  # it prints only what is wrong
            mem.add("Bob", "likes", "tea", valid_from="2020", valid_to="2022")
            print("library", mem.count("likes", valid_at="2021"))
        print("asyncio", asyncio.run(AsyncMemory("store").count("likes", valid_at="2021")))
        print("command", end=" ")
        main(["count", "store", "likes", "--valid-at", "2021"])
        service = Service("store")
        print("servers", service.run("count", "default", Count(relation="likes", valid_at="2021"))["count"])
        service.close()
    """
    assert python(code, cwd=extended).splitlines() == ["library 1", "asyncio 1", "command 1", "servers 1"]
