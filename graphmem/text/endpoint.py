"""A model behind any OpenAI-compatible endpoint: what is sent to it, and what its replies and errors mean."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from graphmem.ledger import fork_gate
from graphmem.values.errors import GraphmemError, InputError, needs_extra
from graphmem.values.rows import shorten

Turns = list[dict[str, str]]  # each with a role and its content

_OPENAI = "https://api.openai.com"
_FORMATS = ("json_schema", "json_object", None)  # the ways to ask for JSON, the strictest first
_ABOUT_FORMAT = re.compile(r"response.?format|json|schema|structured.output|grammar|guided", re.IGNORECASE)
_ABOUT_LENGTH = re.compile(r"context.(length|size|window)|(prompt|input) is too long|too many tokens", re.IGNORECASE)
_CUT_OFF = ("length", "model_length", "max_tokens")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_MAX_EXPLANATION = 500  # characters


class TooLongError(GraphmemError):
    """The prompt or the answer did not fit, so a shorter prompt may succeed."""

    tokens: int | None = None  # that were used all the same


class _FormatError(GraphmemError):
    """The endpoint refused the request, and its explanation points at `response_format`."""


class Endpoint:
    def __init__(
        self,
        user: str,
        base_url: str,
        model: str,
        api_key: str | None,
        timeout: float,
        retries: int,
        options: Mapping[str, Any],
    ) -> None:
        """`user` is the public class that needs it, for the message about a missing extra."""
        with needs_extra("llm", user):
            import openai  # noqa: F401
        if not _origin(base_url):
            raise InputError("base_url must start with http:// or https:// and a host, or be a function")
        if api_key is not None and not (isinstance(api_key, str) and re.fullmatch(r"\s*[ -~]*\s*", api_key)):
            raise InputError("api_key must be one line of ASCII text")
        self._url, self._model, self._key = base_url, model, (api_key or "").strip()
        self._timeout, self._retries, self._options = timeout, retries, dict(options)
        self._formats: tuple[str | None, ...] = (None,) if "response_format" in options else _FORMATS
        self._client: Any = None
        fork_gate.reset_in_child(self)

    def after_fork(self) -> None:
        """On a connection that two processes share, each could read the other's reply."""
        self._client = None

    def reply(self, turns: Turns, schema: Mapping[str, Any]) -> str:
        """The first of the formats that the endpoint takes is kept for later requests."""
        refusals, formats = [], self._formats
        for place, kind in enumerate(formats):
            wanted = {"type": kind, **({"json_schema": schema} if kind == "json_schema" else {})} if kind else None
            try:
                body = self._post(turns, {"response_format": wanted, **self._options})
            except _FormatError as error:
                refusals.append(str(error))
            else:
                self._formats = formats[place:]
                return self._content(body)
        raise GraphmemError(refusals[-1])

    def chat(self, turns: Turns) -> tuple[str, int | None]:
        """A reply in words, and the tokens that it and its prompt used, if the endpoint says."""
        body = self._post(turns, self._options)
        try:
            return self._content(body), _tokens_used(body)
        except TooLongError as error:
            error.tokens = _tokens_used(body)
            raise

    def _post(self, turns: Turns, fields: Mapping[str, Any]) -> str:
        from openai import APIError, APIStatusError

        self._client = client = self._client or self._connect()
        sent = {name: value for name, value in fields.items() if value is not None}
        try:
            return str(
                client.post("/chat/completions", body={"model": self._model, "messages": turns, **sent}, cast_to=str)
            )
        except APIStatusError as error:  # its own message may repeat the key
            status, said = error.status_code, error.response.text
            if 300 <= status < 400:
                said = f"it redirects to {error.response.headers.get('location')}, and no redirect is followed"
            kind = GraphmemError
            if status == 413 or (status in (400, 422, 500) and _ABOUT_LENGTH.search(said)):
                kind = TooLongError
            elif status in (400, 422, 500, 501) and _ABOUT_FORMAT.search(said):
                kind = _FormatError
            raise kind(self._failure(f"HTTP {status}: {_explanation(said) or 'it gave no reason'}")) from None
        except APIError as error:
            raise GraphmemError(self._failure(f"{error.message} {error.__cause__ or ''}")) from None

    def _content(self, body: str) -> str:
        try:
            choice = json.loads(body)["choices"][0]
            ending, message = choice.get("finish_reason"), choice.get("message") or {}
            content, refusal = message.get("content") or "", message.get("refusal")
            if not isinstance(content, str):  # parts, of which some may be reasoning
                refusal = refusal or " ".join(part.get("refusal") or "" for part in content).strip()
                content = "".join(part["text"] for part in content if part.get("type") == "text")
        except (AttributeError, LookupError, TypeError, ValueError):
            raise GraphmemError(self._failure(f"its reply is no chat completion: {_explanation(body)}")) from None
        if refusal:
            raise GraphmemError(f"{self._model} refused: {self._safe(str(refusal))}")
        if ending == "content_filter":
            raise GraphmemError(f"the endpoint's content filter withheld the answer of {self._model}")
        if ending in _CUT_OFF:
            raise TooLongError(
                f"the answer of {self._model} was cut off at its token limit; raise that on the server or in options"
            )
        if ending in _BROKEN_OFF:
            raise GraphmemError(self._failure(f"it broke off its answer, with the finish_reason {ending!r}"))
        return content

    def _connect(self) -> Any:
        from openai import DefaultHttpxClient, OpenAI

        is_local = _origin(self._url)[:2] in (("http", "localhost"), ("http", "127.0.0.1"), ("http", "::1"))
        http = DefaultHttpxClient(
            follow_redirects=False,
            trust_env=not is_local,  # a proxy would be handed the key and the text in the clear
            event_hooks={"request": [self._set_headers]},
        )
        return OpenAI(
            base_url=self._url, api_key="unused", timeout=self._timeout, max_retries=self._retries, http_client=http
        )

    def _set_headers(self, request: Any) -> None:
        """The openai package makes headers of OPENAI_* variables. They are meant for the URL that it would use."""
        authorization = f"Bearer {self._key}" if self._key else None
        if urlsplit(self._url).username:
            authorization = request.headers.get("Authorization")
        if _origin(self._url) != _origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI):
            request.headers.clear()
            request.headers["Host"] = request.url.netloc.decode()
            request.headers["Content-Length"] = str(len(request.content))
            request.headers["Content-Type"] = request.headers["Accept"] = "application/json"
            request.headers["User-Agent"] = "graphmem"
        request.headers.pop("Authorization", None)
        if authorization:
            request.headers["Authorization"] = authorization

    def _failure(self, cause: str) -> str:
        return f"the endpoint for {self._model} failed: {self._safe(cause)}"

    def _safe(self, said: str) -> str:
        """One short line of a server's words, without the key."""
        for secret in filter(None, (self._key, urlsplit(self._url).password)):
            said = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", "[key]", said)
        return shorten(" ".join("".join(c if c.isprintable() else " " for c in said).split()), _MAX_EXPLANATION)


def _origin(url: object) -> tuple[object, ...]:
    """The scheme, host and port. Empty if it is no URL of HTTP."""
    try:
        parts = urlsplit(str(url))
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return ()
    return (parts.scheme, parts.hostname, port) if parts.hostname and parts.scheme in ("http", "https") else ()


def _explanation(body: str) -> str:
    """Servers put it in `error.message`, `error`, `message` or `detail`, or send it as plain text."""
    try:
        found = json.loads(body)
    except ValueError:
        return body.strip()
    for name in ("error", "message", "detail"):
        found = (found.get(name) or found) if isinstance(found, dict) else found
    return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)


def _tokens_used(body: str) -> int | None:
    usage = json.loads(body).get("usage")
    counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int)) or None
