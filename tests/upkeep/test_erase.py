import json
import subprocess

import pytest

from graphmem import InputError, Memory, Name, NotFoundError, Value
from tests.support import chat, command, files_with, objects, saved, years

pytestmark = pytest.mark.both_logs


def everything(mem):
    steps = [[step.to_dict() for step in run.steps] for run in mem.trajectories()]
    found = [*mem.cypher("MATCH (n) RETURN n AS x"), *mem.cypher("MATCH ()-[e]->() RETURN e AS x")]
    graph = sorted(str({key: value for key, value in row["x"].items() if key[0] != "_"}) for row in found)
    return str(
        [[*mem.history()], [*mem.claims()], [*mem.entities()], [run.task for run in mem.trajectories()], steps, graph]
    )


@pytest.mark.parametrize("remove", ["forget", "erase"])
def test_what_it_replaced_stays_ended_and_the_past_is_hidden_too(mem, remove):
    mem.add("Alice", "lives_in", "London", valid_from="2020")
    mem.add("Alice", "local_gym", "Ironworks", valid_from="2021")
    move = mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
    getattr(mem, remove)(move.id)
    assert (
        years(mem.history())
        == years(mem.history(known_at=move.recorded_at))
        == "London 2020..2024, Ironworks 2021..2024"
    )
    assert objects(mem.unknown("Alice")) == ["London", "Ironworks"]
    assert "Berlin" not in everything(mem) and mem.did_you_mean("Berlyn") == []
    assert mem.add("Alice", "lives_in", "Oslo", valid_from="2025").superseded == ()
    assert mem.verify().ok


def test_restore_brings_back_what_was_forgotten_but_not_what_was_erased(mem, tmp_path):
    mem.ingest(saved(tmp_path, chat(("get", {}, {"id": "box-1", "colour": "vermilion"}))))
    before, claim = everything(mem), mem.claims()[0]
    mem.forget(claim.observation)
    assert "vermilion" not in everything(mem)
    with pytest.raises(InputError, match="restore that"):
        mem.restore(claim.id)
    mem.restore(claim.observation)
    assert everything(mem) == before
    mem.erase(claim.id)
    with pytest.raises(InputError, match="was erased"):
        mem.restore(claim.id)


@pytest.mark.parametrize("remove", ["forget", "erase"])
def test_a_claim_takes_the_text_that_stated_it_but_not_its_siblings(mem, tmp_path, remove):
    mem.ingest(saved(tmp_path, chat(("get", {}, {"id": "box-1", "colour": "vermilion", "size": 3}))))
    getattr(mem, remove)(mem.claims("box-1", "colour")[0].id)
    assert "vermilion" not in everything(mem)
    (item,) = mem.readout("box-1")
    assert (item.fact.object, item.evidence[0].text, len(item.chain)) == (3, None, 1)


@pytest.mark.parametrize("remove", ["forget", "erase"])
def test_a_first_message_takes_the_task_and_the_quotes_in_links(mem, tmp_path, remove):
    mem.ingest(saved(tmp_path, chat(("look", {"code": "zx-4471"}, "ok"), task="My password is hunter2, code zx-4471")))
    getattr(mem, remove)(mem.trajectories()[0].steps[0].links[0].observation)
    assert "hunter2" not in everything(mem)


@pytest.mark.parametrize("remove", ["forget", "erase"])
def test_a_step_keeps_its_place_and_a_run_goes_whole(mem, tmp_path, remove):
    file = saved(tmp_path, chat(("log_in", {"pin": "77-1234"}, {"id": "ses-91", "ok": True}), ("next", {}, "fine")))
    mem.ingest(file)
    (run,) = mem.trajectories()
    getattr(mem, remove)(run.steps[0])
    assert [s.tool for s in mem.trajectory(run.id).steps] == ["log_in", "next"]
    assert "77-1234" not in everything(mem) and "ses-91" not in everything(mem)
    getattr(mem, remove)(run.id)
    assert mem.ingest(file).known == 1
    assert mem.trajectories() == mem.cypher("MATCH (n) RETURN n") == [] and mem.verify().ok


