"""What a tool gave, out of the envelopes that frameworks put around it, and whether it failed."""

import re
from typing import Any

from graphmem.ingest.messages.fields import CALL_IDS, EXIT_CODES, KINDS, Fields, sole_unknown, word
from graphmem.ingest.messages.records import Result
from graphmem.ingest.messages.usage import duration_of
from graphmem.runs.model import as_text, objects, parsed

FAILURES = {"error", "errored", "failed", "failure", "timeout", "timedout", "outputerror"}
FAILURES |= {"outcomefailed", "outcomedeadlineexceeded"}
_NOT_DONE = {"aborted", "blocked", "cancelled", "canceled", "denied", "declined", "rejected", "outputdenied"}
_NOT_DONE |= {"retried", "interrupted", "skipped"}
_ERRORS = ("errortext", "error", "errormessage", "exception")
# Fields that describe a call or a result, and are neither its arguments nor its content.
ABOUT = {*_ERRORS, *CALL_IDS, *KINDS, "id", "role", "name", "toolname", "function", "status", "state", "outcome"}
ABOUT |= {"metadata", "additionalkwargs", "responsemetadata", "provideroptions", "providermetadata", "cachecontrol"}
ABOUT |= {"toolcallids", "extra", "usage", "caller", "providerdetails", "timestamp"}
CONTENTS = """content output result response toolresult tooloutput toolreturn toolresponse outputs results tools
    contents""".split()

# Where shells of coding agents state an exit code: in a header, or in a last line or two.
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Command): .*\n){0,3}(?:Error: )?"
    r"(?:Exit code:? |exitcode: |Process exited with code |<returncode>)(-?\d{1,10})\b"
)
_FOOTER = re.compile(
    r"^(?:Exit Code: |\[(?:The command completed|Command finished) with exit code |<exited with exit code "
    r"|Command exited with code )(-?\d{1,10})\b.{0,20}(?:\n(?:Signal|Background PIDs|Process Group PGID):.*){0,3}\s*\Z",
    re.MULTILINE,
)
_SETTING = re.compile(r"on(?:tool)?error|^(?:handle|ignore|raise|allow|retry|no|show|log)")  # what to do about one
_WALL_TIME = re.compile(r"^Wall time:? (\d{1,6}(?:\.\d{1,9})?) seconds", re.MULTILINE)
_REFUSED = re.compile(
    r"(?:apply_patch|exec_command|write_stdin|exec|Script)(?: verification)? failed\b|execution error:|patch rejected"
    r"|(?:Wall time: .{0,30}\n)?aborted by user|command timed out after|unsupported (?:custom tool )?call:"
    r"|exec command rejected|tool call error:"
)


def result_of(fields: Fields, node: Any = None) -> Result:
    """A record that is a result, or that holds one beside its call."""
    content = next((fields[name] for name in CONTENTS if fields.get(name) not in (None, "")), None)
    if content is None and ("stdout" in fields or "stderr" in fields):
        content = _streams(fields)
    elif content is None:
        content = fields.first("text", "value", "data")
    result = opened(content)
    result.id = fields.label(*CALL_IDS) or _first_id(fields) or fields.inner("additionalkwargs").label(*CALL_IDS)
    result.id = result.id or fields.label("id")
    result.name, result.node = fields.label("toolname", "name", "function", "tool"), node
    result.duration = duration_of(fields) or result.duration
    return stated(result, fields)


def answer_of(fields: Fields, node: Any) -> Result:
    """A record that is surely a result. What it holds under a key that is not known here is its content."""
    result = result_of(fields, node)
    if result.content is None and fields.keys().isdisjoint(CONTENTS) and (held := sole_unknown(fields, ABOUT)):
        inner = result_of(Fields.of(held))
        result.content, result.exit_code = held if inner.content is None else inner.content, inner.exit_code
        result.failed = result.failed or inner.failed
    return result


def is_flagged(fields: Fields) -> bool:
    """By a field such as `is_error`, `tool_call_error` or `failed`."""
    flags = (
        name
        for name, value in fields.items()
        if _is_set(name, value) and name.endswith(("error", "errormessage", "failed"))
    )
    return any(not _SETTING.search(name) for name in flags)


def _is_set(name: str, value: Any) -> bool:
    """Databases and span attributes write a flag as 1 or "true". Under a name such as `failed`, 1 may be a count."""
    return value is True or (name.startswith(("is", "has")) and (value == 1 or word(value) == "true"))


