"""Every sample run loads with the right number of tool calls, and long runs cost time in proportion."""

import json
import re
import tempfile
import time
import warnings
import zipfile
from pathlib import Path

from benchmarks.datasets import DATA
from graphmem import Memory

# For each folder, what marks one tool call in the raw text. No reader is involved.
MARKS = {
    "tau_retail": r'"tool_call_id"',
    "anthropic_jsonl": r'"type":\s*"tool_use"',
    "openhands": r'"action":\s*"(?:run|run_ipython|read|edit|think|finish)"',
    "atif": r'"function_name"',
    "steps": r'"action":',
    "who_and_when": r'"content":\s*"(?:exitcode: |There is no code|The script ran, then exited|No code block)',
}
# Likewise for the files of `logs`, by how their names begin.
LOG_MARKS = {
    "claude": r'"type":\s*"tool_use"',
    "codex": r'"type":"\w+_call"',
    "gemini": r'"args":',
    "openhands": r'"kind":\s*"ActionEvent"',
}


def logged_count(file):
    maker = file.name.partition("_")[0]
    if maker in LOG_MARKS:
        return len(re.findall(LOG_MARKS[maker], file.read_text()))
    if maker == "inspect":
        with zipfile.ZipFile(file) as archive:
            return sum(len(re.findall(rb'"event":\s*"tool"', archive.read(name))) for name in archive.namelist())
    document = json.loads(file.read_text())
    if maker == "tau2":
        return sum(m["role"] == "tool" for simulation in document["simulations"] for m in simulation["messages"])
    spans = document["observations"]  # Langfuse's. Where none is marked as a tool, those that give a tool's message
    answers = sum(bool(re.match(r'\{"content".*"tool_call_id"', str(span["output"]))) for span in spans)
    return sum(span["type"] == "TOOL" for span in spans) or answers


def independent_count(file):
    if file.parent.name == "logs":
        return logged_count(file)
    text, folder = file.read_text(), file.parent.name
    if folder in MARKS:
        return len(re.findall(MARKS[folder], text))
    document = json.loads(text)
    if folder == "swe_agent":
        return len(re.findall(r'"observation":', text) or re.findall(r'"tool_call_ids":', text))
    if folder == "mini_swe_agent":
        return sum(m["role"] == "assistant" and "```bash" in m["content"] for m in document["messages"])
    spanned = re.findall(r'"(?:name|operationName)":\s*"execute_tool |"stringValue":\s*"(?:TOOL|RETRIEVER)"', text)
    return len(
        spanned or re.findall(r"llm\.output_messages\.\d+\.message\.tool_calls\.\d+\.tool_call\.function\.name", text)
    )


def loaded_count(file):
    with Memory() as mem, warnings.catch_warnings(action="ignore"):
        mem.ingest(file, skip_bad=True)
        return sum(step.tool != "reply" for run in mem.trajectories() for step in run.steps)


def long_run(steps):
    """Each step uses the result of the one before, and every tenth edits a file and runs the tests."""
    for n in range(steps):
        if n % 10 == 9:
            command = f"sed -i s/a/b/ src/part{n % 70}.py && pytest --node node-{n}"
            yield {
                "action": {"tool": "bash", "input": {"command": command}},
                "observation": f"3 passed; see node-{n + 1}",
            }
        else:
            result = {"id": f"node-{n}", "next_id": f"node-{n + 1}", "size": n % 13}
            yield {"action": {"tool": "get_node", "input": {"id": f"node-{n}"}}, "observation": json.dumps(result)}


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def main():
    files = sorted(file for name in ("trajectories", "logs") for file in (DATA / name).rglob("*") if file.is_file())
    counts = {file: (loaded_count(file), independent_count(file)) for file in files}
    differing = {file.name: pair for file, pair in counts.items() if pair[0] != pair[1]}
    print(f"{len(files)} files, {sum(pair[0] for pair in counts.values()):,} tool calls; differing: {differing}")
    for steps in (1_000, 10_000, 30_000):
        with tempfile.TemporaryDirectory() as folder, Memory(Path(folder) / "store") as mem:
            (file := Path(folder) / "long.json").write_text(json.dumps(list(long_run(steps))))
            load, _ = timed(mem.ingest, file)
            fetch, run = timed(mem.trajectory, "long")
            why, causes = timed(run.why, steps)
            rest, _ = timed(run.suspects)
        print(
            f"{steps:,} steps: ingest {load:.2f} s, fetch {fetch * 1000:.0f} ms, "
            f"why {why * 1000:.0f} ms for {len(causes):,} causes, findings and suspects {rest:.2f} s"
        )


if __name__ == "__main__":
    main()
