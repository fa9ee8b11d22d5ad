import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from graphmem import GraphmemError, InputError, Memory, evaluate
from graphmem.lab import scenarios, scoring
from graphmem.lab.results import Rate
from graphmem.lab.trials import trials
from graphmem.recall import answering, slots
from tests.serve.test_http import serving

OWN = Path(__file__).parents[2] / "examples" / "scenarios" / "on_call.toml"
HOME = """
[[scenario]]
name = "mine"
family = "temporal"
given = [{ id = "old", text = "I live in {city1}.", add = ["user", "lives_in", "{city1}"] }]
ask = "Where do I live?"
slot = ["user", "lives_in"]
[[scenario.case]]
change = "update"
then = [{ text = "I moved to {city2}.", add = ["user", "lives_in", "{city2}"] }]
expect = "{city2}"
stale = "{city1}"
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home.toml").write_text(HOME)
    return tmp_path / "home.toml"


def causes(done):
    return {(each.layer, each.cause) for each in done.failures}


@pytest.mark.slow
def test_graphmem_passes_the_default_gate_and_no_baseline_would(cli, visit, tmp_path):
    status, out, err = cli("eval", OWN, "--seeds", 2, "--seed", 40, "--json", "--html", tmp_path / "e.html")
    report = json.loads(out)
    assert (status, report["passed"]) == (0, True)
    assert err.endswith("passed, in the direct layer\n")
    assert report["manifest"]["command"].startswith("graphmem eval ")
    assert report["manifest"]["seed"] == 40
    accuracy = {(each["layer"], each["system"]): each["accuracy"]["value"] for each in report["scores"]}
    assert len(accuracy) == 10
    assert [key for key, value in accuracy.items() if value == 1] == [("direct", "graphmem")]
    kinds = {(each["change"], each["wording"]) for each in report["results"]}
    assert len(kinds) == 9
    assert len({each["family"] for each in report["results"]}) == 5
    page = visit((tmp_path / "e.html").read_text())
    ours = page.locator("details").count()
    page.select_option("select", "all, lexical")
    assert 0 < ours < page.locator("details").count()
    assert report["manifest"]["scenario_hash"] in page.inner_text("body")


class NeverCloses(Memory):
    def add(self, subject, relation, object, **options):
        self.define(relation, cardinality="many")
        return super().add(subject, relation, object, **options)


class Gullible(Memory):
    def add(self, status, **arguments):
        return super().add(**arguments)


class Leaks(Memory):
    def recall(self, question, known_at=None, **options):
        return super().recall(question, **options)


@pytest.mark.parametrize(
    ("broken", "rate", "fault"),
    [
        (NeverCloses, "stale_rate", "stale recall"),
        (Gullible, "false_supersessions", "premature update"),
        (Leaks, None, "as-of leakage"),
    ],
)
@pytest.mark.slow
def test_a_broken_store_fails(broken, rate, fault):
    done = evaluate(memory=partial(broken, embedder=False), seeds=1)
    assert done.shortfalls()
    assert fault in {each.fault for each in done.failures if each.layer == "direct"}
    if rate:
        assert getattr(done.scores[0], rate).value > 0.1
        assert ("direct", "resolution") in causes(done)
    assert bool(done.shortfalls(max_stale_rate=0.1)) == (broken is NeverCloses)


def test_each_stage_gets_its_own_failures(home, monkeypatch):
    run = partial(evaluate, home, built_in=False, seeds=1)
    assert causes(run()) == set()

    class Deaf:
        def extract(self, message):
            return []

    assert causes(run(memory=lambda: Memory(extractor=Deaf(), embedder=False))) == {("text", "extraction")}
    with monkeypatch.context() as patch:
        patch.setattr(slots.Slots, "bearing", lambda self: slots.Bearing())
        patch.setattr("graphmem.view.recalling._of_facts", lambda *_: (None, []))  # the other route to a slot
        assert ("direct", "routing") in causes(run())
    home.write_text(
        HOME.replace("given = [", 'given = [{ add = ["user", "works_at", "Acme"] }, ').replace(
            "live?", "live and work?"
        )
    )
    monkeypatch.setattr(answering, "sorted", lambda facts, key: sorted(facts, key=key, reverse=True), raising=False)
    assert ("direct", "ranking") in causes(run())


def test_the_bounds_set_the_exit_status(cli):
    def status(*words):
        return cli("eval", OWN, "--no-built-in", "--seeds", 1, *words)[0]

    assert [status(), status("--layer", "text"), status("--layer", "text", "--min-accuracy", 0)] == [0, 1, 0]
    assert "from 0 to 1" in cli("eval", "--min-accuracy", 95)[2]


def test_a_seed_gives_the_same_again_and_the_hash_follows_the_scenarios(home):
    first, again, other = (evaluate(home, built_in=False, seed=seed, seeds=2) for seed in (3, 3, 5))
    assert first == again
    assert first.results[0].told != other.results[0].told
    home.write_text(HOME.replace("moved", "relocated"))
    assert (
        first.manifest["scenario_hash"]
        == other.manifest["scenario_hash"]
        != evaluate(home, built_in=False, seeds=1).manifest["scenario_hash"]
    )


def test_cases_are_paired_and_a_text_comes_without_its_facts():
    suite = scenarios.read(scenarios.BUILT_IN)
    drawn = [trial for trial in trials(suite, suite.pools, 0) if trial.scenario.name == "home"]
    assert len(drawn) > 5
    assert len({(t.scripts["text"].events[0].text[0], t.scripts["text"].question) for t in drawn}) == 1
    assert not any(event.add or event.end for trial in drawn for event in trial.scripts["text"].events)
    assert not any(event.text for trial in drawn for event in trial.scripts["direct"].events)


@pytest.mark.parametrize(
    ("value", "text", "is_named"),
    [
        ("York", "in YORK.", True),
        ("York", "Yorkshire", False),
        ("3.1", "3.1.4", False),
        ("PAY-1", "PAY-12", False),
        ("a.*", "abc", False),
        ("北京", "我住在北京市", True),
        ("Oslo", "我住在Oslo了", True),
    ],
)
def test_a_value_counts_as_whole_words(value, text, is_named):
    assert bool(scoring.named([value], [text])) == is_named


def test_students_interval():
    rate = Rate._over([0.4, 0.5, 0.6])  # t is 4.303 for two degrees of freedom
    assert (rate.low, rate.high) == pytest.approx((0.5 - 0.2484, 0.5 + 0.2484), abs=1e-4)
    assert Rate._over([1]).low is None


@contextmanager
def black_box(answer, about=None):
    """It keeps texts, and has the four routes and no other, unless it tells `about` itself."""
    texts, heard = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            heard.append((route := self.path.partition("?")[0], body))
            routes = {
                "/reset": texts.clear,
                "/observe": lambda: texts.append(body["text"]),
                "/trace": texts.copy,
                "/query": lambda: answer(texts),
            } | ({"/about": about.copy} if about else {})
            self.send_response(200 if route in routes else 404)
            self.end_headers()
            self.wfile.write(json.dumps(routes.get(route, dict)()).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heard
        finally:
            server.shutdown()


def test_a_black_box_is_scored_and_never_shown_the_key(home, cli):
    with black_box(lambda texts: {"answer": texts[0]}) as (url, heard):
        done = evaluate(home, built_in=False, seeds=1, url=url)
        assert [(each.layer, each.stale, each.cause) for each in done.failures] == [("text", True, "resolution")]
        assert done.skipped == {"direct layer: /add gave 404": 1}
        assert "no case of the direct" in done.shortfalls()[0]
        played = heard[[route for route, _ in heard].index("/observe") :]
        assert {key for route, body in played if route in ("/observe", "/query") for key in body} == {
            "text",
            "speaker",
            "observed_at",
            "query",
        }
        assert played[2] == ("/query", {"query": "Where do I live?", "speaker": "user"})
    with black_box(lambda texts: {"answer": texts[-1]}) as (url, _):
        assert cli("eval", home, "--no-built-in", "--url", url, "--layer", "text")[0] == 0
    with black_box(lambda texts: ["Oslo"]) as (url, _), pytest.raises(GraphmemError, match="with an `answer`"):
        evaluate(home, built_in=False, url=url)
    with pytest.raises(GraphmemError, match="cannot reach"):
        evaluate(home, built_in=False, url=url)


@pytest.mark.slow
def test_graphmem_over_http_answers_as_it_does_in_process(durable, store):
    durable.add("Ann", "lives_in", "York")
    with serving(store, "--allow-reset", "--allow-erase") as server:
        done = evaluate(OWN, seeds=1, url=f"http://127.0.0.1:{server.port}")
    served, local = (
        {(e.layer, e.scenario, e.case): e.answers for e in done.results if e.system == name}
        for name in (done.system, "graphmem")
    )
    assert (served, done.skipped) == (local, {})
    assert ("direct", "on call", 1) in served
    assert done.shortfalls() == []
    assert len(durable.facts()) == 1


def test_text_stays_text_in_the_report(home, visit):
    home.write_text(HOME.replace("mine", "</script><img src=x onerror=alert(1)>").replace("I moved to", "<img src=x>"))
    page = visit(evaluate(home, built_in=False, seeds=1).to_html())
    page.select_option("select", "all, lexical")
    assert page.locator("img").count() == 0
    assert "<img src=x onerror" in page.inner_text("body")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("expect =", "expcet =", "scenario 1 case 1 expcet: there is no such key"),
        ('"temporal"', '"timely"', "family: Input should be 'temporal'"),
        ("{city2}", "{planet2}", "needs a pool 'planet'"),
        ('stale = "{city1}"', 'stale = "{city2}"', "both expected and rejected"),
        ('expect = "{city2}"\nstale = "{city1}"', "", "needs one of expect"),
        ("then = [", 'then = [{ retract = "odl" }, ', "no earlier event with the id 'odl'"),
        ("then = [{", 'then = [{ id = "old",', "two events with the id 'old'"),
        ('stale = "{city1}"', 'stale = ["Oslo", "Rome"]\n[pools]\ncity = ["Oslo", "Rome"]', "in one draw, .* is both"),
        ('id = "old"', 'at = "soon"', "'mine', case 1: .*not a time"),
        ('ask = "Where do I live?"', "", "nothing to `ask`"),
        ("[[scenario]]", "[[scenario", "line 2"),
        ('"mine"', '"home"', "two scenarios are named 'home'"),
    ],
)
def test_a_bad_file_is_explained(home, old, new, said):
    home.write_text(HOME.replace(old, new))
    with pytest.raises(InputError, match=said):
        evaluate(home)


def test_a_store_that_holds_something_is_left_alone(durable, store):
    durable.add("Ann", "lives_in", "York")
    with pytest.raises(GraphmemError, match="empty Memory"):
        evaluate(memory=lambda: Memory(store))
    assert len(durable.claims()) == 1


def test_the_report_never_takes_the_place_of_a_scenario_file(cli, home):
    status, _, err = cli("eval", "--html", home)
    assert status == 2
    assert "would be overwritten" in err
    assert home.read_text() == HOME
