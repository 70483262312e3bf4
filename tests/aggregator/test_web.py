import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from aggregator.roles import Role
from protocol.vocabulary import Box, Finding, Kind, Look, Scale, Subject, Unusable
from tests.support.bench import board_look, pile_look, report

KNOTTY = board_look(Finding(Kind.DEAD_KNOT, 0.9, Box(60, 0, 160, 30)))


def needs(method, path):
    if re.search("tokens|recipients|sorters|models|rotate|revoke", path) or (method, path[-9:]) == (
        "patch",
        "retention",
    ):
        return Role.ADMIN
    return Role.VIEWER if method == "get" and "quarantine" not in path else Role.MANAGER


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_every_route_takes_a_token_of_the_right_role(browser, token):
    paths = browser.get("/api/v1/openapi.json", headers=bearer(token[Role.VIEWER])).json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path != "/healthz"]
    assert len(routes) == 60
    for method, path in [*routes, ("get", "/api/v1/openapi.json"), ("get", "/metrics")]:
        address = re.sub(r"\{\w+\}", "1", path)
        assert browser.request(method, address).status_code == 401
        assert browser.request(method, address, headers=bearer("tw_guess")).status_code == 401
        for rank, role in enumerate(Role):
            status = browser.request(method, address, headers=bearer(token[role])).status_code
            allowed = rank >= list(Role).index(needs(method, path))
            assert status in ((200, 204, 404, 422) if allowed else (403,)), (method, path, role)
    assert browser.get("/healthz").json() == {"status": "ok"}


def test_a_revoked_token_and_its_sign_in_end_at_once(browser, token):
    admin = bearer(token[Role.ADMIN])
    new = browser.post("/api/v1/tokens", json={"name": "night/shift", "role": "viewer"}, headers=admin).json()["token"]
    assert "Boards graded" in browser.post("/signin", data={"token": f" {new}\n"}).text
    assert browser.delete("/api/v1/tokens/night/shift", headers=admin).status_code == 204
    assert browser.get("/api/v1/yard", headers=bearer(new)).status_code == 401
    assert browser.get("/").url.path == "/signin"


def test_a_sign_in_only_allows_looking_and_ends_with_signing_out(browser, token):
    assert browser.get("/signin", params={"token": "tw_guess"}).status_code == 401
    assert browser.get("/signin", params={"token": token[Role.ADMIN]}).url.path == "/"
    cookies = dict(browser.cookies)
    assert token[Role.ADMIN] not in cookies.values()
    assert [browser.get(f"/api/v1/{path}").status_code for path in ("yard", "tokens")] == [200, 401]
    browser.post("/signout")
    browser.cookies.update(cookies)
    assert browser.get("/api/v1/yard").status_code == 401


def test_cursors_walk_every_board_once_even_with_equal_times(bench, api):
    bench.enrol("a")
    bench.heartbeat("a", 1)
    bench.reports("a", {n: report(KNOTTY, n // 4, str(n)) for n in range(1, 11)}, at_s=9)
    pages = [api.get("/api/v1/boards", params={"limit": 5}).json()]
    while pages[-1]["next"]:
        pages.append(api.get("/api/v1/boards", params={"limit": 5, "cursor": pages[-1]["next"]}).json())
    assert [[int(board["image"]) for board in page["items"]] for page in pages] == [[10, 9, 8, 7, 6], [5, 4, 3, 2, 1]]
    assert {page["total"] for page in pages} == {10}


@pytest.mark.parametrize("what", ["nodes", "piles"])
def test_nodes_and_piles_come_in_pages(bench, api, what):
    for name in "abc":
        bench.enrol(name, Subject.PILE, place=name)
    first = api.get(f"/api/v1/{what}", params={"limit": 2}).json()
    second = api.get(f"/api/v1/{what}", params={"limit": 2, "cursor": first["next"]}).json()
    assert [item["name"] for item in first["items"] + second["items"]] == list("abc")
    assert (first["total"], second["next"]) == (3, None)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"line": "South"}, ["south"]),
        ({"line": "' OR 1=1 --"}, []),
        ({"grade": "2"}, ["knotty", "south"]),
        ({"grade": "2", "line": "North"}, ["knotty"]),
        ({"usable": "false"}, ["dark"]),
        ({"since": "2023-11-14T22:13:22Z", "until": "2023-11-14T23:13:24+01:00"}, ["clear", "dark"]),
    ],
)
def test_boards_are_filtered_and_counted_alike(bench, api, query, expected):
    for name, line in (("a", "North"), ("b", "South")):
        bench.enrol(name, place=line)
        bench.heartbeat(name, 1)
    looks = {"knotty": KNOTTY, "clear": board_look(), "dark": Look(Subject.BOARD, 9, 9, Unusable.TOO_DARK)}
    bench.reports("a", {n: report(look, n, name) for n, (name, look) in enumerate(looks.items(), 1)}, at_s=9)
    bench.reports("b", {1: report(KNOTTY, 4, "south")}, at_s=9)
    page = api.get("/api/v1/boards", params=query).json()
    assert (sorted(board["image"] for board in page["items"]), page["total"]) == (expected, len(expected))


