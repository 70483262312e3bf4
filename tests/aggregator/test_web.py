import pytest
from prometheus_client.parser import text_string_to_metric_families

from protocol.vocabulary import Box, Finding, Kind, Look, Scale, Subject, Unusable
from tests.support.bench import board_look, report

KNOTTY = board_look(Finding(Kind.DEAD_KNOT, 0.9, Box(60, 0, 160, 30)))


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
        ({"grade": "' OR 1=1 --"}, []),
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
