from dataclasses import replace
from datetime import date

from apprise import Apprise

from aggregator.alerts import notify
from aggregator.alerts.review import review
from aggregator.store.database import Database
from aggregator.yard.alerts import list_alerts
from protocol import wire_pb2 as wire
from protocol.vocabulary import Look, Subject, Unusable
from tests.support.bench import T0, board_look, report
from tests.support.piles import HOUR_S, NIGHT, STAINED, seen, stacked

LOGS = stacked()
DAY_S = 24 * HOUR_S
LONG_AGO = date(2023, 1, 1)


def test_rising_damage_opens_once_and_closes_when_it_has_stopped(pile):
    pile.look(seen(LOGS), 5, every_s=DAY_S)
    pile.look(seen(LOGS, STAINED), 10, every_s=DAY_S)
    assert pile.alerts() == [("damage_rising", True)]
    pile.look(seen(LOGS, STAINED), 10, every_s=DAY_S)
    assert pile.alerts() == [("damage_rising", False)]


def test_a_pile_is_too_old_until_it_is_empty(pile):
    pile.look(seen(LOGS), 3)
    pile.describe(felled_on=LONG_AGO, being_sawn=True)
    assert pile.alerts() == [("pile_too_old", True)]
    pile.look(seen([]), 3)
    assert pile.alerts() == [("pile_too_old", False)]


def test_a_removal_is_unexpected_unless_the_pile_was_being_sawn(pile):
    pile.look(seen(LOGS), 3)
    pile.describe(being_sawn=True)
    pile.look(seen(LOGS[:50]), 3)
    pile.describe(being_sawn=False)
    assert pile.alerts() == []
    pile.look(seen(LOGS[:40]), 5)
    assert pile.alerts() == [("unexpected_removal", True)]
    pile.look(seen(LOGS[:40]), 3, every_s=DAY_S)
    assert pile.alerts() == [("unexpected_removal", False)]


def test_an_alert_for_logs_that_were_only_hidden_says_so_as_it_closes(pile):
    for logs in (LOGS, LOGS[:45], LOGS):
        pile.look(seen(logs), 3)
    with pile.bench.database.reading() as db:
        (alert,) = list_alerts(db, 9).items
    assert not alert.open and alert.message.endswith("They have turned up again, and were only hidden.")


def test_a_theft_is_alerted_when_its_reports_come_days_late(pile):
    pile.look(seen(LOGS), 3)
    late = {100 + hours: report(seen(LOGS[:30]), pile.at_s + hours * HOUR_S) for hours in (1, 2, 3)}
    pile.bench.reports("a", late, pile.at_s + 5 * DAY_S)
    pile.review(later_s=5 * DAY_S, listening_s=pile.at_s + 5 * DAY_S)
    assert pile.alerts() == [("unexpected_removal", True)]


def test_a_theft_that_knocks_the_camera_is_alerted(pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen(LOGS[:6], view_id=2), 3)
    assert pile.alerts() == [("unexpected_removal", True)]


def test_a_camera_without_pictures_is_alerted_through_restarts_but_not_for_a_backlog(pile):
    def hear(at_s, started_s, **fields):
        pile.bench.heartbeat("a", at_s, started_s, **fields)
        pile.review(later_s=at_s - pile.at_s)

    pile.look(seen(LOGS))
    pile.look(NIGHT)
    hear(2 * DAY_S, 0, backlog=40)
    assert pile.alerts() == []
    hear(2 * DAY_S + 10, 0)
    hear(2 * DAY_S + 60, 2 * DAY_S + 50)
    assert pile.alerts() == [("view_unusable", True)]


def test_a_night_is_no_alert_but_a_covered_lens_is_and_stays_one_through_the_night(pile):
    pile.look(seen(LOGS))
    pile.look(NIGHT, 18)
    pile.look(seen(LOGS))
    assert pile.alerts() == []
    for look in (replace(NIGHT, unusable=Unusable.COVERED), NIGHT):
        pile.look(look, 4)
        assert pile.alerts() == [("view_unusable", True)]
    pile.look(seen(LOGS))
    pile.look(NIGHT, 25)
    assert pile.alerts() == [("view_unusable", False), ("view_unusable", True)]


def test_a_blurred_line_is_alerted_and_an_empty_belt_is_not(pile):
    pile.bench.enrol("a")
    for reason, expected in ((Unusable.NO_BOARD, []), (Unusable.BLURRED, [("view_unusable", True)])):
        pile.look(board_look())
        pile.look(Look(Subject.BOARD, 600, 600, reason), 8)
        assert pile.alerts() == expected
    pile.look(board_look())
    assert pile.alerts() == [("view_unusable", False)]