def test_an_erased_end_keeps_its_fact_ended(mem):
    mem.add("Alice", "likes", "tea", valid_from="2020")
    mem.erase(mem.end("Alice", "likes", "tea", at="2022").id)
    assert years(mem.history()) == "tea 2020..2022"


def test_a_tombstone_does_not_point_at_a_value_that_others_still_use(mem, tmp_path):
    mem.add("Bob", "lives_in", "Berlin")
    secret = mem.add("Alice", "lives_in", "Berlin", valid_from="2020")
    mem.add("Alice", "lives_in", "Paris", valid_from="2021")
    mem.add("Alice", "lives_in", "Berlin", valid_from="2022")
    mem.erase(secret.id)
    mem.export(tmp_path / "log.jsonl")
    (line,) = (line for line in (tmp_path / "log.jsonl").read_text().splitlines() if secret.id in line)
    assert json.loads(line)["object"].keys() == {"opaque"}


def test_a_name_goes_with_the_last_claim_that_uses_it(durable, store):
    claims = [durable.add("Quillfeather", "lives_in", "Zanzibar") for _ in range(2)]
    durable.erase(claims[0])
    assert objects(durable.facts("Quillfeather")) == ["Zanzibar"]
    durable.erase(claims[1])
    assert files_with(store, "Quillfeather") == files_with(store, "Zanzibar") == []


def test_erasing_an_entity_covers_its_claims_its_aliases_and_the_text_that_names_it(durable, store, tmp_path):
    durable.add(Name("Zoë Quillfeather", type="person"), "lives_in", "Zanzibar")
    durable.alias("Zoë Quillfeather", "Quilly")
    durable.add("Bob", "reports_to", "Ann", valid_from="2020")
    durable.add("Bob", "reports_to", "Quilly", valid_from="2022", source="note from quilly")
    durable.add("Bob", "plans", "lunch with Zoë Quillfeather")
    durable.add("Bob", "noted", Value("ask QUILLY"))
    durable.add("Bob", "likes", "tea", source="Quilly said so")
    look = ("find", {"name": "Quilly"}, {"id": "row-17", "owner": "Zoë Quillfeather", "size": 3})
    durable.ingest(saved(tmp_path, {"id": "quilly-chat", "messages": chat(look, task="Who is zoë quillfeather?")}))
    durable.cypher("RETURN 1")
    durable.erase(entity="zoë quillfeather")
    assert files_with(store, "quill") == files_with(store, "Zanzibar") == []
    assert years(durable.history("Bob", "reports_to")) == "Ann 2020..2022"
    assert objects(durable.facts()) == ["tea", 3] and durable.verify().ok


def test_erasing_an_entity_spares_others_whose_names_contain_it(mem, tmp_path):
    for name in ("Alice", "Alice Springs", "Malice", "Alicea"):
        mem.add(name, "is", "here")
    mem.ingest(saved(tmp_path, chat(task="Fly to Alice Springs, without malice")))
    mem.erase(entity="Alice")
    assert [fact.subject for fact in mem.facts()] == ["Alice Springs", "Alicea", "Malice"]
    assert mem.trajectories()[0].task == "Fly to Alice Springs, without malice"


def test_an_erased_row_is_not_brought_back_by_its_file(durable, store, tmp_path):
    (tmp_path / "f.csv").write_text("id,subject,relation,object,start\nzanzibar-1,Alice,lives_in,Zanzibar,2020\n")
    durable.ingest(tmp_path / "f.csv")
    durable.erase("zanzibar-1")
    assert durable.ingest(tmp_path / "f.csv").known == 1 and files_with(store, "zanzibar") == []


