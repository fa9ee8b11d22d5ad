"""Published benchmarks."""

import json

import pytest

from graphmem import GraphmemError, InputError, Memory, benchmark
from tests.lab.published import CASES, LABEL, NEW, OLD, written
from tests.lab.test_eval import black_box


def rates(done, measure):
    return {m.system: m.rate.value for m in done.measures if (m.measure, m.category) == (measure, "all")}


def recalling(place):
    return lambda texts: {"evidence": [texts[place]]}


@pytest.mark.parametrize("name", CASES)
def test_each_layout_is_recognised_and_no_label_reaches_a_system(tmp_path, monkeypatch, name):
    logged, close = [], Memory.close

    def closing(mem):
        if not mem._ledger.closed:
            with mem._ledger.read() as snap:
                logged.extend(entry.body for entry in snap.entries())
        close(mem)

    monkeypatch.setattr(Memory, "close", closing)
    with black_box(recalling(0)) as (url, heard):
        done = benchmark(written(tmp_path, name), peers={"peer": url})
    assert (done.name, done.evidence_recall) == (name, 1) and len(logged) > 2 and len(heard) > 3
    assert LABEL in json.dumps(CASES[name]) and LABEL not in str([logged, heard, [p.prompt for p in done.probes]])
    assert rates(done, "answered_right").get("graphmem") == (1 if name in ("MQuAKE", "Memora") else None)


def test_the_measures_tell_a_stale_system_from_a_current_one(tmp_path):
    with black_box(recalling(0)) as (first, _), black_box(recalling(-2)) as (last, _):
        done = benchmark(written(tmp_path, "STALE"), peers={"first": first, "last": last}, without="extraction")
    recall, stale, corrected = (
        rates(done, name) for name in ("evidence_recall", "stale_exposed", "premises_corrected")
    )
    assert (recall["first"], recall["last"], stale["first"], stale["last"], stale["graphmem"]) == (0, 1, 1, 0, 0)
    assert (corrected["graphmem"], corrected["similarity"], corrected["without extraction"]) == (1, 0, 0)
    (paired,) = (m for m in done.measures if (m.system, m.measure, m.category) == ("first", "evidence_recall", "all"))
    assert paired.difference.value == -1
    audit = {each.claim: each for each in done.audit}
    assert not any(each.supported for each in done.audit)
    assert "mem0ai did not run" in audit["It recalls more than Mem0 and Graphiti"].because
    assert "a second answer model and a second judge" in audit["That holds whichever model answers or judges"].because
    assert "first does not give its package" in audit["Someone else can repeat it"].because


def test_a_peers_mark_reaches_the_prompt(tmp_path):
    with black_box(lambda texts: {"evidence": [{"text": texts[0], "stale": True}, texts[-1]]}) as (url, _):
        done = benchmark(written(tmp_path, "STALE"), url=url)
    assert (done.stale_exposed, done.premises_corrected) == (0, 1)
    assert {probe.prompt.count("OUTDATED") for probe in done.probes if probe.system == url} == {1}


def test_a_mechanism_that_helps_on_many_stories_is_supported(tmp_path):
    (file := tmp_path / "many.jsonl").write_text(f"{json.dumps(CASES['STALE'])}\n" * 3)
    audit = {each.claim: each.supported for each in benchmark(file, without=["extraction", "date"]).audit}
    assert audit["The mechanism `extraction` helps"] and not audit["The mechanism `date` helps"]


def completion(text, ending="stop"):
    choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": text}}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}}


