"""Text is decoded strictly, in the encoding that the caller names."""

import json

import pytest

from graphmem import GraphmemWarning, InputError, LimitError
from graphmem.ingest import sources, text
from graphmem.values import limits
from tests.support import chat, objects

ENCODED = [
    ("Иван", "cp1251"),
    ("Łukasz", "cp1250"),
    ("Zoë", "cp1252"),
    ("小林", "shift_jis"),
    ("Zoë", "mac_roman"),
    ("Zoë", "utf-32"),
    ("Zoe", "utf-16-le"),
    ("Zoe", "utf-16-be"),
]


def table(folder, name, encoding):
    (folder / "f.csv").write_bytes(f"subject,relation,object\nAnn,knows,Bob\nAnn,knows,{name}".encode(encoding))
    return folder / "f.csv"


@pytest.mark.parametrize(("name", "encoding"), ENCODED)
def test_another_encoding_is_refused_until_it_is_named(mem, tmp_path, name, encoding):
    line = 1 if encoding.startswith("utf") else 3
    with pytest.raises(InputError, match=f"line {line} is not UTF-8.*encoding= or --encoding"):
        mem.ingest(table(tmp_path, name, encoding), skip_bad=True)
    assert mem.facts() == []
    mem.ingest(tmp_path / "f.csv", encoding=encoding)
    assert objects(mem.facts()) == ["Bob", name]


def test_the_command_takes_the_encoding(cli, store, tmp_path):
    assert cli("ingest", store, table(tmp_path, "Иван", "cp1251"), "--encoding", "windows-1251")[0] == 0
    assert "Иван" in cli("facts", store)[1]


@pytest.mark.parametrize("encoding", ["klingon", "hex", "", 7])
def test_what_is_no_text_encoding_is_refused(mem, tmp_path, encoding):
    with pytest.raises(InputError, match="none of Python's text encodings"):
        mem.ingest(table(tmp_path, "Cy", "ascii"), encoding=encoding)


def test_a_named_encoding_is_strict_too_and_passes_over_a_mark(mem, tmp_path):
    with pytest.raises(InputError, match="line 3 is not ascii"):
        mem.ingest(table(tmp_path, "Zoë", "utf-8"), encoding="ascii")
    assert mem.ingest(table(tmp_path, "Zoë", "utf-8-sig"), encoding="utf-8").claims == 2


def test_a_bad_byte_far_down_names_its_line_and_a_skipped_file_leaves_nothing(mem, tmp_path):
    rows = "".join(f'{{"speaker": "Ann", "text": "{number} {"x" * 200}"}}\n' for number in range(1000))
    (tmp_path / "chat.jsonl").write_bytes(rows.encode() + b'{"speaker": "Zo\xeb", "text": "hi"}\n')
    report = mem.ingest(tmp_path, skip_bad=True)
    assert "line 1001 is not UTF-8" in report.skipped[0].problem
    assert (report.observations, mem.observations()) == (0, [])


@pytest.mark.parametrize("block", [1, 2, 3, 64])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lines_are_the_same_wherever_a_block_ends(tmp_path, monkeypatch, block, encoding):
    lines = ["a\r\n", "é\u2028😀\r", "\r\n", "b\n", "\n", "last"]
    (tmp_path / "f").write_bytes("".join(lines).encode(encoding))
    monkeypatch.setattr(text, "_BLOCK", block)
    assert list(text.TextFile(tmp_path / "f").lines()) == lines


def test_a_text_past_its_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "f").write_text("short\n" + "x" * 100)
    monkeypatch.setattr(limits, "TEXT", 50)
    with pytest.raises(LimitError, match="line 2 is over"):
        list(text.TextFile(tmp_path / "f").lines())
    with pytest.raises(LimitError, match="over the limit of 105"):
        text.TextFile(tmp_path / "f").read(105)


def test_a_run_that_is_cut_inside_a_character_loads_up_to_there(mem, tmp_path):
    whole = "\n".join(json.dumps(each, ensure_ascii=False) for each in chat(("look", {}, "小林"))).encode()
    (tmp_path / "run.jsonl").write_bytes(whole[:-3])
    with pytest.warns(GraphmemWarning, match="cut off"):
        assert mem.ingest(tmp_path / "run.jsonl").steps == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_growing_file_is_read_up_to_its_last_line_break(mem, tmp_path, encoding):
    file = table(tmp_path, "上海", encoding)  # 上 has the byte of a line break
    file.write_bytes(file.read_bytes()[:-1])
    mem.ingest(sources.Growing(file), encoding=encoding)
    assert objects(mem.facts()) == ["Bob"]


def test_a_reward_is_read_in_the_encoding_of_any_other_file(mem, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(chat(("look", {}, "fine"))), encoding="utf-16")
    (tmp_path / "reward.txt").write_text("1\n", encoding="utf-16")
    mem.ingest(tmp_path / "run.json")
    assert [run.outcome for run in mem.trajectories()] == ["success"]


def test_a_messenger_export_that_was_encoded_afresh_is_refused(mem):
    said = {"sender_name": "Inês", "timestamp_ms": 1_700_000_000_000, "content": "Olá"}
    with pytest.raises(InputError, match="load the export as it came"):
        mem.ingest({"participants": [], "messages": [said]})
