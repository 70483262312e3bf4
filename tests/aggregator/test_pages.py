"""The pages as the server gives them. tests/whole_path/test_demo.py uses them in a browser."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.roles import Role
from aggregator.web.pages.line import keys_for
from protocol.vocabulary import Subject
from tests.support.bench import pile_look, report
from tests.support.line import of_grade
from tests.support.yard import stock

HOSTILE = "\"'><script>{n}/?#%"


def crawl(browser, *more):
    """Every page that links lead to, by its address. Of those that differ only in numbers, the first."""
    found, waiting, kinds = {}, ["/", *more], set()
    while waiting:
        address = waiting.pop()
        if (kind := re.sub(r"=[^&]*|[0-9]+", "", address)) in kinds or "language=" in address:
            continue
        kinds.add(kind)
        answer = browser.get(address)
        assert answer.status_code == 200, (address, answer.text[-2000:])
        found[address] = answer.text
        waiting += map(html.unescape, re.findall(r'<a [^>]*href="(/(?!api/)[^"#]*)', answer.text))
    return found


def main_text(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page[page.index("<main") : page.index("</main>")])).split())


def test_a_new_sites_pages_say_what_to_do_next(api):
    pages = crawl(api)
    assert len(pages) > 20
    assert "Enrol a node for a pile or a saw line" in pages["/"] and "No board has passed yet" in pages["/boards"]
    assert "Logs fit for use \N{EN DASH}" in main_text(pages["/"])


@pytest.mark.parametrize("role", Role)
def test_each_role_is_offered_only_what_it_may_do(bench, api, token, role):
    stock(bench, api)
    api.headers["Authorization"] = f"Bearer {token[role]}"
    pages = crawl(api)
    forms = {route for page in pages.values() for route in re.findall(r'data-api="([^"]*)"', page)}
    changing = {route for route in forms if not re.search("settings$|assumptions$|me/password", route)}
    assert len(pages) > 30 and bool(changing) is (role is not Role.VIEWER)
    for method, address in map(str.split, changing - {"GET /api/v1/backup"}):
        assert api.request(method, f"{address}?unknown=1").status_code == 422, (method, address)


def test_users_text_stays_text_on_every_page(bench, api):
    bench.enrol("a", place=HOSTILE)
    bench.enrol("b", Subject.PILE, place=HOSTILE)
    bench.reports("a", {1: report(of_grade("2"), picture=HOSTILE)})
    bench.reports("b", {1: report(pile_look(2), picture=HOSTILE)})
    bench.heartbeat("a", 1, fault=HOSTILE)
    for method, path, body in (
        ("PATCH", "settings", {"name": HOSTILE, "shifts": [{"name": HOSTILE, "starts": "06:00"}]}),
        ("PATCH", "assumptions", {"currency": HOSTILE}),
        ("PATCH", "piles/2", {"species": HOSTILE, "place": HOSTILE}),
        ("POST", "lots", {"name": HOSTILE, "customer": HOSTILE, "pile": HOSTILE}),
        ("PUT", "boards/1/review", {"grade": "1", "note": HOSTILE}),
        ("POST", "tokens", {"name": HOSTILE, "role": "viewer"}),
    ):
        api.request(method, f"/api/v1/{path}", json=body).raise_for_status()
    for language in ("en", "zh-Hans"):
        api.cookies["language"] = language
        for address, page in crawl(api).items():
            assert HOSTILE in html.unescape(page) and "<script>" not in page, address
    for parameter in ("grade", "line", "cursor", "from"):
        assert "<script>" not in api.get("/boards", params={parameter: HOSTILE}).text
    assert "default-src 'self'" in api.get("/").headers["content-security-policy"]


def test_days_and_times_are_on_the_yards_clock(bench, api):
    stock(bench, api)  # at 22:13 UTC
    api.patch("/api/v1/settings", json={"time_zone": "asia/shanghai"})
    on_day = {day: main_text(api.get(f"/boards?from=2023-11-{day}&to=2023-11-{day}").text) for day in (14, 15)}
    assert "0 boards" in on_day[14] and "5 boards" in on_day[15] and "2023-11-15 06:14" in on_day[15]


def test_the_language_is_the_readers_choice_or_the_yards_or_the_browsers(api):
    def language(**options):
        return re.search('lang="(.*?)"', api.get("/piles", **options).text)[1]

    assert [language(), language(headers={"Accept-Language": "zh-CN,zh"})] == ["en", "zh-Hans"]
    api.patch("/api/v1/settings", json={"language": "zh-Hans"})
    assert [language(), language(params={"language": "en"}), language()] == ["zh-Hans", "en", "en"]


def test_a_wrong_address_gives_a_page_that_names_the_cause(bench, api):
    stock(bench, api)
    for address, status, cause in (
        ("/piles/99", 404, "no such pile"),
        ("/pile?name=Oak", 404, "no pile named Oak"),
        ("/nodes/top/polygon", 404, "no such pile"),
        ("/boards?from=yesterday", 422, "from"),
        ("/boards?to=9999-12-31", 422, "to"),
        ("/boards?cursor=x", 422, "cursor"),
        ("/outages?days=0", 422, "days"),
        ("/reports/availability?from=2023-11-16&to=2023-11-14", 422, "before"),
        ("/lots/1/comparison?b=oak", 422, "no such rules"),
    ):
        answer = api.get(address)
        assert answer.status_code == status and cause in main_text(answer.text), address


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3), st.integers(0, 3)), max_size=4))
def moves_keep_the_plan_whole(api, ids, moves):
    def plan():
        return {each["pile_id"]: (each["across"], each["down"]) for each in api.get("/api/v1/plan").json()["items"]}

    for pile, across, down in moves:
        before = plan()
        api.put(f"/api/v1/plan/{ids[pile]}", json={"across": across, "down": down}).raise_for_status()
        swapped = {other: before[ids[pile]] for other, cell in before.items() if cell == (across, down)}
        assert plan() == before | swapped | {ids[pile]: (across, down)}


def test_a_pile_that_is_moved_on_the_plan_moves_no_other_but_the_one_in_its_way(api):
    ids = [api.post("/api/v1/piles", json={"name": name}).json()["id"] for name in "abcde"]
    moves_keep_the_plan_whole(api, ids)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=9, unique=True))
def test_every_grade_gets_a_key_of_its_own(ranking):
    keys = keys_for(ranking)
    assert len(set(keys.values())) == len(ranking) and all(re.fullmatch("[0-9A-Z]", key) for key in keys.values())


def test_a_priced_lot_is_compared_with_rules_that_have_its_grades_and_no_prices(bench, api):
    stock(bench, api)
    assert "hardwood@" in main_text(api.get("/lots/2/comparison?b=hardwood").raise_for_status().text)


def test_days_that_are_chosen_take_the_place_of_a_shift(bench, api):
    stock(bench, api)
    shift = "/boards?since=2023-11-14T22:00:00Z&until=2023-11-15T06:00:00Z"
    assert "5 boards" in api.get(shift).text and "0 boards" in api.get(f"{shift}&from=2020-01-01&to=2020-01-02").text


def test_a_pile_that_nobody_has_judged_is_not_shown_as_free_of_risk(api):
    pile = api.post("/api/v1/piles", json={"name": "Oak"}).json()["id"]
    api.put(f"/api/v1/piles/{pile}/count", json={"log_count": 40}).raise_for_status()
    for address in ("/", f"/piles/{pile}"):
        assert "40" in (text := main_text(api.get(address).text)) and "0%" not in text
