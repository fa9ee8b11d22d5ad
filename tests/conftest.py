import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from graphmem import Memory
from graphmem.cli import main
from tests.postgres import Cluster, programs
from tests.support import log_of


def needed(what, remedy):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"this needs {what}; {remedy}")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_logs") and "mem" in metafunc.fixturenames:
        metafunc.parametrize("mem", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True)


def pytest_itemcollected(item):
    if "data" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


@pytest.fixture
def mem(request):
    is_shared = getattr(request, "param", None) == "postgres"
    with Memory(request.getfixturevalue("url") if is_shared else None) as memory:
        yield memory
        if is_shared and not memory._ledger.closed:  # a host that has only followed must have the very same log
            with Memory(request.getfixturevalue("url"), cache=request.getfixturevalue("cache") / "other") as follower:
                assert log_of(follower) == log_of(memory)


@pytest.fixture(scope="session")
def cluster():
    if not programs():
        needed("a PostgreSQL server", "install it, as with `apt-get install postgresql`")
    started = Cluster()
    yield started
    started.remove()


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


@pytest.fixture
def url(cluster, cache):
    """Of a server with no store yet."""
    cluster.sql("DROP SCHEMA IF EXISTS graphmem CASCADE")
    return cluster.url()


@pytest.fixture
def all_in_bulk(monkeypatch):
    """The ways of large tables, for the smallest: rows are logged in segments, and facts are packed."""
    monkeypatch.setattr("graphmem.ledger.segments.FEWEST", 1)
    monkeypatch.setattr("graphmem.ledger.segments.SIZE", 7)
    monkeypatch.setattr("graphmem.ledger.intake.FEWEST_PACKED", 1)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Its graph is kept on disk, as that of a larger store would be."""
    monkeypatch.setattr("graphmem.graph.projection.MIN_ENTRIES_ON_DISK", 1)
    return tmp_path / "test.graphmem"


@pytest.fixture
def durable(store):
    with Memory(store) as memory:
        yield memory


@pytest.fixture(scope="session")
def data():
    """Public data sets that are not part of the project. To name their folder is to insist on them."""
    named = os.environ.get("GRAPHMEM_DATA")
    folder = Path(named or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        if named:
            pytest.fail(f"GRAPHMEM_DATA is {named}, which is no folder")
        pytest.skip("this needs the public data sets; set GRAPHMEM_DATA")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command in this process; gives its exit status, output and error output."""

    def run(*argv):
        try:
            status = main([str(word) for word in argv])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("GRAPHMEM_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        needed("Chromium", "put it on PATH, or set GRAPHMEM_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML from a file. The test fails if the page throws, or asks for anything else."""
    page, complaints = browser.new_page(), []
    page.on("pageerror", complaints.append)
    page.on("dialog", complaints.append)
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or complaints.append(request.url))

    def open_page(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    page.close()
    assert complaints == []


@pytest.fixture
def endpoint():
    """A model's endpoint on loopback. Gives its `replies` in order: the text of a completion, a status code, a status
    with its body and any headers, or None for silence."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(
                (self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            reply = server.replies.pop(0)
            if reply is None:
                done.wait()
                return
            if isinstance(reply, str):
                choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
                reply = 200, {"choices": [choice]}
            elif isinstance(reply, int):
                reply = reply, {"error": {"message": "bad key sk-secret"}}
            status, body, headers = (*reply, {})[:3]
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(body),
                "retry-after-ms": 1,
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server, done = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    server.requests, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    done.set()
    server.shutdown()
    server.server_close()