def stated(result: Result, fields: Fields) -> Result:
    """With the status that a record gives it. Any sign of failure wins."""
    code = fields.first(*EXIT_CODES)
    code = int(code) if isinstance(code, str) and re.fullmatch(r"-?[0-9]{1,9}", code) else code
    result.exit_code = code if type(code) is int else result.exit_code
    flag, error = fields.first("iserror", "toolresultiserror"), next(filter(None, map(fields.get, _ERRORS)), None)
    words = {word(fields.get(name)) for name in ("status", "state", "outcome")}
    is_denied = fields.first("success", "ok") is False or 400 <= (fields.number("statuscode", "httpstatus") or 0) < 600
    if is_flagged(fields) or error or words & (FAILURES | _NOT_DONE) or is_denied:
        result.failed = True
        if result.content in (None, "", [], {}) and not isinstance(error, bool):
            result.content = Fields.of(error).get("message") or error
    elif flag is False and not result.failed:
        result.failed, result.exit_code = False, code if type(code) is int else None  # whatever its text says
    if result.exit_code:
        result.failed = True
    return result


def opened(content: Any, depth: int = 4) -> Result:
    """Only what is surely an envelope is opened. Any other JSON is the tool's own."""
    value = parsed(content) if isinstance(content, str) else content
    if depth and (result := _envelope(value, isinstance(content, str), depth - 1)):
        return result
    result = Result(content)
    if isinstance(value, dict | list) and as_text(value)[:1] in "[{":
        return result
    text = as_text(content)
    if found := _HEADER.match(text) or _FOOTER.search(text, max(0, len(text) - 400)):
        result.exit_code = int(found[1])
    elif _REFUSED.match(text) or (text.startswith("content=") and text.endswith(" status='error'")):  # or printed
        result.failed = True
    if timed := _WALL_TIME.search(text, 0, 100):
        result.duration = float(timed[1])
    return result


def function_response(fields: Fields, node: Any) -> Result:
    """Gemini wants an object, so a tool's plain output is put under one key."""
    response = fields.get("response")
    if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"output", "result", "error"}:
        rest = {name: value for name, value in fields.items() if name != "response"}
        return result_of(Fields(rest | response), node)
    return answer_of(fields, node)


def _envelope(value: Any, was_text: bool, depth: int) -> Result | None:
    if isinstance(value, list):
        return _blocks(value, was_text, depth) if value and len(objects(value)) == len(value) else None
    fields = Fields.of(value)
    if fields.kind in ("tool", "constructor") and "toolcallid" in (inner := fields.inner("data", "kwargs")):
        fields = inner
    if "toolcallid" in fields and "content" in fields:  # LangChain's ToolMessage
        result = stated(opened(fields["content"], depth), fields)
        result.id = fields.label("toolcallid")
        return result
    if "goto" in fields and (sent := objects(fields.inner("update").get("messages"))):  # LangGraph's Command
        return _envelope(sent[-1], was_text, depth)
    if isinstance(fields.get("content"), list) and ("iserror" in fields or _is_mcp(fields)):
        return stated(opened(fields["content"] or fields.get("structuredcontent"), depth), fields)
    if fields.keys() == {"output", "metadata"} and "exitcode" in (about := fields.inner("metadata")):  # Codex
        return stated(Result(fields["output"], duration=duration_of(about)), about)
    if was_text:
        return None
    if fields.kind in ("text", "json", "content", "errortext", "errorjson", "executiondenied") and (
        fields.keys() <= {"type", "value", "reason", "provideroptions"}
    ):  # Vercel's
        result = opened(fields.first("value", "reason"), depth)
        result.failed = fields.kind.startswith(("error", "execution")) or result.failed
        return result
    if fields.kind.endswith("resulterror"):  # Anthropic's server tools
        return Result(value, failed=True)
    if fields.kind.endswith("executionresult"):
        return stated(Result(value), fields)
    return None


def _blocks(blocks: list[dict[str, Any]], was_text: bool, depth: int) -> Result | None:
    if all("outcome" in block and "stdout" in block for block in blocks):  # one for each command of a shell call
        outcomes = [Fields.of(block["outcome"]) for block in blocks]
        codes = [code for outcome in outcomes if type(code := outcome.get("exitcode")) is int]
        timed_out = any(outcome.kind == "timeout" for outcome in outcomes)
        text = "\n".join(
            filter(None, [*(_streams(Fields.of(block)) for block in blocks), "timed out" if timed_out else ""])
        )
        code = next(filter(None, codes), 0 if codes and not timed_out else None)
        return Result(text, failed=timed_out or bool(code), exit_code=code)
    if was_text:
        return None
    if response := Fields.of(blocks[0]).inner("functionresponse"):
        return function_response(response, None)
    if all(block.keys() in ({"text"}, {"json"}) for block in blocks):  # Bedrock's
        return opened("\n".join(as_text(next(iter(block.values()))) for block in blocks), depth)
    return None


def _is_mcp(fields: Fields) -> bool:
    blocks = objects(fields["content"])
    return bool(blocks) and fields.keys() <= {"content", "structuredcontent", "meta"} and "type" in blocks[0]


def _streams(fields: Fields) -> str:
    return "\n".join(filter(None, (fields.text("stdout"), fields.text("stderr"))))


def _first_id(fields: Fields) -> str | None:
    ids = fields.get("toolcallids")
    return str(ids[0]) if isinstance(ids, list) and ids else None
