"""A tool's own answer, out of what frameworks, protocols and shells wrap it in. A wrapper's ids name nothing."""

import ast
import json
import re
import warnings
from typing import Any

from graphmem.runs.model import parsed
from graphmem.runs.tools.ids import words

_CALL_IDS = {"tool_call_id", "tool_use_id"}
_ROLES = ("tool", "function", "assistant", "ai", "human", "system", "model")
_RESULT_TYPES = ("tool_result", "tool-result", "tool-return", "function_call_output", "mcp_tool_result", "mcp_call")
_HOLDERS = {"functionResponse", "function_response", "toolResult", "tool_result"}
_CARGO = ("structuredContent", "structured_content", "content", "output", "result", "response", "body", "json", "data")
_CARGO_OF_A_PROCESS = ("stdout", "output", "text")
_AROUND_CARGO = frozenset(
    """id name tool tool_name type status status_code status_text code ok success successful error is_error meta
    metadata headers url method reason elapsed duration duration_ms jsonrpc call_id request_id log_id stderr exit_code
    returncode interrupted is_image exception_info""".split()
)
_ONLY_AROUND_CARGO = {"jsonrpc", "status_code", "headers", "exit_code", "returncode", "stderr", "is_error", "call_id"}
_HEADERS = re.compile(r"(?:HTTP/[\d.]+ [123]\d\d[^\n]*\n(?:[^\r\n]+\r?\n)*\r?\n)+")
_OUTPUT = re.compile(r"<output>|^Output:\n|^```(?:json)?\n", re.MULTILINE)
_AFTER_OUTPUT = re.compile(r"(?:</output>|```|(?:HTTP[\w ]{0,12}:? ?)?[23]\d\d)?")
_MAX_LAYERS = 8
_MAX_LITERAL_LENGTH = 1_000_000


def answer(text: str) -> Any:
    """The object or array that a result holds, or None."""
    return opened(decoded(text))


def opened(value: Any, layers: int = _MAX_LAYERS) -> Any:
    """What is inside all wrappers. None if that is only words, or if a wrapper says that the call failed."""
    if not layers:
        return None
    if isinstance(value, list) and value and all(map(_is_block, value)):
        parts = [opened(_cargo_of_block(block), layers - 1) for block in value]
        parts = [part for part in parts if part is not None]
        return parts[0] if len(parts) == 1 else parts or None
    if isinstance(value, str):
        return opened(inner, layers - 1) if (inner := decoded(value)) is not None else None
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    if _is_block(value):
        return opened([value], layers)
    if len(value) == 1 and value.keys() <= _HOLDERS:
        return opened(next(iter(value.values())), layers - 1)
    if "lc" in value and "kwargs" in value:  # a LangChain object, of which only a tool's message holds an answer
        return opened(value["kwargs"], layers - 1) if is_wrapper(value["kwargs"]) else None
    if not is_wrapper(value):
        return value
    code = value.get("status_code", value.get("statusCode", value.get("status")))
    if code == "error" or (type(code) is int and code >= 400) or value.get("isError") or value.get("is_error"):
        return None
    if value.get("role", value.get("type")) in _ROLES[2:]:  # what a model or a person said is no tool's report
        return None
    return opened(next((value[name] for name in (*_CARGO, *_CARGO_OF_A_PROCESS) if value.get(name)), None), layers - 1)


def is_wrapper(value: Any) -> bool:
    if not isinstance(value, dict) or len(value) > 30:
        return False
    cargo = {name for name in (*_CARGO, *_CARGO_OF_A_PROCESS) if name in value}
    others = {"_".join(words(name)) for name in value.keys() - cargo}
    if ("lc" in value and "kwargs" in value) or value.get("object") in ("chat.completion", "response"):
        return True
    if not cargo:
        return "role" in value and "parts" in value
    is_message = value.get("role") in _ROLES or value.get("type") in _ROLES or others & {"additional_kwargs"}
    if others & _CALL_IDS or value.get("type") in _RESULT_TYPES or (is_message and cargo & {"content", "data"}):
        return True
    if not others <= _AROUND_CARGO:
        return False
    is_call = {"name", "id"} >= others >= {"name"} and "response" in cargo  # Gemini's
    has_blocks = isinstance(content := value.get("content"), list) and bool(content) and all(map(_is_block, content))
    is_bare = len(cargo) == 1 and others <= {"ok", "success", "status"} and _holds_json(value[next(iter(cargo))])
    is_http = type(value.get("status")) is int and "id" not in others
    is_only_around = bool(others & _ONLY_AROUND_CARGO) and ("id" not in others or bool(others & {"jsonrpc", "call_id"}))
    return is_only_around or is_call or (has_blocks and "id" not in others) or is_bare or is_http


def _holds_json(cargo: Any) -> bool:
    return isinstance(cargo, str) or is_wrapper(cargo)


def _is_block(value: Any) -> bool:
    """One part of a message's content."""
    if not isinstance(value, dict):
        return False
    if value.get("type") in ("text", "json", "output_text", "input_text", "image", "resource", "resource_link"):
        known = {"type", "text", "json", "value", "annotations", "_meta", "meta", "data", "mimeType", "resource"}
        return value.keys() <= known or str(value.get("id")).startswith("lc_")
    return len(value) == 1 and value.keys() <= {"json", "text"} and _is_encoded(*value.values())


def _is_encoded(value: Any) -> bool:
    return not isinstance(value, str) or value.lstrip()[:1] in ("{", "[")


def _cargo_of_block(block: dict[str, Any]) -> Any:
    inner = block["resource"] if isinstance(block.get("resource"), dict) else block
    return next((inner[name] for name in ("text", "json", "value") if name in inner), None)


def decoded(text: str) -> Any:
    """JSON, also after HTTP headers or inside a shell's report, or a Python dict as `str` writes it."""
    if (value := parsed(text)) is not None:
        return value
    if text.startswith(('"{', '"[')) and (quoted := parsed(f"[{text}]")):
        return parsed(quoted[0])
    if text.startswith(("{'", "[{'")) and len(text) <= _MAX_LITERAL_LENGTH:
        try:
            with warnings.catch_warnings(action="ignore"):
                return parsed(json.dumps(ast.literal_eval(text), default=str))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
    if text.lstrip()[:1] not in ("{", "[") and (mark := _OUTPUT.search(text, 0, 300)):
        text = text[mark.end() :].lstrip()
    if headers := _HEADERS.match(text):
        text = text[headers.end() :]
    end = max(text.rfind("}"), text.rfind("]")) + 1
    return parsed(text[:end]) if _AFTER_OUTPUT.fullmatch(text[end:].strip()) else None
