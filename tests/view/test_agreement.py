"""On every kind of view, a named query gives what its method does, and the graph has what the facts have."""

import random
from collections import Counter

import pytest

from graphmem import Memory, NotFoundError

PEOPLE, RELATIONS = ["Ann", "Bob"], ["lives_in", "knows", "paid"]


def day(rng):
    return f"2020-01-{rng.randint(1, 9):02}"


def write(mem, rng, receipts):
    subject, relation, start = rng.choice(PEOPLE), rng.choice(RELATIONS), day(rng)
    if (roll := rng.random()) < 0.2 and receipts:
        (mem.retract if roll < 0.15 else mem.forget)(receipts.pop(rng.randrange(len(receipts))))
        return
    when = {"at": start} if relation == "paid" else {"valid_from": start}
    if relation != "paid" and rng.random() < 0.3:
        when["valid_to"] = f"2020-01-{int(start[-2:]) + rng.randint(1, 3):02}"
    about = {"properties": rng.choice([None, {"n": 1}, {"n": 2}]), "source": rng.choice([None, "a", "b"])}
    object, confidence = rng.choice([*PEOPLE, "Cy"]), rng.choice([None, 1, rng.random()])
    receipts.append(mem.add(subject, relation, object, confidence=confidence, **when, **about))


def rows(found):
    return Counter((row["id"], row["valid_from"], row["valid_to"]) for row in found)


def facts(found):
    return rows(fact.to_dict() for fact in found)


def check_graph(view, expected):
    edges = view.cypher("MATCH ()-[f:FACT]->() RETURN f.id, f.n, f.confidence, f.source")
    assert Counter(tuple(edge.values()) for edge in edges) == Counter(
        (fact.id, fact.properties.get("n"), fact.claims[-1].confidence, fact.claims[-1].source) for fact in expected
    )


def check_queries(view, rng, recorded):
    at, known, subject, relation = day(rng), rng.choice(recorded), rng.choice(PEOPLE), rng.choice(RELATIONS)
    assert rows(view.query("active_facts")) == facts(view.facts())
    assert rows(view.query("facts_at", at=at)) == facts(view.facts(valid_at=at))
    assert rows(view.query("believed_at", valid_at=at, known_at=known)) == facts(
        view.facts(valid_at=at, known_at=known)
    )
    for when in ({}, {"valid_at": at}, {"known_at": known}):
        found = view.query("history", subject=subject, relation=relation, **when)
        assert rows(found) == facts(view.history(subject, relation, **when))
    try:
        hops = view.neighbours(subject)
    except NotFoundError:
        hops = []
    assert Counter((row["id"], row["direction"]) for row in view.query("neighbourhood", entity=subject)) == Counter(
        (hop.fact.id, hop.direction) for hop in hops
    )
    assert {row["id"]: set(row["evidence"]) for row in view.query("facts_with_chains")} == {
        item.fact.id: {claim.id for claim in item.fact.claims} for item in view.readout()
    }
    for fact in view.history()[:3]:
        assert {row["id"] for row in view.query("evidence", fact=fact)} == {claim.id for claim in fact.claims}
    since, until = sorted(rng.sample(recorded, 2))
    changes, differences = view.query("changes", since=since, until=until), view.diff(since, until, axis="known")
    added, withdrawn = (rows(row for row in changes if row["change"] == kind) for kind in ("added", "withdrawn"))
    assert added == facts(each.after for each in differences if each.after)
    assert withdrawn == facts(each.before for each in differences if each.before)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_named_queries_agree_with_their_methods(seed):
    rng, receipts = random.Random(seed), []
    with Memory(embedder=False) as mem:
        mem.define("paid", events=True)
        recorded = [mem.add("Cy", "knows", "Cy", valid_from="2019", properties={"n": 0}).recorded_at]
        for _ in range(30):
            write(mem, rng, receipts)
            recorded.append(mem.as_of().known_at)
            check_graph(mem, mem.history())
        assert mem.verify().ok
        at, known, (since, until) = day(rng), rng.choice(recorded[10:]), sorted(rng.sample(range(1, 10), 2))
        since, until = f"2020-01-0{since}", f"2020-01-0{until}"
        moments = [mem.as_of(valid_at=at), mem.as_of(known_at=known), mem.as_of(valid_at=at, known_at=known)]
        windows = [mem.during(since, until), mem.during(since, known_at=known), mem.during(known_at=known)]
        for view in [mem, *moments, *windows]:
            check_queries(view, rng, recorded)
        for view in moments:
            check_graph(view, [item.fact for item in view.readout()])
        for view in windows:
            check_graph(view, view.facts())
            assert facts(view.facts()) == facts(
                fact
                for fact in mem.history(known_at=view.known_at)
                if view.until is None or fact.valid_from < view.until
                if view.since is None or fact.valid_to is None or fact.valid_to > view.since
            )
