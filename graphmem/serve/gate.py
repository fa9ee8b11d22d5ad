"""What every HTTP request passes through: access, the size of its body, and the metrics."""

import time

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphmem.serve import otlp
from graphmem.serve.access import Access

_ROUTES_WITHOUT_TOKEN = ("/health", "/openapi.json")
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30)


def refusal(status: int, error: str, message: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"error": error, "message": message.encode(errors="replace").decode()}, status, headers)


class Gate:
    def __init__(self, app: ASGIApp, access: Access, max_body: int, metrics: CollectorRegistry) -> None:
        self._app, self._access, self._max_body = app, access, max_body
        self._seconds = Histogram("graphmem_request_seconds", "Latency.", ["route"], buckets=_BUCKETS, registry=metrics)
        self._errors = Counter("graphmem_errors", "Refusals and failures.", ["route", "status"], registry=metrics)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._admit(scope, receive, noting)
        finally:
            route = getattr(scope.get("route"), "path", "other")  # never the client's own words
            self._seconds.labels(route).observe(time.perf_counter() - start)
            if status >= 400:
                self._errors.labels(route, status).inc()

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (refused := self._check(scope, Headers(scope=scope))) is not None:
            await refused(scope, receive, send)
            return
        body = bytearray()
        message: Message = {"more_body": True}
        while message.get("more_body"):  # read here, since a chunked body states no length
            message = await receive()
            body += message.get("body", b"")
            if len(body) > self._most(scope):
                await self._too_large(scope)(scope, receive, send)
                return
        waiting: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        await self._app(scope, replay, send)

    def _check(self, scope: Scope, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "")
        if not self._access.knows_host(host):
            return refusal(403, "Forbidden", "this server does not go by that Host; start it with --allow-host")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Forbidden", "pages from another Origin may not call this server")
        try:
            is_open = scope["path"] in _ROUTES_WITHOUT_TOKEN
            scope["namespaces"] = [] if is_open else self._access.grant(headers.get("authorization", ""))
        except KeyError:
            return refusal(401, "Unauthorized", "send a known token, as Authorization: Bearer TOKEN")
        length = headers.get("content-length", "")
        return self._too_large(scope) if length.isdecimal() and int(length) > self._most(scope) else None

    def _most(self, scope: Scope) -> int:
        return max(self._max_body, otlp.MAX_BODY if scope["path"] == otlp.PATH else 0)

    def _too_large(self, scope: Scope) -> JSONResponse:
        return refusal(413, "LimitError", f"the body is over the limit of {self._most(scope):,} bytes")
