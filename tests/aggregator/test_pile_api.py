import pytest

from protocol.vocabulary import Subject
from tests.support.piles import STAINED, seen, stacked

LOGS = stacked()
DISTANCE = {"method": "distance", "points": [[100, 100], [500, 100]], "distance_mm": 2000}


def call(api, method, path, status=200, **options):
    answer = api.request(method, f"/api/v1/{path}", **options)
    assert answer.status_code == status, answer.text
    return answer.json() if answer.content else None


def test_a_pile_is_added_changed_in_part_and_deleted(api):
    new = call(api, "post", "piles", 201, json={"name": " Oak  1", "species": "oak", "price_per_m3": 90})
    assert (new["name"], new["log_count"], new["volume"]) == ("Oak 1", None, None)
    call(api, "post", "piles", 409, json={"name": "OAK 1"})
    changed = call(api, "patch", "piles/1", json={"name": "Oak 2", "felled_on": "2026-03-04", "price_per_m3": None})
    assert [changed[key] for key in ("name", "species", "felled_on", "price_per_m3")] == [
        "Oak 2",
        "oak",
        "2026-03-04",
        None,
    ]
    call(api, "delete", "piles/1", 204)
    assert call(api, "get", "piles")["total"] == 0


def test_an_import_updates_by_name_and_a_faulty_one_changes_nothing(api, pile):
    pile.look(seen(LOGS))
    pile.describe(price_per_m3=80)
    listed = "Pile;Species;Log length (m);Price;Owner\nnorth;Spruce;4,2;;me\n" + "".join(
        f"P{n};Pine;3;70;me\n" for n in range(1500)
    )
    assert call(api, "post", "piles/import", content=listed) == {
        "created": 1500,
        "updated": 1,
        "ignored_columns": ["Owner"],
    }
    faulty = call(api, "post", "piles/import", 422, content="Pile,Species,Felled\nNorth,Oak,\nNew,Ash,soon\n")
    north = call(api, "get", "piles/1")
    assert "soon" in faulty["detail"] and call(api, "get", "piles")["total"] == 1501
    assert (north["name"], north["species"], north["log_length_m"], north["price_per_m3"]) == (
        "North",
        "Spruce",
        4.2,
        80,
    )


def test_from_calibration_to_advice(api, pile):
    pile.look(seen(LOGS, STAINED), 3)
    pile.look(seen(LOGS[:50], STAINED), 3)
    assert call(api, "put", "nodes/a/calibration", json=DISTANCE)["diameter_classes_cm"]
    volume = call(api, "patch", "piles/1", json={"log_length_m": 4, "price_per_m3": 100})["volume"]
    call(api, "patch", "assumptions", json={"priced_by": "jas_m3"})
    assert call(api, "patch", "assumptions", json={"currency": "EUR"})["priced_by"] == "jas_m3"
    keeps = call(api, "patch", "assumptions", json={"keeps_days_by_species": {"Oak": 300, "PINE": 20}})
    assert keeps["keeps_days_by_species"] == {"pine": 20, "spruce": 60, "松": 45, "云杉": 60, "oak": 300}
    fewer = call(api, "patch", "assumptions", json={"keeps_days_by_species": {"Spruce": None, "松": None}})
    assert fewer["keeps_days_by_species"] == {"pine": 20, "云杉": 60, "oak": 300}
    (first,) = call(api, "get", "saw-first")["items"]
    assert first["risk"]["sound_value"] == pytest.approx(100 * volume["jas_m3"], abs=0.01)
    stock = call(api, "get", "availability")["stock"]["logs"]
    assert (stock["total"], stock["available"], stock["volume"]) == (50, 0, volume)

    removal = call(api, "get", "piles/1/movements", params={"limit": 1})["items"][0]
    true_m3 = sum(3.1416 * (0.005 * log.radius) ** 2 * 4 for log in LOGS[50:])
    assert (removal["change"], removal["volume"]["cylinder_m3"]) == (-10, pytest.approx(true_m3, rel=0.02))
    gone = call(api, "get", f"piles/1/logs/{removal['logs'][0]}")
    assert (gone["now"], gone["history"][-1]["what"]) == (None, "left")
    assert [day["log_count"] for day in call(api, "get", "piles/1/history")["items"]] == [50, 60]

    assert call(api, "delete", "nodes/a/calibration")["volume"] is None
    given = [each["given"] for each in call(api, "get", "nodes/a/setups")["items"]]
    assert given == [None, DISTANCE | {"left_mm": 0, "bottom_mm": 0}]


def test_a_state_is_corrected_a_log_struck_out_and_a_count_given_and_each_is_taken_back(api, pile):
    pile.look(seen(LOGS[:20], STAINED))
    log = call(api, "put", "piles/1/logs/3/state", json={"state": "fresh"})
    assert [log["now"][key] for key in ("state", "corrected", "surface")] == ["fresh", True, None]
    assert [log["history"][-1][key] for key in ("what", "by", "state")] == ["corrected", "admin", "fresh"]
    assert [each["id"] for each in call(api, "get", "piles/1/logs?state=fresh")["items"]] == [3]
    assert call(api, "delete", "piles/1/logs/3/state")["now"]["state"] == "stained"

    log = call(api, "delete", "piles/1/logs/3")
    assert (log["now"], log["restorable"], log["history"][-1]["by"]) == (None, True, "admin")
    assert "has left" in call(api, "put", "piles/1/logs/3/state", 409, json={"state": "fresh"})["detail"]
    assert call(api, "post", "piles/1/logs/3/restore")["now"]["id"] == 3
    counts = [call(api, "put", "piles/1/count", json={"log_count": count}) for count in (25, 20)]
    assert [(each["log_count"], each["logs_unseen"]) for each in counts] == [(25, 5), (20, 0)]
    assert [each["change"] for each in call(api, "get", "piles/1/movements?kind=correction")["items"]] == [-5, 5, 1, -1]


