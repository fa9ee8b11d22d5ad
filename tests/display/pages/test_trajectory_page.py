import json
import re

import pytest

from benchmarks.trajectories import long_run
from graphmem.display import run_pages
from graphmem.values.resources import EXAMPLES
from tests.support import saved


def lit(page, role):
    return [int(text) for text in page.locator(f".step.{role} .number").all_text_contents()]


def test_selecting_a_step_lights_up_its_causes_and_effects(mem, visit):
    mem.ingest(EXAMPLES / "incident.json")
    page = visit(mem.trajectories()[0].to_html())
    page.click("#step-4")
    assert (lit(page, "cause"), lit(page, "effect")) == ([1, 3], [5, 6])
    assert "value: dep-7731" in page.inner_text("#detail")
    page.check("#only")
    assert not page.is_visible("#step-2")
    page.keyboard.press("ArrowUp")
    assert lit(page, "selected") == [3]
    page.click("#summary >> text=INC-2041 status: open → resolved")
    assert lit(page, "selected") == [6]
    page.click("[type=search]")
    page.keyboard.type("connection pool")
    assert page.locator(".step:visible .number").all_text_contents() == ["4"]


def test_stored_text_stays_text(mem, visit):
    hostile = "</script><!--<img src=x onerror=alert(1)>\u2028"
    with mem.record(hostile, id=hostile, agent=hostile) as run:
        run.step(hostile, {hostile: hostile}, "Error: denied " + hostile, thought=hostile)
    page = visit(mem.trajectory(run.id).to_html())
    page.click("#step-1")
    assert page.locator("img").count() == 0 and page.text_content("#task") == hostile


@pytest.mark.slow
def test_a_thousand_steps_stay_usable_and_the_page_says_what_it_leaves_out(mem, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(run_pages, "_MAX_CHARACTERS", 120_000)
    mem.ingest(saved(tmp_path, [*long_run(999), {"action": "read node-999", "observation": json.dumps("x " * 50_000)}]))
    page = visit(mem.trajectories()[0].to_html())
    page.click("#step-1000")
    assert len(lit(page, "cause")) == 999 and "links drawn" in page.inner_text("#legend")
    page.click("text=Show all")
    assert "characters left out" in page.inner_text("#detail")


@pytest.fixture
def run_page(mem, visit):
    with mem.record("Mend it") as run:
        run.step("bash", {"command": 'grep "a b" C:\\temp'}, "nothing", thought="Perhaps the kestrel.")
        run.step("read_file", {"path": "big.log"}, "x " * 40_000 + "the heron " + "y " * 40_000)
        run.step("write_file", {"path": "a.py", "content": "pass"}, "written")
        run.step("get_note", {"id": 1}, {"note": 'say "cheese"'})
    return visit(mem.trajectory(run.id).to_html())


@pytest.mark.parametrize(("words", "step"), [('"a b" c:\\t', 1), ("Kestrel", 1), ("the heron", 2), ('"cheese"', 4)])
def test_search_finds_counts_and_shows_a_match(run_page, words, step):
    run_page.keyboard.press("Tab")
    run_page.keyboard.type(words + "\n")
    assert run_page.inner_text("#count") == "1 of 4 steps" and lit(run_page, "selected") == [step]
    for mark in (run_page.locator(f"#step-{step} mark"), run_page.locator("#detail mark")):
        assert mark.inner_text().lower() == words.lower() and 0 < mark.bounding_box()["y"] < 720


def test_a_long_result_can_be_read_whole(run_page):
    run_page.click("#step-2")
    run_page.click("text=Show all")
    assert "the heron" in run_page.inner_text("#detail")


def test_links_and_back_move_between_steps(run_page):
    run_page.click("#step-1")
    run_page.goto(run_page.url.replace("#1", "#3"))
    run_page.wait_for_selector("#step-3.selected")
    run_page.go_back()
    run_page.wait_for_selector("#step-1.selected")
    run_page.click("[type=search]")
    run_page.keyboard.press("ArrowDown")
    assert lit(run_page, "selected") == [1]


def test_edits_have_a_marker_and_a_filter(run_page):
    run_page.click("#edits")
    assert run_page.locator(".step:visible .number").all_text_contents() == ["3"]
    assert run_page.locator(".tag.edit").count() == 1


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_dimmed_rows_can_be_read_and_a_phone_shows_the_steps(run_page, theme):
    run_page.emulate_media(color_scheme=theme)
    run_page.set_viewport_size({"width": 390, "height": 800})
    run_page.click("#step-1")
    style = "(node) => ({...(({color, opacity, backgroundColor}) => ({color, opacity, backgroundColor}))(getComputedStyle(node))})"
    row, text, body = (run_page.eval_on_selector(each, style) for each in (".aside", ".aside .input", "body"))
    low, high = sorted(map(luminance, (text["color"], body["backgroundColor"])))
    assert row["opacity"] == text["opacity"] == "1" and high / low > 4.5
    assert run_page.locator("#step-1").bounding_box()["y"] < 250


def test_a_long_number_that_changed_is_not_rounded(mem, visit):
    with mem.record("Move the ticket") as run:
        run.step("get_ticket", {"id": "INC-1"}, {"id": "INC-1", "balance": 2**60 + 1})
        run.step("update_ticket", {"id": "INC-1"}, {"id": "INC-1", "balance": 2**60 + 3})
    assert f"{2**60 + 1} → {2**60 + 3}" in visit(mem.trajectory(run.id).to_html()).inner_text("#summary")
