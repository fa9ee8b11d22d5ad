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
        if page.input_value(f"#{axis}-at") < day:
            page.keyboard.press("ArrowRight")
    assert page.input_value(f"#{axis}-at") == day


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
    page.click("input[type=search]")
    page.keyboard.type("inc-2041")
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
    assert "not on this page" in page.inner_text("aside")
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


def type_date(page, axis, text):
    page.click(f"#{axis}-at", click_count=3)
    page.keyboard.type(text + "\n")


def test_tab_is_never_trapped_and_the_keyboard_selects(team, visit):
    page, stops = visit(team.explore("Bob")), []
    for _ in range(40):
        page.keyboard.press("Tab")
        stops.append(
            page.evaluate("document.activeElement.getAttribute('aria-label') ?? document.activeElement.textContent")
        )
    assert stops.index("Search entities") == 4 and len(set(stops)) > 25
    page.focus(".edge[aria-label='Bob works_at Helios']")
    page.keyboard.press("Enter")
    assert page.inner_text("#detail h1") == page.evaluate("document.activeElement.ariaLabel") == "Bob works_at Helios"
    page.keyboard.press("Escape")
    assert page.inner_text("#detail h1") == "Bob"
    page.click("input[type=search]")
    page.keyboard.type("ali")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert page.inner_text("#detail h1") == "Alice"


def test_a_selected_fact_is_shown_as_it_was_believed_then(team, visit):
    page = visit(team.explore("Bob"))
    page.click("#detail button:has-text('Bob works_at Northwind')")
    (now,), (then,) = (team.history("Bob", "works_at", "Northwind", known_at=known) for known in (None, "2024-04-15"))
    assert f"to {now.valid_to.date()}" in page.inner_text("#detail") and then.valid_to is None
    type_date(page, "known", "2024-04-15")
    assert f"True from {then.valid_from.date()} onward" in page.inner_text("#detail")
    assert "not believed" not in page.inner_text("#detail")
    type_date(page, "known", "1999")
    assert "not believed" in page.inner_text("#detail") and "Nothing was known yet" in page.inner_text("#reason")
    page.click("#back")
    assert page.inner_text("#detail h1") == "Bob"


def test_the_entity_and_both_times_are_in_the_address(team, visit):
    page = visit(team.explore("Bob", known_at="2024-05-15"))
    assert page.input_value("#known-at") == page.input_value("#valid-at") == "2024-05-15"
    type_date(page, "valid", "2021-3-7")
    page.locator(".node", has_text="Northwind").click()
    seen = drawn(page)
    page.reload()
    assert (page.inner_text("#detail h1"), page.input_value("#valid-at"), drawn(page)) == (
        "Northwind",
        "2021-03-07",
        seen,
    )
    page.go_back()
    page.wait_for_selector("#detail h1:text-is('Bob')")
    type_date(page, "valid", "2021-02-30")
    assert "is no date" in page.inner_text("#reason")


def test_stops_within_one_second_differ(mem, visit):
    for city in ("Leeds", "York", "Hull", "Bath"):
        mem.add("Ann", "lives_in", city, valid_from="2020")
    page, seen = visit(mem.explore("Ann")), {}
    page.focus("#known")
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
        page.reload()
        page.focus("#known")
        seen[page.input_value("#known-at")] = drawn(page).pop().split()[-1]
    assert list(seen.values()) == ["Leeds", "York", "Hull", "Bath"]


def test_it_opens_where_there_is_something_or_says_why_not(mem, visit):
    mem.add("Polk", "holds", "presidency", valid_from="1845-03-04", valid_to="1849-03-04")
    page = visit(mem.explore())
    assert page.inner_text("#status") == "1 fact" and "so this is 1845-03-04" in page.inner_text("#reason")
    page = visit(mem.explore(valid_at="1700"))
    assert "No fact of Polk holds at 1700-01-01" in page.inner_text("#reason")
    page.click("#reason button")
    assert page.inner_text("#status") == "1 fact"


def test_a_phone_shows_the_sliders_and_the_graph_at_once(team, visit):
    page = visit(team.explore())
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("#valid").bounding_box()["width"] > 300 and page.locator("#scroller").bounding_box()["y"] < 420
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_an_entity_with_no_fact_in_the_window_is_not_swapped_for_another(mem, visit):
    mem.add("Ann", "lives_in", "York", valid_from="2020")
    mem.add("Zed", "lives_in", "Rome", valid_from="2010", valid_to="2012")
    page = visit(mem.during("2023").explore("Zed"))
    assert page.inner_text("#detail h1") == "Zed"
    assert page.inner_text("#reason") == "This page has no fact of Zed."
