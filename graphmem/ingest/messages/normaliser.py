"""Any JSON that holds messages, to `Message`s. A new spelling is most often one more word in a table here."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from graphmem.ingest.messages import outputs
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import CALL_IDS, KINDS, Fields, decoded, sole_unknown, word
from graphmem.ingest.messages.records import Call, Message, Result, Usage
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import as_text, objects, parsed, timestamp

_ROLE_WORDS = {
    "system": "system developer systemprompt",
    "user": "user human userprompt",
    "assistant": "assistant ai model agent gpt gemini bot chatbot",
    "tool": "tool function ipython observation toolresult toolresponse functionresponse functionresult",
    "call": "functioncall toolcall",  # a message whose content is a call
}
ROLES = {spelling: role for role, spellings in _ROLE_WORDS.items() for spelling in spellings.split()}
_ENVELOPES = ("message", "llmmessage", "payload", "kwargs", "data", "item", "info", "content")
_BODIES = ("parts", "blocks", "content", "contents", "text", "value", "message", "refusal")
_TIMES = ("timestamp", "createdat", "created", "createtime", "time", "ts", "date")

# A call or a result may be marked by its type, or by the key that it is under.
_CALL_LISTS = ("toolcalls", "invalidtoolcalls", "toolinvocations", "toolrequests", "functioncall", "toolcall")
_CALL_KEYS = ("functioncall", "tooluse", "toolcall", "toolinvocation", "executablecode")
_RESULT_KEYS = ("functionresponse", "toolresult", "toolcallresult", "codeexecutionresult")
_CALL_KIND = re.compile(r"(?:tooluse|toolcall|functioncall|tooluseblock)$")
_RESULT_KIND = re.compile(
    r"(?:tool(?:call)?(?:result|return|response|error|output)(?:block)?|call(?:output|result|response)|toolsearchoutput"
    r"|toolexecutioncomplete|functionresult)(?:message)?$"
)
_NAMES = ("toolname", "functionname", "name", "function", "tool")
_ARGUMENTS = """arguments args toolargs toolinput toolkwargs input rawinput parameters params action
    operation""".split()
_ABOUT_A_CALL = {"type", "id", "call_id", "name", "status", "server_label", "output", "outputs", "results", "error"}
_ABOUT_A_CALL |= {"result", "timestamp"}
_NOT_ARGUMENTS = {*_NAMES, *outputs.CONTENTS, *outputs.ABOUT, "custom"}
_ANSWERED = {"outputavailable", "result", "success", "succeeded"}  # said of a call whose tool gave null, too
_UNDER_WAY = {"inprogress", "searching", "interpreting", "generating", "calling", "incomplete"}
_THINKING = {"thinking", "reasoning", "thinkingblock", "redactedthinking", "redactedreasoning"}
_NOT_CONTENT = {"stepstart", "stepfinish", "cachepoint", "sourceurl", "sourcedocument", "source"}
_MEDIA = re.compile("image|audio|video|document|^(?:input)?file|inlinedata|refusal")
_TAGGED = re.compile(r"<(tool_call|tool_response)>((?:(?!</?tool_(?:call|response)>).)*+)</\1>", re.DOTALL)
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>")


def normalise(item: Any, accounts: Accounts, role: str | None = None) -> list[Message]:
    """The messages that one item of a log stands for: none, if it is something else. `role` is the default."""
    if isinstance(item, list) and len(item) == 2 and word(item[0]) in ROLES:
        item = {"role": item[0], "content": item[1]}
    if isinstance(item, list) and len(item) == 2 and _is_call(action := _unwrapped(item[0])[0]):
        if parts := call_of(action, item[0])[:1]:  # LangChain's pair of an action and what came of it
            accounts.read(item)
            return [Message("assistant", parts=parts), Message("tool", parts=[outputs.opened(item[1])])]
    fields, layers = _unwrapped(item)
    own = _role(fields)
    at = next(filter(None, (timestamp(fields[name]) for name in _TIMES if name in fields)), None)
    if own is None or own == "call" or (own == "tool" and _is_call(fields)):
        if parts := _tool_parts(fields, layers[-1] if layers else None):  # an item that is one by itself
            accounts.read(item)
            return [Message("assistant" if isinstance(parts[0], Call) else "tool", parts=parts, at=at)]
        if fields.kind in _THINKING or fields.kind == "reasoningmessage":
            return [Message("assistant", thought=_thinking(fields), at=at)]
    if (role := own or role or _implied_role(fields)) is None or not fields:
        return []
    message = Message(role, name=fields.label("name", "author", "agentname"), at=at, number=fields.get("index"))
    message.records = layers
    if role == "assistant":
        message.id, message.usage = fields.label("id"), usage_of(fields)
        message.name = message.name or (None if own else fields.label("source"))
    return _Builder(message, accounts).build(fields, item, layers)


def within(value: Any, accounts: Accounts, role: str, depth: int = 4) -> list[Message]:
    """The messages of a model's request or response, as a trace holds it. Bare text is said by `role`."""
    value = decoded(value)
    if isinstance(value, str):
        return [Message(role, as_text(value))] if value.strip() else []
    if isinstance(value, list) and depth:
        if len(value) == 2 and word(value[0]) in ROLES:
            return normalise(value, accounts)
        if value and all(_is_content(part) for part in value):
            return normalise({"content": value}, accounts, role)
        return [message for item in value for message in within(item, accounts, role, depth - 1)]
    fields = Fields.of(value)
    if "role" not in fields and depth and not _is_call(fields) and not _is_result(fields):
        told = fields.first("system", "instructions", "systeminstruction") or fields.inner("config").get(
            "systeminstruction"
        )
        system = [Message("system", as_text(told))] if told and role == "user" else []
        if alternatives := fields.first("choices", "candidates", "generations"):  # only the first was taken
            while isinstance(alternatives, list) and alternatives and isinstance(alternatives[0], list):
                alternatives = alternatives[0]
            accounts.read(*objects(alternatives)[1:])
            return within(objects(alternatives)[:1], accounts, role, depth)
        sides = ("input", "prompt", "newmessage", "question", "query", "task") if role == "user" else ("output",)
        if held := fields.first("messages", "contents", *sides):
            return system + within(held, accounts, role, depth - 1)
    return normalise(value, accounts, role if not fields.keys().isdisjoint((*_BODIES, *_CALL_LISTS)) else None)


