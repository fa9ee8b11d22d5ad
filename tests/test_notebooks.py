import json
import os
import sys
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell

from graphmem import GraphmemError, Memory
from tests.support import python, utc

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
POINTS = {"1": "101 days", "2": "was replaced by Denver", "3": "toaster", "4": "2023-03-01", "5": "47,417 again"}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_notebook_runs_and_makes_its_point(path, monkeypatch):
    import nbformat  # takes seconds, which a run without the slow tests should not pay
    from nbclient import NotebookClient

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert POINTS[path.name[0]] in json.dumps(outputs)
    assert any("image/svg+xml" in output.get("data", ()) for output in outputs)


@pytest.fixture
def shell(durable):
    durable.add("Alice", "lives_in", "London", valid_from="2020")
    durable.add("Alice", "lives_in", "Berlin", valid_from="2024")
    shell = InteractiveShell(user_ns={"mem": durable, "then": durable.as_of(valid_at="2021"), "when": utc(2021)})
    shell.run_line_magic("load_ext", "graphmem")
    return shell


WHERE = "MATCH (:Entity {name: $who})-[f:FACT]->(o) WHERE active(f) RETURN o.name AS city // $unset"


@pytest.mark.parametrize(
    ("line", "city"),
    [
        ("mem", "Berlin"),
        ("then", "London"),
        ("mem --valid-at '2021-03-01 10:00'", "London"),
        ("mem --valid-at $when", "London"),
        ('"{path}"', "Berlin"),
        ("mem --known-at 2001", None),
    ],
)
def test_the_magic_takes_a_memory_a_view_or_a_path(shell, store, line, city):
    shell.user_ns["who"] = "Alice"
    rows = shell.run_cell_magic("cypher", line.format(path=store) + " -o rows", WHERE)
    assert rows is shell.user_ns["rows"] and rows == ([{"city": city}] if city else [])


def test_a_variable_is_bound_and_never_pasted(shell):
    shell.user_ns["who"] = text = "x'}) DETACH DELETE n // {who} $mem"
    assert shell.run_cell_magic("cypher", "mem", "RETURN $who AS said, '$who {who}' AS typed") == [
        {"said": text, "typed": "$who {who}"}
    ]


def test_a_cell_sees_what_another_process_has_just_written(shell, store):
    query = "MATCH ()-[f:FACT]->() RETURN count(*) AS n"
    assert shell.run_cell_magic("cypher", f'"{store}"', query) == [{"n": 2}]
    python("import sys, graphmem; graphmem.Memory(sys.argv[1]).add('Bob', 'likes', 'tea')", store)
    assert shell.run_cell_magic("cypher", f'"{store}"', query) == [{"n": 3}]


@pytest.mark.parametrize(
    ("line", "query", "cause"),
    [
        ("mem", "MATCH (n)\nRETRUN n", r"(?s)line 2.*RETRUN n\n\s*\^"),
        ("mem", "RETURN $nobody", r"\$nobody"),
        ("memo", "RETURN 1", "memo is no Memory"),
        ("when", "RETURN 1", "when is no Memory"),
        ("", "RETURN 1", "required"),
        ("mem -o 1x", "RETURN 1", "-o takes"),
        ("mem --valid-at soon", "RETURN 1", "not a time"),
        ("postgresql://u:hunter2@@/", "RETURN 1", "^(?!.*hunter2).*URL is malformed"),
        ("mem 'x", "RETURN 1", "quotation"),
    ],
)
def test_an_error_is_short_and_shows_its_place(shell, line, query, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GraphmemError, match=cause) as caught:
        shell.run_cell_magic("cypher", line, query)
    assert caught.value._render_traceback_() == [str(caught.value)]
    with pytest.raises(GraphmemError):
        Memory("memo", create=False)
