"""Spans that come while their run goes on."""

import gzip
import json
import random
import signal
import subprocess
import sys
import time

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from graphmem import Memory
from graphmem.ingest import spans as reading
from tests.runs.spans import TRACE, agent, batch, booking, told, tool
from tests.serve.test_http import ALL, TEAM, serving
from tests.support import files_with

STEPS = "MATCH (:Trajectory)-[:HAS_STEP]->(a:Action) RETURN a.step AS n, a.tool AS tool ORDER BY n"


def from_file(document):
    with Memory() as mem:
        mem.ingest(document)
        return told(mem)


def send(mem, *spans):
    mem._live_traces().take(batch(spans), durably=True)


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def patient(monkeypatch):
    """So that on a busy machine no timer writes a waiting call between two reads."""
    monkeypatch.setattr("graphmem.ingest.live_traces._PATIENCE", 600)


@pytest.mark.both_logs
@pytest.mark.parametrize("seed", range(6))
def test_spans_in_any_order_give_the_run_of_their_file(mem, patient, seed):
    spans = agent()
    arriving = random.Random(seed).sample(spans * 2, 2 * len(spans)) if seed else spans
    for span in arriving:
        send(mem, span)
        if seed < 3:
            seen = [(step.number, step.tool) for run in mem.trajectories() for step in run.steps]
            assert [tuple(row.values()) for row in mem.cypher(STEPS)] == seen
            assert [number for number, _ in seen] == list(range(1, len(seen) + 1))
    assert told(mem) == from_file(batch(spans))
    assert [step.agent for step in mem.trajectory(TRACE).steps] == ["desk"] * 5
    assert mem.status()["trajectories"] == 1
    assert not mem.ingest(batch(spans)).id
    assert len(mem.recall("Cancel B-1 and B-2", k=20).evidence) == len(
        {e.text for e in mem.recall("Cancel B-1 and B-2", k=20).evidence}
    )
    assert mem.verify().ok


def test_real_traces_in_any_order(data):
    for seed, file in enumerate(sorted((data / "trajectories/otel").iterdir())):
        spans = list(reading.raw_spans(json.loads(file.read_text())))
        with Memory() as mem:
            for span in random.Random(seed).sample(spans, len(spans)):
                mem._live_traces().take(span, durably=True)
            mem._live_traces().flush()
            assert told(mem) == from_file(file), file.name


def test_spans_in_order_rewrite_nothing(mem, patient):
    for span in agent()[:-1]:
        send(mem, span)
    with mem._ledger.read() as snap:
        assert not list(snap.entries(ops=["withdraw"]))


def test_a_call_that_hangs_is_shown(mem):
    send(mem, agent()[0])
    until(lambda: len(mem.trajectory(TRACE).steps) == 2)
    assert [step.status for step in mem.trajectory(TRACE).steps] == ["missing"] * 2


@pytest.mark.parametrize("cut", range(1, 8))
def test_a_restart_loses_and_doubles_nothing(store, cut):
    for part in (agent()[:cut], agent()[cut - 1 :], agent()[2:4]):
        with Memory(store) as mem:
            for span in part:
                send(mem, span)
    with Memory(store) as mem:
        (run,) = mem.trajectories()
        (wanted,) = from_file(batch(agent()))[0].values()
        assert sorted((s.tool, s.input, s.result) for s in run.steps) == sorted(step[1:4] for step in wanted)
        assert [step.number for step in run.steps] == [1, 2, 3, 4, 5]
        assert mem.verify().ok


def test_an_export_has_the_withdrawn_steps_withdrawn(mem, tmp_path):
    for span in reversed(agent()):
        send(mem, span)
    mem.export(tmp_path / "log.jsonl")
    with Memory() as other:
        other.import_(tmp_path / "log.jsonl")
        assert told(other) == told(mem)


@pytest.mark.parametrize("what", ["run", "step"])
def test_an_erasure_reaches_the_drafts_and_no_late_span_undoes_it(store, what):
    with Memory(store) as mem:
        send(mem, tool(9, 20, 21, "look", {"word": "zebrafinch"}, "quokka"))
        send(mem, booking(4, 4, 5, "get_booking", "B-2", "held"))
        mem.erase(TRACE if what == "run" else mem.trajectory(TRACE).steps[1])
        send(mem, booking(3, 3, 6, "get_booking", "B-1", "held"))
        assert len(mem.trajectories()) == (what == "step")
        assert mem.verify().ok
    assert not files_with(store, "zebrafinch") and not files_with(store, "quokka")


def test_a_secret_that_a_late_span_reveals_is_masked_in_the_drafts(store):
    word = "-".join(["plum", "gravel", "7719"])
    with Memory(store) as mem:
        send(mem, tool(9, 20, 21, "read_note", {}, f"it is {word} today"))
        send(mem, booking(4, 4, 5, "get_booking", "B-2", "held"))
        send(mem, tool(10, 22, 23, "log_in", {"password": word}, "ok"))
        assert len(mem.trajectory(TRACE).steps) == 3
    assert not files_with(store, word)


def traced(*processors):
    provider = TracerProvider(shutdown_on_exit=False)
    for processor in processors:
        provider.add_span_processor(processor)
    return provider