def joined(messages: list[Message]) -> Iterator[Message]:
    """A response that was logged a block to a line is one message again."""
    last: dict[str | None, Message] = {}
    groups: dict[Message, list[Message]] = {}
    for message in messages:
        head = last.get(message.sub_agent)
        is_same = head and message.id and (head.role, head.name, head.id) == (message.role, message.name, message.id)
        if head and is_same and not head.results:
            groups[head].append(message)
        else:
            last[message.sub_agent], groups[message] = message, [message]
    for head, group in groups.items():
        if len(group) == 1:
            yield head
            continue
        usage = Usage()
        for message in group:
            usage = message.usage.over(usage)  # the last line has the final count
            for call in message.calls:
                call.at, call.index = call.at or message.at, message.index
        text, thought = ("\n".join(filter(None, (getattr(m, name) for m in group))) for name in ("text", "thought"))
        parts = [part for message in group for part in message.parts]
        yield replace(group[-1], text=text, thought=thought, parts=parts, usage=usage)


def _unwrapped(item: Any) -> tuple[Fields, list[dict[str, Any]]]:
    """An item's fields, with those of the message inside it on top; and the objects that they came from."""
    fields, layers = Fields.of(item), [item] if isinstance(item, dict) else []
    own = fields
    while len(layers) < 4 and not (_is_result(own) and not own.keys().isdisjoint(CALL_IDS)):
        name = next((name for name in _ENVELOPES if _is_envelope(own, name)), None)
        if name is None:
            break
        layers.append(own[name])
        if fields.get("type") == "constructor" and isinstance(path := fields.pop("id", None), list) and path:
            fields["type"] = path[-1]  # LangChain names the class
        del fields[name]
        own = Fields.of(layers[-1])
        fields = Fields(fields | own)
    return fields, layers


