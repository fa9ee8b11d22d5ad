"""ChatGPT's `conversations.json`. A conversation is a tree, in which each edit and each further answer is a branch."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.chats.turns import NO_TEXT, NOTICE, REPLACED, WORKINGS, Identity, Reading, Turn, branch
from graphmem.ingest.messages.fields import Fields

NAME = "ChatGPT"
_CITATION = re.compile(" ?\ue200(?!entity)[^\ue200\ue201]*\ue201")  # what the page draws as a link or a widget
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')


def matches(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(nodes := value.get("mapping"), dict):
        return False
    has_messages = any(isinstance(node, dict) and "message" in node for node in nodes.values())
    return has_messages or (not nodes and "create_time" in value)


def read(value: Any, reading: Reading) -> Iterator[Turn]:
    conversation, nodes = Fields.of(value), {id: Fields.of(node) for id, node in value["mapping"].items()}
    shown = _shown(nodes, conversation.label("currentnode"))
    reading.omit(REPLACED, sum("message" in nodes[id] for id in nodes.keys() - set(shown)))
    thread, began = conversation.label("conversationid", "id"), conversation.first("createtime", "updatetime")
    for id in shown:
        if not (message := nodes[id].inner("message")):
            continue
        role, content = message.inner("author").label("role"), message.inner("content")
        text, time = _text(content), message.get("createtime") or None
        if role == "system":
            reading.omit(NOTICE, bool(text))
        elif role not in ("user", "assistant") or _is_working(message, content):
            reading.omit(WORKINGS)
        elif message.inner("metadata").first("isvisuallyhiddenfromconversation", "isusersystemmessage") or (
            content.label("contenttype") or ""
        ).endswith("editable_context"):
            reading.omit("hidden, such as custom instructions")
        elif not text.strip():
            reading.omit(NO_TEXT)
        else:
            identity = Identity(role, text, time, None, id, NAME)
            yield Turn(identity, role, text, time, thread, id, is_own=role == "user", session_time=began)


def _shown(nodes: dict[str, Fields], current: str | None) -> list[str]:
    """The branch that was on the page. If the export does not say, the one with the latest message."""
    parents = {id: node.label("parent") for id, node in nodes.items()}
    for id, node in nodes.items():
        for child in node["children"] if isinstance(node.get("children"), list) else ():
            if str(child) in parents:
                parents[str(child)] = parents[str(child)] or id
    if not any(parents.values()):
        return list(nodes)
    if current not in nodes:
        inner = set(parents.values())
        leaves = [id for id in reversed(nodes) if id not in inner]
        current = max(leaves, key=lambda id: nodes[id].inner("message").number("createtime") or 0, default=None)
    return branch(parents, current)


def _is_working(message: Fields, content: Fields) -> bool:
    is_thought = content.label("contenttype") in ("thoughts", "reasoning_recap") or message.get("channel") == "analysis"
    return is_thought or message.get("recipient", "all") != "all"


def _text(content: Fields) -> str:
    """A part is a text, the transcript of speech, or a pointer to a picture or a recording."""
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content.name("text")]
    texts = (part if isinstance(part, str) else Fields.of(part).name("text") for part in parts)
    return _CITATION.sub("", _ENTITY.sub(r"\1", "\n".join(filter(None, texts))))
