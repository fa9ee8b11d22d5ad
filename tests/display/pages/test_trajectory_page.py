import json

import pytest

from benchmarks.trajectories import long_run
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
    page.fill("[type=search]", "connection pool")
    assert page.locator(".step:visible .number").all_text_contents() == ["4"]


def test_stored_text_stays_text(mem, visit):
    hostile = "</script><!--<img src=x onerror=alert(1)>\u2028"
    with mem.record(hostile, id=hostile, agent=hostile) as run:
        run.step(hostile, {hostile: hostile}, "Error: denied " + hostile, thought=hostile)
    page = visit(mem.trajectory(run.id).to_html())
    page.click("#step-1")
    assert page.locator("img").count() == 0 and page.text_content("#task") == hostile


@pytest.mark.slow
def test_a_thousand_steps_stay_usable_and_the_page_says_what_it_leaves_out(mem, visit, tmp_path):
    mem.ingest(saved(tmp_path, [*long_run(999), {"action": "read node-999", "observation": json.dumps("x " * 50_000)}]))
    page = visit(mem.trajectories()[0].to_html())
    page.click("#step-1000")
    assert len(lit(page, "cause")) == 999 and "links drawn" in page.inner_text("#legend")
    assert "characters left out" in page.inner_text("#detail")