def _is_envelope(fields: Fields, name: str) -> bool:
    if not isinstance(fields.get(name), dict):
        return False
    if name == "content":
        return "parts" in fields[name]
    if name == "info":
        return "role" in fields[name] and "role" not in fields
    if name == "message" and "content" in fields[name]:
        return "content" not in fields
    return "role" not in fields and not (name == "kwargs" and "lc" not in fields)


def _role(fields: Fields) -> str | None:
    if given := fields.label("role") or fields.inner("role", "author").label("value", "role"):
        return ROLES.get(word(given), given.strip(" .:").lower())
    for name in (*KINDS, "from", "sender", "speaker"):
        if role := ROLES.get(word(fields.get(name)).removesuffix("chunk").removesuffix("message")):
            return role
    return {"request": "user", "response": "assistant"}.get(fields.kind) if "parts" in fields else None


def _implied_role(fields: Fields) -> str | None:
    """Where a log names who speaks, but gives no role."""
    if speaker := fields.label("source", "author", "speaker", "sender", "from"):
        if not fields.keys().isdisjoint(_BODIES):
            return ROLES.get(word(speaker), "assistant" if "source" in fields or "parts" in fields else speaker)
    if any(isinstance(decoded(fields.get(name)), list | dict) and fields[name] for name in _CALL_LISTS):
        return "assistant"
    return "tool" if any(_is_result(Fields.of(part)) for part in objects(fields.get("content"))) else None


def _is_content(part: Any) -> bool:
    """Whether this is a block of a message, and no message or item of its own."""
    fields = Fields.of(part)
    return "role" not in fields and (
        fields.kind == "text"
        or (len(fields) == 1 and not fields.keys().isdisjoint(("text", *_CALL_KEYS, *_RESULT_KEYS)))
    )


def _is_call(fields: Fields) -> bool:
    if _is_result(fields) or "approval" in fields.kind or fields.kind.endswith("start"):  # those only announce one
        return False
    if _CALL_KIND.search(fields.kind) or (fields.label("type") or "").endswith("_call"):
        return not fields.keys().isdisjoint((*_NAMES, *_ARGUMENTS, "callid", "id", "status"))
    if "state" in fields and not fields.keys().isdisjoint(CALL_IDS):  # Vercel's "tool-NAME", and its like
        return True
    if fields.label("tool", "toolname") and not fields.keys().isdisjoint(_ARGUMENTS):
        return True
    return bool(fields.label("name")) and ("arguments" in fields or "args" in fields)


def _is_result(fields: Fields) -> bool:
    if "state" in fields and (fields.label("type") or "").startswith("tool-") and "input" in fields:
        return False  # the rest of its type is the name of a tool
    if _RESULT_KIND.search(fields.kind) or (fields.kind == "retryprompt" and "toolname" in fields):
        return True
    has_id, has_content = (not fields.keys().isdisjoint(names) for names in (CALL_IDS, outputs.CONTENTS))
    is_marked = fields.kind or "role" in fields or "state" in fields
    return has_id and has_content and not is_marked and fields.keys().isdisjoint(_ARGUMENTS)


def _tool_parts(fields: Fields, node: Any) -> list[Call | Result]:
    """The call or the result that an object is, if it is one."""
    if _is_result(fields):
        result = outputs.answer_of(fields, node)
        result.failed = fields.kind.endswith(("retryprompt", "toolerror")) or result.failed
        result.at = timestamp(fields.get("timestamp"))
        return [result]
    if _is_call(fields):
        return call_of(fields, node)
    if "role" in fields or "content" in fields:
        return []
    if inner := fields.inner(*_CALL_KEYS):
        is_code = "executablecode" in fields
        return [Call("code_execution", fields["executablecode"])] if is_code else call_of(inner, node)
    if inner := fields.inner(*_RESULT_KEYS):
        return [outputs.function_response(inner, node)]
    return []


