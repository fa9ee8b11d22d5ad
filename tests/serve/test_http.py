"""The real server process, on loopback."""

import http.client
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import quote

import pytest

from graphmem import InputError, Memory, QueryError
from graphmem.serve import requests
from graphmem.serve.access import Access
from graphmem.serve.service import Service
from tests.engines import ENDLESS, GREEDY, busy_engine
from tests.support import files_with

ALL, TEAM = "a" * 20, "t" * 20
ACTIVE = "MATCH (s)-[f:FACT]->(o) WHERE active(f) RETURN o.name AS name"


class Served:
    def __init__(self, process):
        self.process = process
        self.port = int(re.search(r"127.0.0.1:(\d+)", process.stderr.readline())[1])

    def ask(self, path, body=None, method=None, **headers):
        headers = {"Content-Type": "application/json", **headers}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=100)) as connection:
            sent = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method or ("GET" if body is None else "POST"), path, sent, headers)
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.headers["content-type"] else text

    def __call__(self, path, **body):
        status, answer = self.ask(path, body)
        assert status == 200, answer
        return answer

    def stop(self):
        self.process.terminate()
        return self.process.communicate(timeout=60)[1]


@contextmanager
def serving(*words):
    command = [sys.executable, "-m", "graphmem", "serve", "--port", "0", *map(str, words)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Served(process)
        finally:
            process.terminate()


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *words: stack.enter_context(serving(*words))


def test_reads_take_a_window(serve, store):
    with Memory(store) as mem:
        for month in (2, 3, 4):
            mem.add("Ann", "paid", f"Shop {month}", at=f"2024-0{month}-05", properties={"amount": month})
    server, march = serve(store), {"since": "2024-03", "until": "2024-04"}
    for route in ("/facts", "/history"):
        assert [fact["object"] for fact in server(route, subject="Ann", **march)["facts"]] == ["Shop 3"]
    assert [each["fact"]["object"] for each in server("/why", subject="Ann", **march)["reasons"]] == ["Shop 3"]
    total = "MATCH ()-[f:FACT]->() RETURN sum(f.amount) AS paid"
    assert server("/cypher", query=total, **march)["rows"] == [{"paid": 3}]
    assert server("/cypher", query=total, known_at="2999", all_time=True)["rows"] == [{"paid": 9}]
    assert len(server("/cypher", query="active_facts", **march)["rows"]) == 1
    assert "only one of these" in str(server.ask("/facts", {"valid_at": "2024", **march})[1])


def test_the_routes_of_a_harness(serve, store):
    server = serve(store, "--allow-reset", "-v")
    for _ in range(2):
        server("/observe", text="I live in Zqxjkv.", observed_at="2020", id="first")
        server("/observe", text="I moved to Berlin.", observed_at="2024")
        assert server("/query", query="Where do I live?")["answer"] == "Berlin"
        assert server("/query", question="Where do I live?", valid_at="2022")["answers"] == ["Zqxjkv"]
        server("/end", subject="user", relation="lives_in", at="2025")
        assert server("/query", query="Where do I live?")["answer"] is None
        events = server.ask("/trace")[1]["events"]
        assert [event["op"] for event in events] == ["observation", "add", "observation", "add", "end"]
        assert (events[1]["source"], events[1]["claim"]["object"]) == ("first", "Zqxjkv")
        assert len(server("/cypher", query="MATCH (n:Entity) RETURN n")["rows"]) == 3
        server("/add?namespace=other", subject="s", relation="r", object=1)
        server("/reset")
        assert server.ask("/trace")[1]["events"] == server("/query", query="Zqxjkv")["evidence"] == []
        assert files_with(store, "Zqxjkv") == []
        assert server("/facts?namespace=other")["total"] == 1
    assert (
        server.ask("/facts", {"valid_at": "Zqxjkv"})[0] == server.ask("/cypher", {"query": "Zqxjkv Zqxjkv"})[0] == 400
    )
    metrics, log = server.ask("/metrics")[1], server.stop()
    assert 'graphmem_request_seconds_count{route="/observe"} 4.0' in metrics
    assert 'graphmem_errors_total{route="/facts",status="400"} 1.0' in metrics
    assert "observe ok in" in log
    assert "facts InputError in" in log
    assert "qxjkv" not in log + metrics


def test_what_is_refused(serve, store):
    server = serve(store, "--max-body", 2000)
    fact = {"subject": "s", "relation": "r", "object": "o"}
    chunks = iter([b'{"text": "', b"x" * 3000, b'"}'])
    for status, words, path, body, headers in (
        (403, "Host", "/add", fact, {"Host": "evil.example"}),
        (403, "Host", "/health", None, {"Host": "127.0.0.1.evil.example:80"}),
        (403, "Origin", "/add", fact, {"Origin": "https://evil.example"}),
        (403, "Origin", "/add", fact, {"Origin": "null"}),
        (403, "Origin", "/add", fact, {"Origin": "http://127.0.0.1:1"}),
        (422, "Content-Type", "/add", fact, {"Content-Type": "text/plain"}),
        (413, "2,000 bytes", "/observe", {"text": "x" * 3000}, {}),
        (413, "2,000 bytes", "/observe", chunks, {}),
        (422, "one JSON object", "/add", b"{", {}),
        (422, "object: it is required", "/add", {"subject": "s", "relation": "r"}, {}),
        (400, "not valid Unicode", "/add", {**fact, "object": "\ud800"}, {}),
        (404, "no claim", "/retract", {"id": "nothing"}, {}),
        (403, "--allow-reset", "/reset", {}, {}),
        (403, "--allow-erase", "/erase", {"entity": "s"}, {}),
    ):
        found, answer = server.ask(path, body, **headers)
        assert (found, words in answer["message"]) == (status, True), answer
    assert server("/facts")["total"] == 0
    assert server.ask("/add", fact, Host=f"localhost:{server.port}", Origin=f"http://localhost:{server.port}")[0] == 200
    assert server.ask("/health") == (200, {"status": "ok"})


def test_a_token_may_be_limited_to_namespaces(serve, store, tmp_path):
    (tmp_path / "tokens.json").write_text(json.dumps({ALL: "*", TEAM: ["a/b", "团队"]}))
    server = serve(store, "--tokens", tmp_path / "tokens.json", "--allow-reset", "--allow-host", "memory.example")

    def status(token, path, body, namespace=None):
        path += f"?namespace={quote(namespace)}" if namespace else ""
        return server.ask(path, body, Authorization=f"Bearer {token}", Host="memory.example")[0]

    for path, body in (("/facts", {}), ("/cypher", {"query": ACTIVE}), ("/trace", None), ("/reset", {})):
        assert [status(TEAM, path, body, name) for name in ("a/b", "团队", "A/B", None)] == [200, 200, 403, 403]
        assert [status(token, path, body) for token in (ALL, "", ALL[:-1])] == [200, 401, 401]
    assert [server.ask(path)[0] for path in ("/health", "/openapi.json", "/metrics")] == [200, 200, 401]


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "", "192.0.2.1", "example.invalid"])
def test_no_other_address_is_served_without_a_token(address):
    with pytest.raises(InputError, match="needs a token"):
        Access(address, {})
    assert Access(address, {ALL: None}).knows_host("192.0.2.1:80")
    assert not Access(address, {ALL: None}).knows_host("evil.example")


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"short": "*"}', json.dumps({ALL: "team"}), f"{ALL} team"])
def test_a_bad_file_of_tokens_stops_the_server_and_is_not_quoted(cli, store, tmp_path, text):
    (tmp_path / "tokens.json").write_text(text)
    status, _, said = cli("serve", store, "--tokens", tmp_path / "tokens.json")
    assert status == 1
    assert "token" in said
    assert ALL not in said


