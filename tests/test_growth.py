"""Large inputs on which a search that is quadratic would take many minutes. benchmarks/growth.py looks for more."""

import json

import pytest

from graphmem import Grammar, InputError, Message, QueryError
from graphmem.ledger.log import Snapshot
from graphmem.values.lexical import found_in
from tests.support import utc

LINE = "def total(prices): return sum(prices)"


def load(mem, tmp_path, name, document):
    (tmp_path / name).write_text(json.dumps(document))
    mem.ingest(tmp_path / name)
    return mem.trajectories()[0]


@pytest.mark.parametrize("blank", ["\n", " \n", "\r\n"])
def test_a_line_is_linked_across_blank_lines(mem, blank):
    run = mem.record("Mend the total")
    for _ in range(3):
        run.step("bash", "cat prices.py", f"header\n{LINE}\nfooter" + blank * 200_000)
    assert [(link.step, link.via) for link in run.step("edit", {"old": LINE}, "done").links] == [(1, LINE)]


@pytest.mark.parametrize("noise", ["\n", "::a"])
def test_a_failing_test_is_found_after_much_other_output(mem, noise):
    run = mem.record("Test", id="run")
    run.step("bash", "pytest", noise * 500_000 + ".\nFAILED test_a.py::test_sum\n1 failed")
    assert mem.trajectory("run").changes()[-1].subject == "test_a.py::test_sum"


def test_a_write_is_found_in_code_with_a_long_word(mem):
    code = f"data = '{'a' * 500_000}'\nPath('out.txt').write_text(data)"
    mem.record("Save", id="run").step("python", {"code": code}, "")
    assert [change.subject for change in mem.trajectory("run").changes()] == ["out.txt"]


def test_a_script_is_run_many_times_in_one_command(mem):
    script = "x = 1\n" * 5_000 + "open('out.txt', 'w')"
    mem.record("Save", id="run").step("bash", f"cat > a.py <<E\n{script}\nE\n" + "python a.py;" * 10_000, "")
    assert [change.subject for change in mem.trajectory("run").changes()] == ["a.py", "out.txt"]


def test_many_rows_without_an_identity_add_up_to_one_list(mem):
    lines = [{"text": "hello", "by": f"user-{number % 5_000}"} for number in range(50_000)]
    mem.record("Read").step("get_order", {"id": "A-17"}, {"id": "A-17", "lines": lines})
    assert len(mem.facts("A-17", "lines_by")) == 5_000


def test_many_null_fields_end_only_their_own_parts(mem):
    run, filled = mem.record("Read"), {f"f{number}": 1 for number in range(3_000)}
    run.step("get_order", "", {"id": "A-17", "hold": {"reason": "fraud"}, "holder": "Ann", **filled})
    run.step("get_order", "", {"id": "A-17", "hold": None, **{f"n{number}": None for number in range(20_000)}})
    assert {fact.relation for fact in mem.facts("A-17")} == {"holder", *filled}


def test_a_result_is_read_once_for_all_the_claims_that_it_states(mem, monkeypatch):
    mem.record("Read").step("get_order", "", {"id": "A-17", **{f"f{number}": 1 for number in range(100)}})
    read, entry = [], Snapshot.entry
    monkeypatch.setattr(Snapshot, "entry", lambda snap, seq: read.append(found := entry(snap, seq)) or found)
    assert len(mem.claims("A-17")) == 100
    assert [each.op for each in read].count("observation") == 1


def test_many_parts_are_found_in_a_text_at_once():
    text = " ".join(f"v{number:06}" for number in range(0, 1_000, 2))
    parts = [*(f"v{number:06}" for number in range(1_000)), "98 v", "absent"]
    assert found_in(text, parts) == {part for part in parts if part in text}


def test_a_swe_agent_issue_that_is_never_closed_is_the_whole_prompt(mem, tmp_path):
    prompt = "ISSUE: it fails" + "\n" * 300_000 + "ISSUE:" * 30_000
    document = {"history": [{"role": "user", "content": prompt}], "trajectory": [{"action": "ls", "observation": ""}]}
    assert load(mem, tmp_path, "a.traj", document).task == prompt


def test_code_blocks_that_are_never_closed_are_not_commands(mem, tmp_path):
    messages = [
        {"role": "user", "content": "List the files"},
        {"role": "assistant", "content": "```bash\nls\n```" + " ```bash\n." * 200_000},
        {"role": "user", "content": "<returncode>0</returncode><output>a.py</output>"},
    ]
    assert [step.input for step in load(mem, tmp_path, "a.json", messages).steps] == ["ls"]


def test_a_key_with_many_brackets_is_passed_over(mem, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"speaker": "Ann", "text": "Hello", "a(" * 400_000: 1}]))
    assert mem.ingest(tmp_path / "a.json").observations == 1


def test_a_path_that_is_one_long_word_is_refused(mem):
    with pytest.raises(InputError, match="not a https URL"):
        mem.ingest("a" * 1_000_000 + " https://example.com")


def test_a_text_of_many_claims_is_read_against_many_facts(mem):
    for first in (0, 2_500):
        mem.observe("".join(f"I like v{number}x. " for number in range(first, first + 2_500)))
    assert len(mem.facts("user", "likes")) == 5_000


def test_quotation_marks_that_are_never_closed_hide_nothing():
    message = Message("«" * 49_000 + "\nI live in York.", "Ann", utc(2024))
    assert [found.object for found in Grammar().extract(message)] == ["York"]


@pytest.mark.parametrize("item", ["a.WHERE", "ENDS WHERE", "ORDER BY 1 LIMIT 1"])
def test_a_long_list_of_keywords_is_a_query_error(mem, item):
    with pytest.raises(QueryError):
        mem.cypher(f"RETURN [{','.join([item] * (99_000 // (len(item) + 1)))}]")
