import pytest

from graphmem.display import explorer
from graphmem.values.resources import EXAMPLES


@pytest.fixture
def team(mem):
    mem.ingest([EXAMPLES / "team.csv", EXAMPLES / "incident.json"])
    return mem


def drawn(page):
    return set(page.eval_on_selector_all(".edge", "all => all.map(edge => edge.getAttribute('aria-label'))"))


def slide(page, axis, day):
    page.focus(f"#{axis}")
    page.keyboard.press("Home")
    for _ in range(30):
        if page.inner_text(f"#{axis}-at") < day:
            page.keyboard.press("ArrowRight")
    assert page.inner_text(f"#{axis}-at") == day


def test_the_sliders_show_what_the_store_answers(team, visit):
    page = visit(team.explore("Bob"))
    page.uncheck("#far")
    seen = []
    for valid, known in [("2024-04-01", "2024-06-10"), ("2024-04-01", "2024-04-15"), ("2019-10-01", "2023-01-09")]:
        slide(page, "valid", valid)
        slide(page, "known", known)
        facts = team.as_of(valid_at=valid, known_at=known).subgraph("Bob")
        seen.append(drawn(page))
        assert seen[-1] == {f"{fact.subject} {fact.relation} {fact.object}" for fact in facts}
    assert "Bob works_at Helios" in seen[0]
    assert "Bob works_at Northwind" in seen[1]


def test_search_then_an_edge_shows_its_evidence_and_chain(team, visit):
    page = visit(team.explore("Bob"))
    page.locator(".node", has_text="Leeds").click()
    assert page.inner_text("#detail h1") == "Leeds"
    page.fill("input[type=search]", "inc-2041")
    page.keyboard.press("Enter")
    page.locator(".edge[aria-label='INC-2041 status resolved'] text").click()
    detail = page.inner_text("#detail")
    assert '"status": "resolved"' in detail
    assert [step.tool in detail for step in team.readout("INC-2041", "status")[0].chain] == [True] * 5


def test_it_holds_nothing_hidden_or_later_than_its_view(team):
    team.forget(team.claims("Alice", "likes")[0])
    assert "jazz" not in team.explore()
    assert "Dana" in team.explore()
    assert "Dana" not in team.as_of(known_at="2024-05").explore()


def test_text_stays_text_and_what_is_left_out_is_said(mem, visit, monkeypatch):
    assert "no facts yet" in visit(mem.explore()).inner_text("#status")
    evil = '</script><img src=x onerror=alert(1)>"'
    with mem.batch():
        for number in range(100):
            mem.add(evil, evil, f"{number} {evil}")
    monkeypatch.setattr(explorer, "_MAX_VERSIONS", 80)
    page = visit(mem.explore())
    assert "21 more neighbours" in page.inner_text("#status")
    assert "20 versions" in page.inner_text("aside")
    frame = visit(mem.explore()._repr_html_()).frame_locator("iframe")
    frame.locator(".edge text").nth(30).click()
    assert frame.locator("#detail h1").inner_text().startswith(evil)
    assert frame.locator("img").count() == 0


def test_the_command_writes_the_page_and_graphml(cli, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("ingest", store, EXAMPLES / "team.csv")
    assert cli("explore", store, "--html") == (0, "", "wrote test.html\n")
    assert "Northwind" in (tmp_path / "test.html").read_text()
    assert "did you mean 'Alice'" in cli("explore", store, "Alcie")[2]
    assert "facts exported: 15" in "".join(cli("export", store, "team.graphml")[1:])


def test_events_that_have_happened_share_an_edge_and_show_their_properties(mem, visit):
    for day, amount in (("2024-01-05", 1), ("2024-01-06 10:00", 2), ("2024-01-07", 3)):
        mem.add("Ann", "paid", "Bob", at=day, properties={"amount": amount})
    page = visit(mem.explore("Ann"))
    page.locator(".edge text", has_text="paid ×3").click()
    assert "amount: 3\nHappened 2024-01-07\n" in page.inner_text("#detail")
    assert "2024-01-06 10:00:00 · amount: 2" in page.inner_text("#detail")
    slide(page, "valid", "2024-01-05")
    assert page.inner_text("#status") == "1 fact"