def call_of(fields: Fields, node: Any) -> list[Call | Result]:
    """A call, and its result if the same object holds that. Empty if it has neither a name, nor an id and arguments."""
    given, type = fields, fields.label("type") or ""
    fields = Fields(fields | fields.inner("function", "custom") | fields.inner("state"))
    is_hosted = type.endswith("_call") and not _CALL_KIND.fullmatch(fields.kind)  # as in "web_search_call"
    name = fields.label(*_NAMES)
    if name is None and is_hosted:
        name = type.removesuffix("_call")
    elif name is None and type.startswith("tool-") and "state" in fields:
        name = type.removeprefix("tool-")
    if name is None and not (given.label(*CALL_IDS, "id") and fields.first(*_ARGUMENTS) is not None):
        return []
    arguments = fields.first(*_ARGUMENTS)
    if arguments is None and is_hosted and isinstance(node, dict):
        arguments = {key: value for key, value in node.items() if key not in _ABOUT_A_CALL}
    elif arguments is None:  # under a key that is not known here
        arguments = sole_unknown(fields, _NOT_ARGUMENTS)
    call = Call(name, arguments, given.label(*CALL_IDS, "id"))
    result = outputs.result_of(Fields({k: v for k, v in fields.items() if k not in ("content", "text", "tools")}), node)
    is_done = not fields.keys().isdisjoint(("output", "result", "response", "tooloutput", "toolresult"))
    is_done |= word(fields.get("state")) in _ANSWERED or word(fields.get("status")) in _ANSWERED
    is_done |= is_hosted and "callid" not in fields and word(fields.get("status")) not in _UNDER_WAY
    if is_done or result.failed or result.content is not None:
        result.call, result.at = call, timestamp(fields.get("timestamp"))
        return [call, result]
    return [call]


def _thinking(fields: Fields) -> str:
    said = next(filter(None, map(fields.get, ("thinking", "summary", "reasoning", "text", "content"))), None)
    return "\n".join(map(_thought, said)) if isinstance(said, list) else _thought(said)


def _thought(said: Any) -> str:
    if not isinstance(said, dict):
        return as_text(said)
    fields = Fields.of(said)
    pieces = (fields.label("subject"), fields.label("description", "text", "thinking", "summary"))
    return as_text(": ".join(filter(None, pieces))) or fields.inner("reasoningtext").text("text")


