"""ATIF's sub-agents, wherever they are kept."""

import json

import pytest

from graphmem import GraphmemWarning

pytestmark = pytest.mark.filterwarnings("error")


def calls(tool, *references, **more):
    result = {"source_call_id": tool, "content": "fine", "subagent_trajectory_ref": references}
    call = {"tool_call_id": tool, "function_name": tool, "arguments": {}}
    return {"source": "agent", "tool_calls": [call], "observation": {"results": [result]}, **more}


def trajectory(*steps, **more):
    steps = [{"source": "user", "message": "Go."}, *steps]
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {"name": "bot"}, "steps": steps, **more}


def write(file, *steps, **more):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(trajectory(*steps, **more), indent=1))
    return file


def at(path):
    return {"session_id": "s", "trajectory_path": path}


def delegated(mem):
    (run,) = mem.trajectories()
    return [(s.tool, *(link.step for link in s.links if link.rule == "delegation")) for s in run.steps]


@pytest.mark.parametrize("given", ["", "main.json"])
def test_sub_agents_in_other_files_join_once(mem, tmp_path, given):
    write(tmp_path / "a/deep.json", calls("dig"), calls("again", at("sub.json")))
    write(tmp_path / "a/sub.json", calls("plan", is_copied_context=True), calls("ask", at("deep.json")))
    write(tmp_path / "b/sub.json", calls("look"))
    write(tmp_path / "main.json", calls("plan"), calls("one", at("./a/sub.json")), calls("two", at("b/sub.json")))
    mem.ingest(tmp_path / given)
    assert delegated(mem) == [("plan",), ("one",), ("ask", 2), ("dig", 3), ("again", 3), ("two",), ("look", 6)]
    assert mem.ingest(tmp_path / given).known == 1


def test_two_embedded_sub_agents_of_one_name_are_two(mem):
    children = [trajectory(calls(tool), trajectory_id=tool, agent={"name": "helper"}) for tool in "ab"]
    mem.ingest(trajectory(calls("both", *({"trajectory_id": id} for id in "ab")), subagent_trajectories=children))
    assert delegated(mem) == [("both",), ("a", 1), ("b", 1)]
    assert len({step.agent for step in mem.trajectories()[0].steps}) == 3


@pytest.mark.parametrize("path", ["gone.json", "../out.json", "link.json", "OUT", "other.json", "s3://b/k", "\0", 7])
def test_a_sub_agent_that_is_not_in_the_folder_is_warned_of(mem, tmp_path, path):
    outside = write(tmp_path / "out.json", calls("secret"))
    main = write(tmp_path / "logs/main.json", calls("one", at(str(outside) if path == "OUT" else path)))
    (tmp_path / "logs/link.json").symlink_to(outside)
    (tmp_path / "logs/other.json").write_text("{}")
    with pytest.warns(GraphmemWarning, match=r"did not find the steps of 1 sub-agent: line 1 steps\[1\]"):
        mem.ingest(main)
    assert delegated(mem) == [("one",)]


@pytest.mark.parametrize(("encoding", "named"), [("utf-16", None), ("utf-32", "utf-32")])
def test_a_sub_agent_joins_in_any_encoding(mem, tmp_path, encoding, named):
    for file in write(tmp_path / "a.json", calls("dig")), write(tmp_path / "main.json", calls("ask", at("a.json"))):
        file.write_text(file.read_text(), encoding=encoding)
    mem.ingest(tmp_path, encoding=named)
    assert delegated(mem) == [("ask",), ("dig", 1)]
