import re
from itertools import combinations
from xml.etree import ElementTree

import pytest

from graphmem.values.resources import EXAMPLES

EVIL = '<img src=x onerror=alert(1)>"</svg>&\x1b'


def results(mem, name):
    mem.define(EVIL, cardinality="one")
    for year, value in ((2020, name), (2022, f"{name}2")):
        receipt = mem.add(name, EVIL, value, valid_from=year, source=EVIL)
    said = mem.observe(f"{name} note", speaker=name, kind=name)
    with mem.record(name, id=name) as run:
        run.step(name, {name: name}, {"id": "INC-1", "status": name})
    return [
        *(
            receipt,
            said,
            mem.facts(),
            mem.facts()[0],
            mem.history(name),
            mem.versions(name),
            mem.subgraph(name),
            mem.neighbours(name),
            mem.entity(name),
        ),
        *(
            mem.diff("2021"),
            mem.trajectory(name),
            mem.readout(),
            mem.recall(name),
            mem.brief(),
            mem.cypher("MATCH p = ()-[]->() RETURN p"),
        ),
    ]


def test_stored_text_stays_text_in_every_display(mem, visit):
    shown = results(mem, EVIL)
    for result in shown:
        if svg := result.to_svg():
            assert "onerror" in "".join(ElementTree.fromstring(svg).itertext())
    page = visit("".join(result._repr_html_() for result in shown))
    assert (page.locator("img").count(), page.locator("svg").count()) == (0, 6)
    assert all("&lt;img" in result._repr_html_() for result in shown)


def test_what_was_learned_stays_text_too(mem, visit):
    for _ in range(3):
        with mem.record(EVIL, domain=EVIL) as run:
            run.step(EVIL, {}, f"Error: {EVIL}", strategy=EVIL)
            run.step("mend", {}, "done")
            run.step(EVIL, {}, "done")
            run.insight(EVIL)
            run.finish("success")
    learned = mem.experience
    shown = [learned.consolidate(), learned.skills(), learned.context(EVIL), learned.errors(), learned.suggest(EVIL)]
    page = visit("".join(result._repr_html_() for result in shown))
    assert (page.locator("img").count(), page.locator("svg").count()) == (0, 1)
    assert all("&lt;img" in result._repr_html_() for result in shown)


def test_a_picture_is_an_image_in_a_saved_notebook(mem):
    mem.add("Alice", "lives_in", "Leeds")
    bundle = mem.history()._repr_mimebundle_()
    assert (
        bundle["image/svg+xml"].startswith("<svg")
        and "<svg" not in bundle["text/html"]
        and "data:image/svg+xml" in bundle["text/html"]
    )
    assert list(mem.facts()._repr_mimebundle_()) == ["text/html"] and "No rows" in mem.history("nobody")._repr_html_()


def test_what_is_shown_in_part_says_so(mem):
    with mem.batch():
        for number in range(90):
            mem.add("hub", "knows", f"n{number}", valid_from=1900 + number)
    with mem.record("long", id="long") as run:
        for number in range(60):
            run.step("look", {"n": number}, "ok")
    assert "The first 30 of 90 rows" in mem.facts()._repr_html_()
    assert "28 of 90 facts" in mem.history().to_svg() and "30 of 91 nodes" in mem.subgraph("hub").to_svg()
    assert "4 of 90 versions" in mem.versions("hub").to_svg() and "40 of 60 steps" in mem.trajectory("long").to_svg()


@pytest.mark.parametrize(
    "times",
    [
        {},
        {"valid_to": "2001"},
        {"valid_from": "0001-01-01", "valid_to": "9999-12-31"},
        {"valid_from": "2024-01-01 10:00:00.001", "valid_to": "2024-01-01 10:00:00.002"},
    ],
)
def test_any_interval_is_drawn_inside_the_picture(mem, times):
    mem.add("a", "r", "a", **times)
    for result in (mem.history(), mem.versions("a")):
        places = [float(x) for x in re.findall(r' (?:x|x1)="([-\d.]+)"', result.to_svg())]
        assert len(places) > 3 and all(0 <= x <= 820 for x in places)
    assert "↻ r" in mem.history().drawn_as("graph").to_svg()


@pytest.mark.slow
def test_no_two_labels_overlap_and_both_themes_have_contrast(mem, visit):
    mem.ingest([EXAMPLES / "team.csv", EXAMPLES / "failed_refund.json"])
    chain = mem.cypher("MATCH p = (:Action {step: 1})-[:NEXT*6..6]->() RETURN p")
    for result in (
        mem.history("Alice"),
        mem.versions("Bob", "works_at"),
        mem.subgraph("Alice"),
        mem.neighbours("Alice"),
        chain,
        mem.trajectory("kettle-refund"),
    ):
        page = visit(result.to_svg())
        boxes = page.eval_on_selector_all(
            "text", "all => all.map(t => [t.textContent, t.getBoundingClientRect().toJSON()])"
        )
        frame = page.locator("svg").bounding_box()
        assert [
            text for text, box in boxes if box["left"] < frame["x"] or box["right"] > frame["x"] + frame["width"]
        ] == []
        assert [
            (s, t)
            for (s, a), (t, b) in combinations(boxes, 2)
            if a["left"] < b["right"] and b["left"] < a["right"] and abs(a["top"] - b["top"]) < 10
        ] == []
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours += [
            int(re.search(r"\d+", page.eval_on_selector(part, "e => getComputedStyle(e).fill"))[0]) > 128
            for part in (".paper", "text")
        ]
    assert colours == [True, False, False, True]


def test_an_answer_shows_its_value_and_not_only_its_facts(mem):
    for amount in (100, 23):
        mem.add("Ann", "paid", EVIL, at="2024", properties={"amount": amount})
    for read in (mem.answer, mem.recall):
        assert "123" in read("How much did Ann pay?")._repr_html_()
        assert "<img" not in read("Who did Ann pay?")._repr_html_()