def test_millimetres_come_only_from_a_scale(bench, api):
    for name, scale in (("scaled", Scale(0.5, 2)), ("plain", None)):
        bench.enrol(name, scale=scale)
        bench.reports(name, {1: report(KNOTTY)})
    scaled, plain = (api.get(f"/api/v1/boards/{number}").json() for number in (1, 2))
    assert (scaled["board"]["width_mm"], scaled["findings"][0]["across_mm"], scaled["findings"][0]["along_mm"]) == (
        250,
        80,
        60,
    )
    assert (plain["board"]["width_mm"], plain["findings"][0]["across_mm"]) == (None, None)


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "cause"),
    [
        ("get", "boards?limit=5001", {}, 422, "limit"),
        ("get", "boards?grde=3", {}, 422, "grde"),
        ("get", "boards?cursor=x", {}, 422, "cursor"),
        ("get", "boards?since=2027-01-01T00:00:00", {}, 422, "since"),
        ("get", "availability?since=2999-01-01T00:00:00Z", {}, 422, "before until"),
        ("get", f"boards/{2**64}", {}, 422, "board_id"),
        ("get", "piles/7", {}, 404, "no such pile"),
        ("put", "yard", {}, 405, "Not Allowed"),
        ("post", "tokens", {"json": {"name": "admin", "role": "viewer"}}, 409, "exists already"),
        ("post", "tokens", {"json": {"name": " ", "role": "viewer"}}, 422, "printable"),
        ("post", "tokens", {"content": bytes(16_001)}, 413, "16000 bytes"),
    ],
)
def test_errors_are_problem_documents(api, method, path, options, status, cause):
    answer = api.request(method, f"/api/v1/{path}", **options)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert answer.json()["status"] == status and cause in answer.json()["detail"]


def test_users_text_stays_text_on_the_page(bench, browser, token):
    text = '"><script>alert(1)</script>'
    bench.enrol("a", place=text)
    bench.enrol("b", Subject.PILE, place=text)
    bench.reports("a", {1: report(KNOTTY, picture=text)})
    bench.reports("b", {1: report(pile_look(2), picture=text)})
    bench.heartbeat("a", 1, fault=text)
    browser.get("/signin", params={"token": token[Role.VIEWER]})
    page = browser.get("/")
    assert page.text.count("&lt;script&gt;") >= 7 and "<script>" not in page.text
    assert "<script>" not in browser.get("/", params={"grade": text}).text
    assert "default-src 'self'" in page.headers["content-security-policy"]


def test_metrics_are_prometheus_text_in_which_a_name_stays_a_label_and_the_unknown_is_left_out(bench, api):
    name = 'North"} 1\\'
    bench.enrol("a", Subject.PILE, name)
    bench.enrol("b")
    bench.heartbeat("b", 1, backlog=7)
    bench.reports("b", {1: report(KNOTTY)})
    found = {each.name: each.samples for each in text_string_to_metric_families(api.get("/metrics").text)}
    assert [(each.labels, each.value) for each in found["timberwatch_pile_fresh"]] == [({"pile": name}, 0)]
    assert [(each.labels, each.value) for each in found["timberwatch_node_backlog_reports"]] == [({"node": "b"}, 7)]
    assert sum(each.value for each in found["timberwatch_boards"]) == 1 and not found["timberwatch_pile_logs"]


@pytest.mark.parametrize(
    "path", ["nodes/%00", "availability?line=%00", "alerts/9223372036854775807", "lots/4294967296"]
)
def test_what_a_database_cannot_hold_is_no_server_error(api, path):
    assert api.get(f"/api/v1/{path}").status_code in (404, 422)
