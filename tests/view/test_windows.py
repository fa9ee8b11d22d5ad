"""A window has every read, and none answers for another time."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from IPython.core.interactiveshell import InteractiveShell

from graphmem import AsyncMemory, InputError, Memory, QueryError, load_ipython_extension
from tests.support import objects

HOMES = "MATCH ()-[f:FACT {relation: 'lives_in'}]->(o) WHERE %s RETURN o.name AS name ORDER BY name"


def tell(mem):
    for city, year in (("Bath", "2018"), ("Leeds", "2020"), ("York", "2022"), ("Hull", "2023")):
        mem.add("Ann", "lives_in", city, valid_from=year)
        mem.add("Ann", "paid", f"{city} Council", at=f"{year}-06-01", properties={"amount": int(year)})
        mem.observe(f"The weather in {city} is wet.", observed_at=f"{year}-06-01")
    mem.add("Ann", "holds", "visa", valid_from="2018", valid_to="2022-06-01")
    mem.add("Ann", "leases", "flat", valid_from="2018", valid_to="2999")
    return mem


@pytest.fixture(scope="module")
def story():
    with Memory(embedder=False) as mem:
        yield tell(mem)


@pytest.fixture(scope="module")
def window(story):
    return story.during("2021", "2023")


def names(rows):
    return [row["name"] for row in rows]


@pytest.mark.parametrize("read", ["facts", "history", "overlapping"])
def test_it_has_the_facts_that_overlap_it(window, read):
    assert objects(getattr(window, read)("Ann", "lives_in")) == ["Leeds", "York"]
    assert objects(getattr(window, read)("Ann", "paid")) == ["York Council"]


def test_its_ends_are_exact(story):
    assert objects(story.during("2020", "2022").facts("Ann", "lives_in")) == ["Leeds"]
    assert objects(story.during(until="2020").facts("Ann", "lives_in")) == ["Bath"]
    assert objects(story.during("2023").facts("Ann", "lives_in")) == ["Hull"]
    assert len(story.during().facts()) == len(story.history())


def test_entities_and_walks_keep_to_it(window):
    inside = {"Leeds", "York", "York Council", "visa", "flat"}
    assert {entity.name for entity in window.entities()} == {"Ann", *inside}
    assert {hop.name for hop in window.neighbours("Ann")} == inside
    assert set(objects(window.subgraph("Ann"))) == inside
    assert {item.fact.object for item in window.readout()} == inside
    assert set(window.to_networkx()) == {"Ann", *inside}
    assert set(window.to_networkx(history=True)) == {"Ann", *inside}
    assert [hop.name for hop in window.shortest_path("Leeds", "York")] == ["Ann", "York"]
    assert window.shortest_path("Bath", "York") is None
    assert window.time_respecting_path("Ann", "Leeds")[0].at.year == 2021
    assert window.time_respecting_path("Ann", "Bath") is None
    assert "Bath Council" not in window.explore()


def test_claims_and_versions_keep_to_it(window):
    assert objects(window.claims("Ann", "paid")) == ["York Council"]
    assert objects(window.versions("Ann", "paid")) == ["York Council"]


def test_it_has_the_texts_that_were_said_in_it(window):
    assert [note.text for note in window.observations()] == ["The weather in York is wet."]
    assert [found.text for found in window.recall("How is the weather?").evidence] == ["The weather in York is wet."]
    for question in ("Where does Ann live?", "Where did Ann live?"):
        assert set(objects(window.recall(question).facts)) == {"Leeds", "York"}
    assert objects(window.recall("Who was paid by Ann?").facts) == ["York Council"]
    assert len(window.cypher("MATCH (o:Observation {kind: 'message'}) RETURN o")) == 1


def test_unknown_and_diff_look_at_its_end_or_else_at_the_present(story, window):
    assert objects(window.unknown()) == ["visa"]
    assert story.during("2019", "2021").unknown() == []
    assert objects(story.during().unknown()) == ["visa"]
    assert [each.after.object for each in window.diff("2021", relation="lives_in")] == ["York"]


def test_it_has_the_runs_that_overlap_it(mem):
    with mem.record("Early", id="early") as run:
        run.step("look", "a", "b")
    with mem.record("Long", id="long") as run:
        run.step("find", "order", "A-17")
        start = run.step("ship", "A-17", "sent").at
    window = mem.during(start)
    assert [run.id for run in window.trajectories()] == ["long"]
    assert window.cypher("MATCH (t:Trajectory) RETURN t.id AS id") == [{"id": "long"}]
    assert [row["step"] for row in window.query("why", trajectory="long", step=2)] == [1]
    assert [step.number for step in window.trajectory("long").why(2)] == [1]
    assert [len(run.steps) for run in mem.during(until=start).trajectories()] == [1, 1]


def test_a_view_has_the_records_that_its_steps_used(mem):
    claim = mem.add("Ann", "lives_in", "Leeds")
    with mem.record("Send a card") as run:
        run.step("post", "card", "sent", used=[claim])
    mem.retract(claim)
    assert len(mem.query("used_retracted")) == 1
    assert mem.as_of().query("used_retracted") == mem.query("used_retracted")


def test_it_stays_as_it_was_known(mem):
    first = mem.add("Ann", "knows", "Bob", valid_from="2020")
    window = mem.during("2020")
    mem.add("Ann", "knows", "Cy", valid_from="2020")
    assert objects(window.facts()) == ["Bob"]
    assert objects(mem.during(known_at=first.recorded_at).facts()) == ["Bob"]
    assert mem.during("2020", "2021").as_of(known_at=first.recorded_at).until.year == 2021


def test_a_given_time_takes_the_place_of_its_own(window):
    assert objects(window.facts("Ann", "lives_in", valid_at="2019")) == ["Bath"]
    assert objects(window.history("Ann", "lives_in", valid_at="2021-06")) == ["Leeds"]
    assert objects(window.during(until="2024").facts("Ann", "lives_in")) == ["Leeds", "York", "Hull"]
    assert (window.valid_at, window.since) == (None, datetime(2021, 1, 1, tzinfo=UTC))
    assert "during [2021-01-01..2023-01-01)" in repr(window)


def test_what_has_no_meaning_is_refused(story, window):
    with pytest.raises(InputError, match="valid_at"):
        window.brief()
    with pytest.raises(InputError, match="as_of"):
        window.experience.skills()
    with pytest.raises(InputError, match="until must be after since"):
        story.during("2021", "2021")
    with pytest.raises(InputError, match="since"):
        story.during(float("nan"))


@pytest.mark.parametrize("time", ["'2019'", "timestamp('2019-01-01')", "f.valid_from"])
def test_cypher_about_another_time_points_to_during(story, window, time):
    for view in (window, story.as_of(valid_at="2021")):
        with pytest.raises(QueryError, match=r"during\(\)"):
            view.cypher(HOMES % f"valid_at(f, {time})")
    assert "Bath" in names(story.during().cypher(HOMES % f"valid_at(f, {time})"))


def test_cypher_about_its_own_time_is_answered(story, window):
    assert names(window.cypher(HOMES % "active(f)")) == ["Leeds", "York"]
    assert names(window.cypher(HOMES % "valid_at(f, '2021')")) == ["Leeds"]
    assert names(story.as_of(valid_at="2021").cypher(HOMES % "valid_at(f, '2021')")) == ["Leeds"]


def test_diff_sees_properties_and_tells_equal_events_apart(mem):
    mem.add("Ann", "member_of", "Senate", valid_from="2019", properties={"party": "D"})
    mem.add("Ann", "member_of", "Senate", valid_from="2022", properties={"party": "I"})
    assert [(each.change, each.after.properties) for each in mem.diff("2020")] == [("changed", {"party": "I"})]
    first = mem.add("Bob", "paid", "Cy", at="2024-01-05")
    mem.add("Bob", "paid", "Cy", at="2024-01-05")
    assert [each.change for each in mem.diff(first.recorded_at, axis="known")] == ["added"]
    mem.add("Bob", "paid", "Cy", at="2024-01-07")
    assert [each.change for each in mem.diff("2024-01-05", "2024-02")] == ["added"]
    before = mem.as_of().known_at
    mem.add("Ann", "member_of", "Senate", valid_from="2022", properties={"party": "R"})
    assert [each.before.properties for each in mem.diff(before, axis="known")] == [{"party": "I"}]


def test_the_cell_magic_takes_a_window(story):
    load_ipython_extension(shell := InteractiveShell(user_ns={"mem": story, "end": "2023"}))
    assert names(shell.run_cell_magic("cypher", "mem --since 2021 --until $end", HOMES % "true")) == ["Leeds", "York"]


def test_asyncio_has_windows():
    async def main():
        async with AsyncMemory(embedder=False) as memory:
            await memory.call(tell)
            return await (await memory.during("2021", "2023")).facts("Ann", "lives_in")

    assert objects(asyncio.run(main())) == ["Leeds", "York"]


def test_the_commands_take_a_window(cli, store):
    with Memory(store, embedder=False) as mem:
        tell(mem)

    def run(command, *words):
        return json.loads(cli(command, store, *words, "--json")[1])

    flags = "--since", "2021", "--until", "2023"
    assert [fact["object"] for fact in run("facts", "Ann", "lives_in", *flags)] == ["Leeds", "York"]
    assert names(run("cypher", HOMES % "true", *flags)) == ["Leeds", "York"]
    assert len(run("query", "history", "-p", "subject=Ann", "-p", "relation=paid", *flags)) == 1
    assert len(run("facts", "Ann", "paid", "--all-time")) == 4
    assert len(run("list", *flags)) == 1
    assert [each["after"]["object"] for each in run("diff", "2019", "2021", "--relation", "lives_in")] == ["Leeds"]
    assert "Leeds" in cli("diff", store, "2019", "2021")[1]
    assert "only one of these" in cli("facts", store, "--valid-at", "2020", *flags)[2]