def test_a_pile_without_a_camera_is_counted_by_hand_and_none_of_it_is_available(api):
    call(api, "post", "piles", 201, json={"name": "Oak"})
    pile = call(api, "put", "piles/1/count", json={"log_count": 40})
    assert [pile[key] for key in ("log_count", "fresh", "condition", "volume")] == [40, True, "unknown", None]
    totals = call(api, "get", "yard")["logs"]
    assert (totals["total"], totals["available"], totals["piles_unknown"]) == (40, 0, 0)
    assert call(api, "put", "piles/1/count", json={"log_count": 0})["condition"] == "empty"
    call(api, "delete", "piles/1", 204)


def test_lists_are_filtered_paged_and_exported(api, pile):
    pile.look(seen(LOGS[:30]), 3)
    pile.look(seen(LOGS[:20]), 3)
    call(api, "post", "piles/import", content="Pile,Place,Species\nÖst 1,Gate,Pine\nÖst 2,Gate,Black pine\nW,Pond,Oak")
    call(api, "put", "piles/4/count", json={"log_count": 0})
    call(api, "patch", "piles/1", json={"name": "Nord"})
    totals = {
        "piles?search=gate öST": 2,
        "piles?search=%25": 0,
        "piles?species=pine": 1,
        "piles?condition=empty": 1,
        "piles?condition=unknown&search=pine": 2,
        "alerts?pile=Nord": 1,
        "alerts?node=a": 0,
        "alerts?line=Nord": 0,
        "piles/1/logs?hidden=false": 20,
        "piles/1/movements?since=2023-11-15T02:13:20Z": 1,
        "piles/1/movements?until=2023-11-15T02:13:20Z&kind=removal": 0,
    }
    assert {path: call(api, "get", path)["total"] for path in totals} == totals
    for path, limit in [("piles?search=pine", 1), ("piles/1/logs?state=fresh", 18)]:
        first = call(api, "get", f"{path}&limit={limit}")
        second = call(api, "get", f"{path}&limit={limit}&cursor={first['next']}")
        assert (first["items"] + second["items"], second["next"]) == (call(api, "get", path)["items"], None)
    for path, rows in [("saw-first.csv", 1), ("piles/1/logs.csv", 20), ("piles.csv?search=pine", 2)]:
        assert len(api.get(f"/api/v1/{path}").raise_for_status().text.splitlines()) == 1 + rows


def test_an_alert_is_acknowledged_once_and_stays_open(api, pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen(LOGS[:50]), 3)
    first = call(api, "post", "alerts/1/acknowledge")
    assert (first["kind"], first["open"], first["acknowledged_by"]) == ("unexpected_removal", True, "admin")
    assert call(api, "post", "alerts/1/acknowledge") == first
    assert [call(api, "get", "alerts", params={"open": it})["total"] for it in (True, False)] == [1, 0]


def test_a_recipient_is_tried_and_its_password_is_never_shown(api, webhook):
    assert "secret" not in str(call(api, "post", "recipients", 201, json={"url": webhook.url}))
    call(api, "post", "recipients/1/test", 204)
    webhook.status = 401
    assert "secret" not in str([call(api, "post", "recipients/1/test", 502), call(api, "get", "recipients")])
    assert [title for title, _ in webhook.taken] == ["Timberwatch: a test"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("patch", "piles/1", {"log_length_m": 420}, 422, "log_length_m"),
        ("patch", "piles/1", {"specis": "oak"}, 422, "specis"),
        ("patch", "piles/1", {"felled_on": "03/04/2026"}, 422, "felled_on"),
        ("patch", "piles/1", {"felled_on": "2199-03-04"}, 422, "in the future"),
        ("put", "nodes/a/calibration", {"method": "scale", "mm_per_pixel": [500, 500]}, 422, "mm thick"),
        ("delete", "piles/1", None, 409, "the node a is enrolled"),
        ("get", "piles/1/logs/99", None, 404, "no such log"),
        ("delete", "piles/1/logs/99", None, 404, "no such log"),
        ("post", "piles/1/logs/1/restore", None, 409, "not struck out"),
        ("put", "piles/1/logs/1/state", {"state": "unknown"}, 422, "state"),
        ("patch", "assumptions", {"loss_stained": 30}, 422, "loss_stained"),
        ("put", "nodes/a/calibration", {"method": "marker", "marker_mm": 150}, 422, "has not seen the marker"),
        ("put", "nodes/a/calibration", {"method": "distance", "points": [[1, 1]], "distance_mm": 900}, 422, "points"),
        ("put", "nodes/new/calibration", DISTANCE, 422, "no usable look"),
        ("put", "nodes/a/polygon", {"points": [[0, 0], [9999, 0], [0, 99]]}, 422, "outside the picture"),
        ("post", "recipients", {"url": "me@example.org"}, 422, "not an address that Apprise knows"),
    ],
)
def test_a_mistake_is_named(api, pile, method, path, body, status, cause):
    pile.look(seen(LOGS))
    pile.bench.enrol("new", Subject.PILE, "South")
    assert cause in call(api, method, path, status, json=body)["detail"]