@pytest.mark.parametrize("log", ["store", "url"])
@pytest.mark.slow
def test_32_clients_lose_no_write_and_store_no_retry_twice(serve, request, log):
    server = serve(where := request.getfixturevalue(log))

    def client(number):
        space, ids = f"?namespace=team{number % 4}", []
        for turn in range(8):
            said = {
                "subject": f"c{number}",
                "relation": "status",
                "object": turn,
                "id": f"{number // 2}/{turn}/{number}",
            }
            first, second = (server(f"/add{space}", **said)["id"] for _ in range(2))
            assert first == second
            assert server(f"/facts{space}", subject=f"c{number}")["facts"][0]["object"] == turn
            ids.append(first)
        server(f"/record{space}", run="shared", task="Go.", tool="step", input=number)
        return ids

    with ThreadPoolExecutor(32) as clients:
        acknowledged = list(clients.map(client, range(32)))
    assert (
        server.ask("/add?namespace=team0", {"subject": "c0", "relation": "status", "object": 9, "id": "0/0/0"})[0]
        == 400
    )
    server.process.kill()
    for team in range(4):
        with Memory(where, namespace=f"team{team}") as mem:
            assert sorted(claim.id for claim in mem.claims()) == sorted(
                id for ids in acknowledged[team::4] for id in ids
            )
            assert [step.number for step in mem.trajectory("shared").steps] == list(range(1, 9))


