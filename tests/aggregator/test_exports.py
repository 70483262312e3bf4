"""Every list as a file."""

import csv
import io

import pytest
from openpyxl import load_workbook

from aggregator.roles import Role
from aggregator.web import exports, streaming
from aggregator.yard import board_rows
from tests.support.yard import not_reading, served, stock, until

API = "/api/v1"
SINCE = {"since": "2023-11-14T00:00:00Z", "until": "2023-11-16T00:00:00Z"}


def rows_of(api, path, **filters):
    answer = api.get(f"{API}/{path}.csv", params=filters)
    assert answer.status_code == 200, answer.text
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"), newline="")))


def sheet_of(api, path, **filters):
    return load_workbook(io.BytesIO(api.get(f"{API}/{path}.xlsx", params=filters).content)).active


def lists_in(description):
    for path, operations in description["paths"].items():
        answer = operations.get("get", {}).get("responses", {}).get("200", {})
        if "/Page_" in answer.get("content", {}).get("application/json", {}).get("schema", {}).get("$ref", ""):
            yield path.removeprefix(f"{API}/"), {each["name"] for each in operations["get"].get("parameters", ())}


def test_every_list_comes_whole_in_both_forms(bench, api, monkeypatch):
    monkeypatch.setattr(exports, "PAGE_ROWS", 2)
    monkeypatch.setattr(board_rows, "AT_ONCE", 2)
    stock(bench, api)
    totals, pile_id = {}, api.get(f"{API}/piles").json()["items"][0]["id"]
    result_id = api.post(f"{API}/quality-results", content=b"MOR,MOE\n50,9\n60,11\n55,12\n").json()["id"]
    for form, parameters in lists_in(api.app.openapi()):
        path = form.format(pile_id=pile_id, name="camera", result_id=result_id)
        filters = SINCE if "until" in parameters else {}
        totals[form] = total = api.get(f"{API}/{path}", params=filters).json()["total"]
        rows, sheet = rows_of(api, path, **filters), sheet_of(api, path, **filters)
        assert (len(rows), sheet.max_row - 1) == (total, total), path
        assert len({tuple(row.values()) for row in rows}) == total, path
    assert (totals["boards"], totals["nodes"], totals["piles"], totals["rules"]) == (5, 3, 1, 5)
    assert rows_of(api, "availability", **SINCE)


def test_boards_are_rows_under_the_lists_filters_and_none_is_lost_among_equal_times(bench, api, line, monkeypatch):
    monkeypatch.setattr(board_rows, "AT_ONCE", 2)
    api.patch(f"{API}/settings", json={"time_zone": "Asia/Shanghai"})
    for number, grade in enumerate("11121", 1):
        line.sees("top", grade, 10, trigger=number)
    rows = rows_of(api, "boards", grade="1", line="north")
    assert [row["id"] for row in rows] == ["5", "3", "2", "1"]
    assert {(row["captured_at"], row["captured_at.utc_offset_h"], row["area_m2"]) for row in rows} == {
        ("2023-11-15 06:13:30", "8.0", "0.4")
    }
    refused = [api.get(f"{API}/boards.csv?{each}").status_code for each in ("line=South", "limit=1", "grde=1")]
    assert refused == [404, 422, 422]


def test_a_name_that_looks_like_a_formula_stays_text(api, line):
    api.post(f"{API}/lots", json={"name": "=1+1", "since": "2023-11-14T22:13:21Z"}).raise_for_status()
    line.sees("top", "1", 10)
    for path, column in (("lots", "name"), ("boards", "lot_name"), ("changes", "subject")):
        assert rows_of(api, path)[0][column] == "'=1+1"
        (cell,) = (cells[1] for cells in sheet_of(api, path).columns if cells[0].value == column)
        assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_file_takes_the_role_of_its_list(browser, token):
    def statuses(role):
        headers = {"Authorization": f"Bearer {token[role]}"}
        return [browser.get(f"{API}/{each}.csv", headers=headers).status_code for each in ("lots", "changes", "tokens")]

    assert [statuses(role) for role in Role] == [[200, 403, 403], [200, 200, 403], [200, 200, 200]]


@pytest.mark.parametrize("data", ["sqlite"], indirect=True)
def test_clients_that_take_nothing_hold_no_transaction_and_lose_their_places(bench, api, line, monkeypatch):
    def endless(db, selection, after):
        return board_rows.board_rows(db, selection) * 500

    monkeypatch.setattr(exports, "board_rows", endless)
    monkeypatch.setattr(streaming, "STALLED_S", 0.5)
    line.sees("top", "1", 10)
    with served(api.app) as url, not_reading(url, f"{API}/boards.csv", api.headers):
        until(lambda: bench.database._backend.engine.pool.checkedout() == 0)
        assert api.app.state.open_exports == 1
        until(lambda: api.app.state.open_exports == 0)