class _Builder:
    """Gathers the blocks of one item. Words that follow a result, or that another role says, are a further message."""

    def __init__(self, message: Message, accounts: Accounts) -> None:
        self._messages, self._accounts = [message], accounts
        self._role = message.role
        self._words: dict[Message, list[str]] = {}
        self._thoughts: dict[Message, list[str]] = {}

    def build(self, fields: Fields, item: Any, layers: list[dict[str, Any]]) -> list[Message]:
        first, body = self._messages[0], next(filter(None, map(fields.get, _BODIES)), None)
        blocks = objects(body) if isinstance(body, list) else []
        if first.role == "tool" and not any(
            _is_result(each := Fields.of(b)) or each.inner(*_RESULT_KEYS) for b in blocks
        ):
            if not (
                isinstance(body, str) and body.lstrip().startswith("<tool_response>") and "toolcallid" not in fields
            ):
                content = fields.first(*outputs.CONTENTS)
                content = _text_blocks(body) if content is None else content
                first.parts.append(outputs.answer_of(Fields(fields | ({"content": content} if content else {})), item))
                self._accounts.read(item)
                return [first]
        if first.role == "call":
            first.role = self._role = "assistant"
            if first_calls := self._calls(body, {}):
                first.parts += first_calls
                self._accounts.read(item)
                return [first]
        extra = fields.inner("additionalkwargs")
        said = fields.first("reasoningcontent", "reasoningtext", "reasoning", "thinking", "thoughts", "thought")
        self._think(
            _thinking(Fields(thinking=said or extra.get("reasoningcontent"))) if first.role == "assistant" else ""
        )
        for block in body if isinstance(body, list) else [body]:
            self._block(block)
        self._listed_calls(fields, extra)
        for message in self._messages:
            message.text = as_text("\n".join(self._words.get(message, ())))
            message.thought = as_text("\n".join(self._thoughts.get(message, ())))
            if message.role == "user" and message.text.startswith(_INJECTED):
                message.role = "system"
        if any(message.parts for message in self._messages):
            self._accounts.opened(*layers)
        return self._messages

    def _listed_calls(self, fields: Fields, extra: Fields) -> None:
        """LangChain lists the same calls up to three times: as blocks, parsed, and as the provider gave them."""
        shown = {call.id: call for message in self._messages for call in message.calls if call.id}
        for holder in (fields, extra):
            listed = [holder[name] for name in _CALL_LISTS if holder.get(name)]
            if parts := [part for each in listed for part in self._calls(each, shown)]:
                self._messages[-1].parts += parts
            if parts or (listed and shown):
                return

    def _calls(self, given: Any, shown: dict[str, Call]) -> list[Call | Result]:
        found: list[Call | Result] = []
        listed = decoded(given)
        for node in listed if isinstance(listed, list) else [listed]:
            if parts := call_of(Fields.of(node), node):
                self._accounts.read(node, given if isinstance(given, str) else None)
                if (same := shown.get(parts[0].id or "")) is None:
                    found += parts
                elif isinstance(parts[0], Call):  # a streamed block lacks them
                    same.arguments = same.arguments or parts[0].arguments
        return found

    def _block(self, block: Any) -> None:
        if isinstance(block, str):
            return self._tagged(block) if "<tool_" in block and self._role != "system" else self._say(block)
        fields, last = Fields.of(block), self._messages[-1]
        if parts := _tool_parts(fields, block):
            last.parts += parts
        elif fields.kind in _THINKING or fields.get("thought") is True or fields.keys() == {"thinking", "signature"}:
            self._think(_thinking(fields))
        elif fields.kind.startswith("instruction"):
            self._say(_text_blocks(fields.get("content")), "system")
        elif "reasoningcontent" in fields:
            self._think(_thought(fields["reasoningcontent"]))
        elif fields.kind in ("systemprompt", "userprompt", "retryprompt", "retryfeedback"):
            self._say(_text_blocks(fields.get("content")), ROLES.get(fields.kind, "user"))
        elif (text := _text_of(fields)) is not None:
            self._block(text)
        elif medium := next(filter(_MEDIA.search, [fields.kind] if fields.kind else fields), None):
            self._say(f"[{fields.label(*KINDS) or medium}]")
        elif fields.kind not in _NOT_CONTENT and "cachepoint" not in fields and block is not None:
            self._say(as_text(block))  # it stays in sight, and unaccounted for
            return None
        return self._accounts.read(block)

    def _tagged(self, text: str) -> None:
        """Open models write their calls, and are shown the results, as JSON between tags."""
        start = 0
        for found in _TAGGED.finditer(text):
            value, parts = parsed(found[2]), list[Call | Result]()
            if found[1] == "tool_call" and self._role == "assistant":
                parts = call_of(Fields.of(value), value)
            elif found[1] == "tool_response" and self._role != "assistant":
                is_wrapped = isinstance(value, dict) and {"name", "content"} <= value.keys()
                parts = [outputs.result_of(Fields.of(value)) if is_wrapped else outputs.opened(found[2].strip())]
            if parts:
                self._say(text[start : found.start()].strip())
                self._messages[-1].parts += parts
                start = found.end()
        self._say(text[start:].strip() if start else text)
        if start and "<tool_call>" not in text[start:]:
            self._accounts.read(text)

    def _say(self, text: str, role: str | None = None) -> None:
        if text:
            self._words.setdefault(self._current(role or self._role), []).append(text)

    def _think(self, text: str) -> None:
        if text:
            self._thoughts.setdefault(self._current(self._role), []).append(text)

    def _current(self, role: str) -> Message:
        last = self._messages[-1]
        if last.role != role or (role == "assistant" and last.parts and isinstance(last.parts[-1], Result)):
            self._messages.append(Message(role, name=last.name, at=last.at, usage=Usage(last.usage.model)))
        return self._messages[-1]


def _text_of(fields: Fields) -> str | None:
    text = fields.first("text", "refusal") if "text" not in fields.kind else fields.first("text", "content")
    text = Fields.of(text).get("value", text)
    if text is None and fields.kind.endswith("text") and len(fields) == 1:
        return ""
    return text if isinstance(text, str) else None


def _text_blocks(body: Any) -> str:
    blocks = body if isinstance(body, list) else [body]
    texts = [block if isinstance(block, str) else _text_of(Fields.of(block)) for block in blocks]
    return as_text(body) if None in texts else "\n".join(map(as_text, texts))
