"""Shorthand that several test files share."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from contextlib import contextmanager
from datetime import UTC, datetime


def utc(*parts):
    return datetime(*parts, *[1] * (3 - len(parts)), tzinfo=UTC)


def years(facts):
    """As in "London 2020..2024, Berlin 2024.."."""

    def year(moment):
        return moment.year if moment else ""

    return ", ".join(f"{f.object} {year(f.valid_from)}..{year(f.valid_to)}" for f in facts)


def objects(facts):
    return [fact.object for fact in facts]


def chat(*steps, task="Please help."):
    """OpenAI messages from (tool, arguments, result) calls and (reply, answer) exchanges."""
    messages = [{"role": "user", "content": task}]
    for number, step in enumerate(steps):
        if len(step) == 2:
            messages += [{"role": "assistant", "content": step[0]}, {"role": "user", "content": step[1]}]
            continue
        tool, arguments, result = step
        call = {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": tool, "arguments": json.dumps(arguments)},
        }
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        if result is not None:
            content = result if isinstance(result, str) else json.dumps(result)
            messages.append({"role": "tool", "tool_call_id": f"call_{number}", "content": content})
    return messages


def saved(folder, value, name="run.json"):
    (folder / name).write_text(json.dumps(value))
    return folder / name


def command(code, *arguments):
    return [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]


def python(code, *arguments, **options):
    """Run code in a process of its own, and give what it printed."""
    done = subprocess.run(command(code, *arguments), capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def files_with(folder, text):
    """The files under `folder` that hold `text`, in any case."""
    needle = text.lower().encode()
    return [file.name for file in folder.rglob("*") if file.is_file() and needle in file.read_bytes().lower()]


def log_of(mem):
    with mem._ledger.read() as snap:
        return list(snap.entries())


@contextmanager
def unwritable(store):
    """A copy of a store that this process can only read. Root may write anywhere, so it becomes another user."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(shutil.copy(os.path.join(store, "log.sqlite"), folder), 0o444)
        os.chmod(folder, 0o555)
        if is_root := os.getuid() == 0:
            os.setresuid(65534, 65534, 0)
        try:
            yield folder
        finally:
            if is_root:
                os.setresuid(0, 0, 0)