@pytest.mark.slow
def test_a_query_that_eats_memory_or_has_a_huge_result_is_stopped(store, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MAX_MEMORY", "200MB")
    with closing(Service(str(store), timeout=60)) as service:
        with pytest.raises(QueryError, match="ran out of memory; bound its lists"):
            service.run("cypher", "default", requests.Cypher(query=GREEDY))
        monkeypatch.undo()
        wide = requests.Cypher(
            query="UNWIND range(1, 40) AS n RETURN $text + CAST(n AS STRING) AS text",
            parameters={"text": "x" * 200_000},
        )
        monkeypatch.setattr("graphmem.serve.service.MAX_RESULT_BYTES", 2**20)
        with pytest.raises(QueryError, match="the result is over 1 MB"):
            service.run("cypher", "default", wide)
        assert service.run("cypher", "default", requests.Cypher(query="RETURN 1 AS one"))["rows"] == [{"one": 1}]


@pytest.mark.slow
def test_a_slow_query_holds_up_no_other_of_its_namespace(store):
    with closing(Service(str(store), timeout=60)) as service, ThreadPoolExecutor(1) as client:
        service.run("add", "default", requests.Add(subject="Ann", relation="likes", object="tea"))
        slow = client.submit(service.run, "cypher", "default", requests.Cypher(query=ENDLESS))
        engine = busy_engine()
        assert len(service.run("why", "default", requests.Why(subject="Ann"))["reasons"]) == 1
        assert not slow.done()
        engine.kill()
        assert isinstance(slow.exception(), QueryError)


@pytest.mark.slow
def test_the_servers_timeout_bounds_queries_that_take_none(store, monkeypatch):
    monkeypatch.setattr(Memory, "readout", lambda mem, **_: mem.cypher(ENDLESS, timeout=None))
    with closing(Service(str(store), timeout=0.1)) as service, pytest.raises(QueryError, match=r"after 0\.1 seconds"):
        service.run("why", "default", requests.Why(subject="Ann"))


@pytest.mark.slow
def test_schemathesis_finds_no_fault(serve, store, tmp_path):
    """Not among the checks: that all that fits the schema is accepted, since no schema can say which texts are times."""
    server = serve(store, "--allow-erase", "--allow-reset")
    examples = 8 * int(os.environ.get("GRAPHMEM_EFFORT", "1"))
    words = [f"http://127.0.0.1:{server.port}/openapi.json", "--max-examples", str(examples), "--seed", "1"]
    words += ["--checks", "all", "--exclude-checks", "positive_data_acceptance", "--phases", "fuzzing"]
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Tested: " in done.stdout, done.stdout[-6000:]


def test_events_and_properties_keep_their_types(serve, store):
    server = serve(store)
    about = {"amount": 100, "share": 0.5, "ok": True, "day": "2024-02-01", "due": {"time": "2024-02-01T00:00:00Z"}}
    for _ in range(2):
        server("/add", subject="Ann", relation="paid", object="Bob", at="2024-01-05", properties=about)
        server("/add", subject="Ann", relation="term", object="Senate", valid_from="2019", valid_to="2021", events=True)
    facts = server("/history", subject="Ann")["facts"]
    assert [(fact["is_event"], fact["properties"]) for fact in facts] == [(True, {})] * 2 + [(True, about)] * 2
    assert server("/recall", query="Whom has Ann paid?")["facts"][0]["properties"] == about
    with Memory(store) as mem:
        assert mem.history("Ann", "paid")[0].properties["due"].year == 2024


def test_a_warning_goes_to_the_client_and_not_to_the_log(serve, store):
    server = serve(store)
    assert server("/add", subject="Zqxjkv", relation="likes", object="tea")["warning"] is None
    assert "ended nothing" in server("/end", subject="Zqxjkv", relation="likes", object="milk")["warning"]
    assert "Zqxjkv" not in server.stop()
