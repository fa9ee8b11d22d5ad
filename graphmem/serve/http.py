"""The operations over HTTP, by namespace, with health, metrics and the routes that test harnesses drive."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib.metadata import version
from typing import Annotated, Any

import anyio
import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from fastapi.security import HTTPBearer
from prometheus_client import CollectorRegistry, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException as Refused

from graphmem.serve import harness, otlp, requests
from graphmem.serve.access import Access
from graphmem.serve.gate import Gate, refusal
from graphmem.serve.operations import OPERATIONS, Operation
from graphmem.serve.results import bounded
from graphmem.serve.service import Service, explain_arguments
from graphmem.values.errors import GraphmemError, InputError, LimitError, NotFoundError, QueryError, StoreError

SIZE = 2_000_000  # characters in one answer

_STATUSES = {LimitError: 413, InputError: 400, QueryError: 400, NotFoundError: 404, StoreError: 503, GraphmemError: 500}
_REFUSALS = {
    400: "Bad input",
    401: "No known token",
    403: "Not allowed",
    404: "No such thing",
    413: "Too large",
    415: "Not a type that it reads",
    422: "Wrong arguments",
    503: "The store is out of reach",
}


class Problem(BaseModel):
    error: str
    message: str


class Done(BaseModel):
    status: str


def _namespace(request: Request, namespace: Annotated[str, Query(min_length=1, max_length=1000)] = "default") -> str:
    if (granted := request.scope["namespaces"]) is not None and namespace not in granted:
        raise HTTPException(403, "this token is not for that namespace")
    return namespace


Namespace = Annotated[str, Depends(_namespace)]


def application(service: Service, access: Access, *, body: int, allow_reset: bool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await anyio.to_thread.run_sync(service.close)

    problems: dict[int | str, dict[str, Any]] = {
        code: {"model": Problem, "description": about} for code, about in _REFUSALS.items()
    }
    no_pages: dict[str, Any] = {"docs_url": None, "redoc_url": None}  # they would load scripts from elsewhere
    app = FastAPI(title="graphmem", version=version("graphmem"), lifespan=lifespan, responses=problems, **no_pages)
    guarded = [Depends(HTTPBearer(auto_error=False))] if access.needs_token else []  # only described: the gate checks
    metrics = CollectorRegistry()
    app.add_middleware(Gate, access=access, max_body=body, metrics=metrics)
    _explain_errors(app)
    exporters = anyio.CapacityLimiter(2)  # a batch takes much memory to read

    def route(method: str, path: str, model: Any = None, **about: Any) -> Callable[[Any], Any]:
        return app.api_route(
            path, methods=[method], response_model=model, dependencies=guarded, operation_id=path[1:], **about
        )

    for operation in service.operations.values():
        about = {"summary": operation.name, "description": operation.description}
        route("POST", f"/{operation.name}", operation.result, **about)(_endpoint(service, operation))

    @route("POST", "/query", harness.Scored)
    def query(asked: requests.Recall, namespace: Namespace) -> Response:
        """`recall`, with one answer for a test harness to score."""
        return JSONResponse(harness.answered(service.run("recall", namespace, asked)))

    @route("GET", "/trace", harness.Trace)
    def trace(namespace: Namespace, limit: Annotated[int, Query(ge=1, le=10_000)] = 200) -> Response:
        """What the latest entries of the log did: each text, and the claims that were drawn from it."""
        with service.sessions.of(namespace) as session:
            return JSONResponse(bounded(harness.trace(session.memory, limit), SIZE))

    @route("POST", "/reset", Done)
    def reset(namespace: Namespace) -> Done:
        """Destroy the namespace. Only on a server that was started with --allow-reset."""
        if not allow_reset:
            raise HTTPException(403, "reset is off; start the server with --allow-reset")
        with service.sessions.of(namespace) as session:
            session.memory.clear()
        return Done(status="reset")

    @route("POST", otlp.PATH, response_class=Response)
    async def traces(request: Request, namespace: Namespace) -> Response:
        """OTLP over HTTP, in protobuf or JSON. Each trace becomes a run."""
        type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        encoding = request.headers.get("content-encoding", "identity").strip().lower()
        if type not in (otlp.PROTOBUF, otlp.JSON) or encoding not in otlp.ENCODINGS:
            raise HTTPException(415, f"send {otlp.PROTOBUF} or {otlp.JSON}, plain or in gzip")
        sent, most = await request.body(), max(body, otlp.MAX_BODY)
        await anyio.to_thread.run_sync(
            lambda: service.take_spans(namespace, otlp.decoded(sent, type, encoding, most)), limiter=exporters
        )
        return Response(b"{}" if type == otlp.JSON else b"", media_type=type)

    @route("GET", "/metrics", response_class=PlainTextResponse)
    async def measured() -> Response:
        """Latency and errors by route, for Prometheus."""
        return PlainTextResponse(generate_latest(metrics))

    probes = anyio.CapacityLimiter(2)  # threads of its own, so that it answers while all the others are busy

    @app.get("/health", operation_id="health")
    async def health() -> Done:
        """Whether the store can be read. It needs no token."""
        try:
            await anyio.to_thread.run_sync(service.check, limiter=probes)
        except StoreError:
            raise HTTPException(503, "the store is out of reach") from None
        return Done(status="ok")

    return app


def _endpoint(service: Service, operation: Operation) -> Callable[..., Any]:
    # Queries that wait for the engine must not take the threads that writes need.
    threads = anyio.CapacityLimiter(16) if operation.uses_engine else None

    async def endpoint(asked: Any, namespace: Namespace) -> Response:
        answer = await anyio.to_thread.run_sync(service.run, operation.name, namespace, asked, limiter=threads)
        return JSONResponse(answer)

    endpoint.__annotations__["asked"] = operation.request
    return endpoint


def _explain_errors(app: FastAPI) -> None:
    @app.exception_handler(GraphmemError)
    async def failed(request: Request, error: GraphmemError) -> Response:
        kind = next(kind for kind in _STATUSES if isinstance(error, kind))
        return refusal(_STATUSES[kind], kind.__name__, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        operation = OPERATIONS.get(request.url.path[1:].replace("query", "recall"))
        found = [{**each, "loc": each["loc"][1:]} for each in error.errors()]
        if any(not each["loc"] or each["type"] == "json_invalid" for each in found):
            return refusal(422, "InputError", "send one JSON object, with Content-Type: application/json")
        return refusal(422, "InputError", explain_arguments(found, operation and operation.request))

    @app.exception_handler(Refused)
    async def refused(request: Request, error: Refused) -> Response:
        if request.url.path in ("/erase", "/restore") and error.status_code == 404:
            return refusal(403, "Forbidden", "erasing and restoring are off; start the server with --allow-erase")
        response = refusal(error.status_code, HTTPStatus(error.status_code).phrase.replace(" ", ""), error.detail)
        response.headers.update(error.headers or {})
        return response


def serve(app: FastAPI, address: str, port: int, announce: Callable[[str], None]) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listening = socket.create_server((address, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {address} port {port}: {error}") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    announce(f"http://{f'[{address}]' if ':' in address else address}:{listening.getsockname()[1]}")
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, proxy_headers=False, ws="none")
    uvicorn.Server(config).run([listening])