def ship(provider, orders, between=lambda: None):
    tracer = provider.get_tracer("agent")
    with tracer.start_as_current_span("agent"):
        for order in orders:
            about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ship"}
            about["gen_ai.tool.call.arguments"] = json.dumps({"order_id": order})
            about["gen_ai.tool.call.result"] = json.dumps({"order_id": order, "status": "sent", "note": "x" * 5000})
            tracer.start_span("ship", attributes=about).end()
            between()


def test_the_processor_shows_steps_meanwhile_and_never_fails_the_agent(store, caplog):
    counts = []
    with Memory(store) as mem, Memory(store) as notebook:
        provider = traced(mem.span_processor())
        ship(provider, ["A-1", "A-2"], lambda: counts.append(provider.force_flush() and len(notebook.cypher(STEPS))))
        assert counts == [1, 2] and notebook.facts("A-2", "status")[0].object == "sent"
    ship(provider, ["A-3"])
    assert "this Memory is closed" in caplog.text


@pytest.mark.slow
def test_a_real_framework(mem):
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.test import TestModel

    def get_order(order_id: int) -> dict:
        return {"order_id": f"A-{order_id}", "status": "sent"}

    exported = InMemorySpanExporter()
    provider = traced(mem.span_processor(), SimpleSpanProcessor(exported))
    watched = Instrumentation(InstrumentationSettings(tracer_provider=provider))
    Agent(TestModel(), tools=[get_order], capabilities=[watched], name="desk").run_sync("Where is my order?")
    (run,) = mem.trajectories()
    assert (run.task, [step.tool for step in run.steps]) == ("Where is my order?", ["get_order", "reply"])
    assert told(mem) == from_file(list(exported.get_finished_spans()))


@pytest.mark.slow
def test_the_server_takes_the_exporters_batches(store, tmp_path):
    (tokens := tmp_path / "tokens.json").write_text(json.dumps({ALL: "*", TEAM: ["team"]}))
    with serving(store, "--tokens", tokens) as server:
        url, bearer = f"http://127.0.0.1:{server.port}/v1/traces?namespace=team", {"Authorization": f"Bearer {TEAM}"}
        kept = InMemorySpanExporter()
        for packing, orders in ((Compression.Gzip, 2), (Compression.NoCompression, 250)):
            exporter = OTLPSpanExporter(url, headers=bearer, compression=packing, timeout=100)
            provider = traced(BatchSpanProcessor(exporter), SimpleSpanProcessor(kept))
            ship(provider, [f"A-{number}" for number in range(orders)])
            assert provider.force_flush(100_000)
        with Memory(store, namespace="team") as mem:
            assert sorted(len(run.steps) for run in mem.trajectories()) == [2, 250]
            assert {run.id for run in mem.trajectories()} == {
                f"{s.context.trace_id:032x}" for s in kept.get_finished_spans()
            }

        def status(body, path="/v1/traces", **headers):
            return server.ask(path, body, **{"Authorization": f"Bearer {ALL}", **headers})[0]

        packed, whole = {"Content-Encoding": "gzip"}, json.dumps(batch(agent())).encode()
        assert status(gzip.compress(whole), **packed) == status(whole) == status(b"{}") == 200
        assert (status(whole, Authorization=""), status(whole, **bearer)) == (401, 403)
        assert status(whole, **packed) == status(gzip.compress(whole)[:-9], **packed) == status(b"[1]") == 400
        assert status(b"\xff\xff", **{"Content-Type": "application/x-protobuf"}) == 400
        assert status(whole, **{"Content-Type": "text/plain"}) == 415
        assert status(gzip.compress(b" " * 2**27, 1), **packed) == 413
    with Memory(store) as mem:
        assert told(mem) == from_file(batch(agent()))


@pytest.mark.slow
def test_follow_keeps_up_with_growing_files(store, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    talk = [{"role": "user", "content": "Ship A-1"}]
    talk += [{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "ship", "arguments": "{}"}}]}]
    talk += [{"role": "tool", "tool_call_id": "1", "content": "done"}, {"role": "assistant", "content": "Shipped."}]
    contents = {
        "spans.jsonl": "".join(json.dumps(batch([span])) + "\n" for span in reversed(agent())),
        "talk.jsonl": "".join(json.dumps(message) + "\n" for message in talk),
        "homes.csv": "subject,relation,object,valid_from\n" + "".join(f"P{n},lives_in,Leeds,2020\n" for n in range(5)),
    }
    command = [sys.executable, "-m", "graphmem", "ingest", store, logs, "--follow"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        try:
            assert "following" in process.stderr.readline()
            for part in range(7):
                for name, text in contents.items():
                    with (logs / name).open("a") as file:
                        file.write(text[part * len(text) // 7 : (part + 1) * len(text) // 7])
                time.sleep(0.5)
            with Memory(store) as mem:
                until(lambda: sorted(len(run.steps) for run in mem.trajectories()) == [2, 5])
                until(lambda: len(mem.facts(relation="lives_in")) == 5 and mem.trajectory(TRACE).steps[0].tokens_in)
                assert {(f.object, f.valid_from.year) for f in mem.history(relation="lives_in")} == {("Leeds", 2020)}
                assert from_file(batch(agent()))[0].items() <= told(mem)[0].items()
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_follow_refuses_what_it_cannot_apply_to_spans(store, tmp_path, cli):
    (file := tmp_path / "spans.jsonl").write_text(json.dumps(batch(agent())) + "\n")
    status, _, said = cli("ingest", store, file, "--follow", "--isolate")
    assert status == 1
    assert "cannot load with --domain or --isolate" in said