def test_another_process_neither_serves_nor_keeps_erased_content(durable, store):
    secret = durable.add("Alice", "lives_in", "Zanzibar")
    code = """
        import sys
        from graphmem import Memory
        mem = Memory(sys.argv[1]); view = mem.as_of()
        mem.cypher("RETURN 1"); mem.add("Bob", "likes", "tea")
        for _ in range(2):
            print(["Zanzibar" in str([*v.cypher("MATCH (n) RETURN n")]) for v in (mem, view)], flush=True)
            input()
    """
    other = subprocess.Popen(command(code, store), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert other.stdout.readline() == "[True, True]\n"
    assert durable.erase(secret).uncleared == () and files_with(store, "Zanzibar") == []
    assert other.communicate("\n\n", timeout=60)[0] == "[False, False]\n" and other.returncode == 0
    assert files_with(store, "Zanzibar") == []


def test_erasure_leaves_other_namespaces_and_other_ids_alone(store):
    with Memory(store, namespace="a") as a, Memory(store, namespace="b") as b:
        b.add("Alice", "likes", "tea")
        a.add("Alice", "likes", "tea")
        a.add("Bob", "likes", "tea")
        before = a.facts("Bob")
        a.erase(entity="Alice")
        assert a.facts() == before and len(b.facts("Alice")) == 1


def test_erase_explains_what_it_cannot_do(mem):
    claim = mem.add("Alice", "likes", "tea")
    with pytest.raises(NotFoundError, match="nothing names"):
        mem.erase(entity="Zed")
    with pytest.raises(InputError, match="needs an id"):
        mem.erase()
    with pytest.raises(InputError, match="batch"), mem.batch():
        mem.erase(claim)
    assert len(mem.facts()) == 1


def test_erasing_a_numbered_record_takes_neither_numbers_nor_text_that_merely_has_that_number(mem, tmp_path):
    mem.add("Bob", "age", 42)
    mem.ingest(
        saved(
            tmp_path,
            chat(("get_user", {}, {"id": 42, "name": "Zed"}), ("get_box", {}, {"id": "b-100", "eta": "in 42 days"})),
        )
    )
    mem.erase(entity=42)
    assert objects(mem.facts()) == [42, "in 42 days"] and "Zed" not in everything(mem)


def test_the_receipt_names_what_was_spared(mem):
    for name in ("Zorblax", "Zorblax Industries", "zorblax@example.test"):
        mem.add("Bob", "knows", name)
    assert (
        list(mem.erase(entity="Zorblax").spared)
        == objects(mem.facts())
        == ["Zorblax Industries", "zorblax@example.test"]
    )


@pytest.mark.parametrize("remove", ["forget", "retract", "erase"])
def test_a_run_that_was_taken_back_does_not_grow(mem, tmp_path, remove):
    steps = [("get", {}, {"id": f"box-{n}", "size": n}) for n in (10, 11)]
    mem.ingest(saved(tmp_path, chat(steps[0])))
    getattr(mem, remove)(mem.trajectories()[0])
    assert mem.ingest(saved(tmp_path, chat(*steps))).steps == 0 and mem.facts() == []


def test_clearing_leaves_nothing_of_a_namespace_and_all_of_the_others(store):
    with Memory(store) as mem, Memory(store) as other, Memory(store, namespace="kept") as kept:
        mem.define("zqxjkv", cardinality="one")
        mem.observe("Zqxjkv lives in Leeds.", id="first")
        kept.add("Bob", "likes", "tea")
        assert other.recall("zqxjkv").evidence and other.cypher("MATCH (n) RETURN n")
        mem.clear()
        assert files_with(store, "qxjkv") == [] and mem.namespaces() == ["kept"] and len(kept.facts()) == 1
        assert other.relations() == other.cypher("MATCH (n) RETURN n") == other.recall("zqxjkv").evidence == []
        mem.observe("Ann lives in York.", id="first")
        assert [item.id for item in other.recall("York").evidence] == ["first"]
        assert len(other.cypher("MATCH ()-[f:FACT]->() RETURN f")) == 1 and other.verify().ok


@pytest.mark.parametrize("relation", ["lives_in", "diagnosis"])
def test_a_fact_with_other_evidence_loses_the_start_that_an_erased_claim_gave_it(mem, relation):
    early, middle, late = (mem.add("Ann", relation, "x", valid_from=year) for year in (2019, 2021, 2023))
    mem.erase(late)
    assert years(mem.history()) == "x 2019.."
    mem.erase(early)
    assert years(mem.history()) == "x 2021.."
    assert [claim.id for claim in mem.facts()[0].claims] == [middle.id]


def test_a_text_that_repeats_an_erased_value_is_listed(mem):
    claim, text = mem.add("Ann", "diagnosis", "gout"), mem.observe("Poor Ann and her gout.")
    mem.observe("Nice weather.")
    assert [each.id for each in mem.erase(claim).doubtful] == [text.id]
