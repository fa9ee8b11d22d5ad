"""A system behind the black-box HTTP routes."""

import http.client
import json
from collections.abc import Sequence
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from graphmem.lab.systems import Reply, System, Unsupported, reply_of, texts_in
from graphmem.lab.trials import Script
from graphmem.values.errors import GraphmemError, InputError, quoted

NAMESPACE = "graphmem-eval"

_TIMEOUT_SECONDS = 900  # a peer may ask a slow model several times for one turn
_MAX_REPLY_BYTES = 32 * 2**20
_REQUIRED_ROUTES = ("reset", "observe", "query")
_NOT_OFFERED = (403, 404, 405, 501)
_OPTIONAL_FIELDS = {"valid_at", "known_at", "revises", "kind"}


class Client:
    """It follows no redirect and no proxy, so the token goes to that host alone."""

    def __init__(self, url: str, token: str | None) -> None:
        try:
            parts = urlsplit(url)
            is_plain = parts.hostname and parts.port != 0 and not (parts.username or parts.password or parts.query)
        except ValueError:
            is_plain = False
        if not is_plain or parts.scheme not in ("http", "https"):
            raise InputError("the URL must be like http://localhost:8470; a token goes in GRAPHMEM_TOKEN")
        self.url, self._parts = url.rstrip("/"), parts
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def call(self, route: str, body: dict[str, Any] | None) -> Any:
        status, text = self._exchange(route, body)
        refuses_a_field = status in (400, 422) and not _OPTIONAL_FIELDS.isdisjoint(body or ())
        if refuses_a_field or (status in _NOT_OFFERED and route not in _REQUIRED_ROUTES):
            raise Unsupported(f"/{route} gave {status}")
        try:
            said = json.loads(text)
        except (ValueError, RecursionError):
            said = text
        if not 200 <= status < 300:
            why = said.get("message", said) if isinstance(said, dict) else said
            raise GraphmemError(f"{self.url}/{route} gave {status}: {quoted(why, 200)}")
        return said

    def _exchange(self, route: str, body: dict[str, Any] | None) -> tuple[int, str]:
        kind = http.client.HTTPSConnection if self._parts.scheme == "https" else http.client.HTTPConnection
        path = f"{self._parts.path.rstrip('/')}/{route}?namespace={NAMESPACE}"
        try:
            with closing(kind(self._parts.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
                sent = None if body is None else json.dumps(body).encode()
                connection.request("GET" if body is None else "POST", path, sent, self._headers)
                response = connection.getresponse()
                return response.status, response.read(_MAX_REPLY_BYTES).decode(errors="replace")
        except (OSError, http.client.HTTPException, ValueError) as error:
            why = getattr(error, "strerror", None) or type(error).__name__  # a message may quote the token
            raise GraphmemError(f"cannot reach {self.url}/{route}: {why}") from None


class Remote(System):
    def __init__(self, script: Script, client: Client) -> None:
        self._client = client
        client.call("reset", {})
        super().__init__(script)

    def write(self, verb: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if verb == "define":  # /add carries a cardinality, and what a text means is the system's own affair
            if arguments["depends_on"] and any(event.add for event in self.script.events):
                self._client.call(verb, arguments)
            return {}
        if verb == "add" and (defined := self.script.relations.get(arguments["relation"])):
            arguments = {**arguments, "cardinality": defined.cardinality}
        if "names" in arguments:
            keys = ("entity", "alias") if verb == "alias" else ("duplicate", "into")
            arguments = dict(zip(keys, arguments["names"], strict=True))
        said = self._client.call(verb, {"ids": [arguments["id"]]} if verb == "erase" else arguments)
        return said if isinstance(said, dict) else {}

    def ask(self) -> Reply:
        query = {"query": self.script.question, "speaker": self.script.speaker, **self.moment()}
        said = self._client.call("query", query)
        if not isinstance(said, dict) or said.keys().isdisjoint(("answer", "answers")):
            raise GraphmemError(f"{self._client.url}/query must give an object with an `answer`, not {quoted(said)}")
        return reply_of(said)

    def held(self, slot: Sequence[str]) -> list[str] | None:
        said = self._optional("facts", self.lookup(slot))
        return texts_in(said["facts"], "object") if isinstance(said, dict) and "facts" in said else None

    def stored(self, slot: Sequence[str] | None) -> str | None:
        said = self._optional("trace", None)
        return None if said is None else json.dumps(said, ensure_ascii=False)

    def _optional(self, route: str, body: dict[str, Any] | None) -> Any:
        try:
            return self._client.call(route, body)
        except Unsupported:
            return None