def test_a_silent_node_is_not_blamed_for_the_aggregators_absence(pile):
    pile.look(seen(LOGS), every_s=10)
    pile.review(later_s=DAY_S, listening_s=DAY_S)
    assert pile.alerts() == []
    pile.review(later_s=600, listening_s=DAY_S)
    pile.review(later_s=600, listening_s=pile.at_s + 600)  # started again
    assert pile.alerts() == [("node_silent", True)]
    pile.look(seen(LOGS), every_s=10)
    assert pile.alerts() == [("node_silent", False)]


def test_a_notice_outlives_a_refusal_and_a_restart_and_goes_once(pile, webhook):
    pile.look(seen(LOGS))
    pile.change(lambda db, _: notify.add_recipient(db, webhook.url))
    pile.describe(felled_on=LONG_AGO)
    webhook.status = 500
    notify.deliver(pile.bench.database, pile.now_ms)
    pile.describe(felled_on=None)
    webhook.status = 200
    with Database.open(pile.bench.database.folder) as restarted:
        notify.deliver(restarted, pile.now_ms + 1000)
        assert webhook.taken == []
        for _ in range(3):
            review(restarted, pile.now_ms)
            notify.deliver(restarted, pile.now_ms + 60_000)
    message = "North has lain too long: 317 days since felling; such logs keep about 90. (alert 1)"
    assert webhook.taken == [
        ("Timberwatch: pile too old", message),
        ("Timberwatch: pile too old, closed", f"Closed: {message}"),
    ]


def send_eight_alerts(bench, webhook):
    for number in range(8):
        bench.enrol(f"n{number}")
        bench.heartbeat(f"n{number}", 1)
    bench.listen(0, DAY_S)
    review(bench.database, T0 + 1000 * DAY_S)
    with bench.database.writing() as db:
        notify.add_recipient(db, webhook.url)
    notify.deliver(bench.database, T0 + 1000 * DAY_S)


def test_many_alerts_at_once_go_as_one_message(bench, webhook):
    send_eight_alerts(bench, webhook)
    ((title, message),) = webhook.taken
    assert (title, message.count("has not been heard for 23 hours")) == ("Timberwatch: 8 alerts", 8)


def test_a_message_that_is_too_long_for_its_service_goes_in_parts(bench, webhook, monkeypatch):
    monkeypatch.setattr(type(Apprise.instantiate(webhook.url)), "body_maxlen", 160)  # as that of a text message
    send_eight_alerts(bench, webhook)
    parts = [message for _, message in webhook.taken]
    assert max(map(len, parts)) <= 160 and " ".join(parts).count("(alert") == 8


def test_lost_reports_and_a_failing_node_are_alerted_until_they_have_passed(bench, api):
    def open_at(at_s, **vitals):
        bench.heartbeat("a", at_s, **vitals)
        review(bench.database, T0 + 1000 * at_s)
        return [alert["message"] for alert in api.get("/api/v1/alerts?open=true").json()["items"]]

    bench.enrol("a")
    lost = "At least 7 reports of the node a at North are lost."
    hot = "The node a at North runs hot, and needs shade or air."
    assert open_at(1, dropped_through=7, temperature_c=82) == [hot, lost]
    assert open_at(2, temperature_c=75) == [hot, lost]
    assert open_at(4 * DAY_S, disk_free_bytes=10**6) == ["The node a at North has its disk nearly full."]
    assert open_at(5 * DAY_S, disk_free_bytes=10**9) == []


def test_a_sleeper_is_missed_only_after_a_waking_that_was_listened_for_even_if_our_clock_was_once_ahead(bench, api):
    bench.enrol("a")
    bench.listen(30 * DAY_S, 30 * DAY_S + 5)
    beat = wire.Heartbeat(
        now=wire.Clock(monotonic_ms=1), interval_ms=10_000, look_interval_ms=3_600_000, asleep_ms=3_600_000
    )
    bench.send("a", heartbeat=beat)
    opened = []
    for at_s in (7200, 8000):
        bench.listen(3700, at_s)
        review(bench.database, T0 + 1000 * at_s)
        opened.append(api.get("/api/v1/alerts?kind=node_silent").json()["total"])
    assert opened == [0, 1]
