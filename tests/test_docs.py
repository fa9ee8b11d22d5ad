"""The Python examples of each page run, in order, in an empty folder."""

import re
import shutil
from pathlib import Path

import pytest

from graphmem.values.rows import aligned
from tests.support import python, saved

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert names.keys() & {"Memory", "AsyncMemory"}


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


COOKBOOK = re.findall(
    r"## ([^\n]+)\n\n```cypher\n(.*?)```\n\n```text\n(.*?)\n```", (ROOT / "docs/cookbook.md").read_text(), re.DOTALL
)


def test_every_query_of_the_cookbook_gives_the_rows_shown(mem):
    mem.ingest([ROOT / "examples/data" / name for name in ("team.csv", "incident.json", "failed_refund.json")])
    assert len(COOKBOOK) == (ROOT / "docs/cookbook.md").read_text().count("```cypher") > 10
    assert {title: aligned(*mem.cypher(query)._table()) for title, query, _ in COOKBOOK} == {
        title: rows for title, _, rows in COOKBOOK
    }


def test_the_additions_of_the_guide_work(tmp_path):
    for folder in ("graphmem", "schema", "queries"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    guide = (ROOT / "CONTRIBUTING.md").read_text()
    for name, code in re.findall(r"```py\n# (\S+)\n(.*?)```", guide, re.DOTALL):
        (tmp_path / name).write_text(code)
    (tmp_path / "queries/busiest_tools.cypher").write_text(re.findall(r"```cypher\n(.*?)```", guide, re.DOTALL)[0])
    saved(tmp_path, {"id": "r", "moves": [{"tool": "knock", "input": "door", "output": ""}]})
    code = """
        from graphmem import Memory
        mem = Memory()
        mem.ingest("run.json")
        print(mem.trajectory("r").findings()[0].message, list(mem.query("busiest_tools", trajectory="r")))
    """
    assert python(code, cwd=tmp_path) == "knock said nothing [{'tool': 'knock', 'calls': 1}]"
