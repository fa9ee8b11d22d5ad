"""SWE-agent's `.traj` files."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.transcript import messages_in, transcribe
from graphmem.ingest.messages.usage import duration_of
from graphmem.runs.model import Run, as_text, objects

RANK = 30
NAME = "SWE-agent"

# The commands of its own tool bundles. Anything else is run by the shell.
_COMMANDS = {"open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "submit"}
_COMMANDS |= {"find_file", "search_file", "search_dir", "str_replace_editor", "filemap"}
_REFUSED = re.compile(
    r"\s*(?:Your proposed edit has introduced|Your edit was not applied|No replacement was|File .* not found)"
)
_ISSUE = re.compile(  # only the first opening is tried: if nothing closes it, nothing closes a later one
    r"(?>.*?(?:ISSUE:|<pr_description>))(?:\s*+(.*?)(?:\nINSTRUCTIONS:|</pr_description>)|\s*\nINSTRUCTIONS:)", re.S
)


def matches(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    if objects(document.get("trajectory")):
        return "environment" in document or "history" in document
    return any("message_type" in message for message in objects(document.get("history")))


def read(document: dict[str, Any], accounts: Accounts) -> Iterator[Run]:
    history = [message for message in objects(document.get("history")) if not message.get("is_demo")]
    prompt = next((as_text(message.get("content")) for message in history if message.get("role") == "user"), "")
    issue = (found[1] or "").rstrip() if (found := _ISSUE.match(prompt)) else prompt
    if not document.get("trajectory"):  # a demonstration, which has only its messages
        accounts.opened(*history)  # the task is labelled an observation too
        run = transcribe(NAME, messages_in(document["history"], accounts), accounts)
        run.task = issue
        yield run
        return
    run = Run(NAME)
    accounts.read(document.get("history"), *objects(document["trajectory"]))  # the one repeats the other
    for message in history[:1]:
        system = as_text(message.get("content")) if message.get("role") == "system" else ""
        run.instructions(system + prompt.replace(issue, ""))
    if issue:
        run.message(issue)
    for index, step in enumerate(objects(document["trajectory"])):
        command = as_text(step.get("action")).strip()
        word = next(iter(command.split(maxsplit=1)), "")
        tool = word if word in _COMMANDS else "bash"
        action = run.call(tool, command, thought=as_text(step.get("thought")), source_index=index)
        action.duration = duration_of(Fields.of(step))
        if (observed := step.get("observation")) is not None:
            failed = True if _REFUSED.match(as_text(observed)) else None if tool == "bash" else False
            run.result(action, observed, failed)
    yield run.describe(document)