def test_models_answer_and_judge_and_a_run_resumes(tmp_path, monkeypatch, endpoint, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAPHMEM_JUDGE_KEY", key := "k" * 12)
    models = "--answer-model", endpoint.url, "reader", "--judge", endpoint.url, "judge"
    command = "eval", written(tmp_path, "LongMemEval"), *models, "--json"
    endpoint.replies += [completion("York"), completion("Yes."), completion("Leeds"), 401]
    assert cli(*command)[0] == 1
    with (journal := tmp_path / "cases.journal.jsonl").open("a") as file:
        file.write('{"of": ["cut')
    endpoint.replies += map(completion, ["Yes/No: No", "Leeds", "no", "Leeds", "Perhaps"])
    status, out, _ = cli(*command, "--min-accuracy", 1)
    done = json.loads(out)
    assert (status, done["accuracy"], done["evidence_recall"], endpoint.replies) == (0, 1, 1, [])
    assert done["tokens"]["graphmem"] == {"answer": 10, "judge": 10}
    accuracy = [(m["category"], m["rate"]["value"]) for m in done["measures"] if m["measure"] == "accuracy"]
    assert accuracy == [(name, right) for right in (1, 0, 0, 0) for name in ("all", "knowledge-update")]
    assert any("1 replies were cut off, or got no yes or no" in each["because"] for each in done["audit"])
    for _, headers, body in endpoint.requests:
        is_judge = body["model"] == "judge"
        assert (LABEL in str(body)) == (key in str(headers)) == is_judge and (is_judge or NEW in str(body))
    assert all(text in journal.read_text() for text in (NEW, "Perhaps")) and key not in journal.read_text() + out
    assert json.loads(cli(*command)[1])["measures"] == done["measures"]
    assert "another k" in cli(*command, "-k", 3)[2]


def test_a_journal_is_not_used_for_another_question_or_another_set_up_of_a_peer(tmp_path):
    journal, first = tmp_path / "journal.jsonl", CASES["MQuAKE"]
    (file := tmp_path / "two.json").write_text(json.dumps([first, first | {"questions": ["Who wrote Dune?"]}]))
    benchmark(file, cases=slice(1), journal=journal)
    resumed, fresh = (benchmark(file, cases=slice(1, 2), journal=kept) for kept in (journal, None))
    assert [probe.marks for probe in resumed.probes] == [probe.marks for probe in fresh.probes]
    file, about, answers = written(tmp_path, "STALE"), {"model": "small"}, [0]

    def recalled(url):
        return rates(benchmark(file, peers={"peer": url}, journal=tmp_path / "peers.jsonl"), "evidence_recall")["peer"]

    with black_box(lambda texts: recalling(answers[0])(texts), about) as (url, _):
        assert recalled(url) == 0
        answers[0] = -2
        assert recalled(url) == 0
        with black_box(recalling(-2), about) as (elsewhere, _):
            assert recalled(elsewhere) == 1
        about["model"] = "large"
        assert recalled(url) == 1


def test_a_model_of_the_same_name_elsewhere_is_asked_again(tmp_path, endpoint):
    for url, verdict in ((endpoint.url, "yes"), (f"{endpoint.url}/other", "no")):
        endpoint.replies += map(completion, ["York", verdict] * 4)
        models = {"answer_models": [(url, "local")], "judges": [(url, "local")]}
        done = benchmark(written(tmp_path, "LongMemEval"), **models, journal=tmp_path / "journal.jsonl")
        assert (done.accuracy, endpoint.replies) == (verdict == "yes", [])


def test_a_reply_that_is_cut_off_is_wrong_and_its_tokens_count(tmp_path, endpoint):
    endpoint.replies += [completion("Yo", "length")] * 4
    models = {"answer_models": [(endpoint.url, "reader")], "judges": [(endpoint.url, "judge")]}
    done = benchmark(written(tmp_path, "LongMemEval"), **models)
    assert (done.accuracy, done.tokens["graphmem"]["answer"]) == (0, 10)


def test_the_report(tmp_path, cli, visit):
    case = CASES["STALE"] | {"type": "<img src=x onerror=alert(1)>"}
    (file := tmp_path / "stale.jsonl").write_text(json.dumps(case))
    status, out, _ = cli("eval", file, "--html", tmp_path / "report.html", "--max-stale-rate", 0)
    assert status == 0 and "STALE, 2 questions" in out and "similarity and recency" in out
    shown = visit((tmp_path / "report.html").read_text()).inner_text("body")
    assert "<img src=x" in shown and "add --answer-model and --judge" in shown


def test_fillers_surround_a_story_that_lacks_its_haystack(tmp_path):
    pair = {"M_old": OLD, "t_old": "2020", "M_new": NEW, "t_new": "2024", "probing_queries": {"dim1_query": "Where?"}}
    (file := tmp_path / "pair.jsonl").write_text(json.dumps(pair))
    (others := tmp_path / "others.jsonl").write_text(json.dumps(CASES["LongMemEval"] | {"question_type": "multi"}))
    with black_box(lambda texts: {"evidence": [NEW]}) as (url, heard):
        done = benchmark(file, among=others, url=url)
    assert len([route for route, _ in heard if route == "/observe"]) == 3 and done.evidence_recall == 1
    assert any("only the evidence" in each.because for each in done.audit)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"without": "magic"}, "no mechanism 'magic'"),
        ({"category": "other"}, "no question"),
        ({"cases": slice(-1, None)}, "no negative"),
        ({"judges": [("http://127.0.0.1:1", "m")]}, "both an answer model and a judge"),
        ({"k": 0}, "at least 1"),
    ],
)
def test_refusals(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        benchmark(written(tmp_path, "LoCoMo"), **options)


def test_a_bad_file_or_peer_is_named(tmp_path):
    broken = {name: value for name, value in CASES["STALE"].items() if name != "timestamps"}
    (file := tmp_path / "stale.jsonl").write_text(f"{json.dumps(CASES['STALE'])}\n{json.dumps(broken)}")
    with pytest.raises(InputError, match='case 1, is not as STALE is published: it lacks "timestamps"'):
        benchmark(file)
    (dated := tmp_path / "dated.json").write_text(json.dumps(CASES["STALE"] | {"timestamps": ["01/05/2023"] * 3}))
    with pytest.raises(InputError, match="its day or its month first"):
        benchmark(dated)
    with pytest.raises(InputError, match="is no journal"):
        benchmark(file, cases=slice(1), journal=file)
    with black_box(lambda texts: {"answer": "York"}) as (url, _), pytest.raises(GraphmemError, match="with `evidence`"):
        benchmark(file, cases=slice(1), url=url)


@pytest.mark.parametrize(
    "name", ["locomo.json", "stale_pairs.jsonl", "longmemeval_evidence.jsonl", "memora.jsonl", "mquake.jsonl"]
)
def test_every_public_case_is_read(data, name):
    from graphmem.lab.public import layouts

    file = data / "conversations" / name
    asked = [key for case in layouts.cases(file, layouts.layout_of(file), lambda _: True) for _, key in case.asked]
    assert sum(bool(key.evidence) for key in asked) > 0.6 * len(asked) > 30
