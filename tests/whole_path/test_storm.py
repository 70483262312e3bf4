import json
import subprocess
import sys
from threading import Event

import pytest
from sqlalchemy import select

from aggregator import service
from aggregator.serving import Serving
from aggregator.store.tables import boards, reports
from protocol.errors import SetupError
from simulator.postgres import Cluster
from simulator.storm import run as running
from simulator.storm.scenario import SHIPPED, Kind, Scenario
from tests.support.processes import COMMAND, run
from timberwatch import hosting

SMALL = 'seconds = 2\n[[nodes]]\nname = "a"\n'


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_squall_of_every_fault_loses_and_doubles_nothing(database, mosquitto, cluster):
    done = run("simulate", "squall", "--database", database, "--json")
    score = json.loads(done.stdout)
    assert done.returncode == 0 and score["passed"], (score, done.stderr)
    assert (
        score["faults"] == len(Kind) and score["reports_stored"] + score["reports_in_gaps"] == score["reports_captured"]
    )
    assert all(score[what] for what in ("messages_rejected", "reports_quarantined", "sorter_commands", "alerts"))


def test_serve_outlasts_a_database_that_goes_down_halfway_through_its_start(tmp_path, cluster, monkeypatch, capsys):
    stop, said = Event(), []
    monkeypatch.setattr(service, "sweep", lambda _: said or own.crash())
    monkeypatch.setattr(hosting, "say", lambda text: (said or own.start(), said.append(text)))
    monkeypatch.setattr(service.gc, "freeze", stop.set)  # the last step of a start
    with Cluster("fsync=off") as own:
        hosting.serve(tmp_path, "softwood", Serving(database=own.url()), stop)
    assert "the database has gone away" in said[0] and "Timberwatch is at" in capsys.readouterr().out


def test_the_ledger_notices_a_report_that_is_lost_or_doubled(tmp_path, mosquitto, monkeypatch):
    def tampered(scenario, cast, *rest):
        with cast.database.writing() as db:
            db.execute(boards.delete().where(boards.c.id == 1))
            db.execute(
                reports.update()
                .where(reports.c.id == 2)
                .values(body=db.scalar(select(reports.c.body).where(reports.c.id == 3)))
            )
        return score(scenario, cast, *rest)

    score = running.score
    monkeypatch.setattr(running, "score", tampered)
    found = running.Storm(Scenario.parsed(SMALL.encode(), "small"), 0, COMMAND, print).play(tmp_path, Event())
    assert (found.passed, found.reports_lost, found.reports_doubled, found.totals_off_by) == (False, 2, 1, 1)


def test_the_full_storm_is_as_large_as_the_manual_says():
    storm = Scenario.read(SHIPPED["storm"])
    assert storm.random_faults >= 100 and storm.least_reports >= 100_000 and storm.availability_within_points <= 0.1


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('[[faults]]\nkind = "Kill node"\nat_s = 1', "faults no. 1 node: kill_node needs one of a"),
        ('[[faults]]\nkind = "kill_broker"\nat_s = 2', "faults no. 1 at_s: is not before the end"),
        ('[[faults]]\nkind = "flood"\nat_s = 1', "faults no. 1 kind: Input should be 'kill_node'"),
        ('[[nodes]]\nname = "A"', "nodes: two have the same name"),
        ("report_per_s = 3", "nodes no. 1: report_per_s: not a known key; did you mean reports_per_s"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(more, message):
    with pytest.raises(SetupError, match=message):
        Scenario.parsed((SMALL + more).encode(), "mine.toml")


def test_over_a_link_that_loses_three_in_ten_data_stays_available_and_the_figures_match_the_ledger():
    score = json.loads(run("simulate", "link", "--hours", 4, "--json").stdout)
    assert score["messages_lost"] == pytest.approx(0.3, abs=0.02) and score["looks_stored"] == score["looks"]
    assert score["data_availability_with_losses_alone"] >= 0.999
    assert max(score["worst_difference_points"], score["worst_cause_difference_points"]) <= 0.1
    assert score["data_availability_in_ledger"] < 0.95 and score["late_share_in_ledger"] > 0


def test_the_ingest_benchmark_runs_and_its_crowd_loses_nothing(mosquitto):
    command = [sys.executable, "-m", "benchmarks.ingest", "--nodes", "20", "--scale", "0.05", "--only", "sqlite"]
    assert "960 of 960 stored" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_aggregators_benchmark_builds_its_site_and_finds_its_routes_and_pages(mosquitto):
    tiny = "--boards 100 --piles 10 --days 5 --times 1 --no-small --no-exports --only ^(yard|/piles/.)$"
    command = [sys.executable, "-m", "benchmarks.aggregator", *tiny.split()]
    assert "2 addresses were asked" in subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
