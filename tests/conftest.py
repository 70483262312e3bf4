import gc
import logging
import os
import shutil
import sys

import cv2
import pytest
from hypothesis import HealthCheck, settings

from aggregator.broker.mosquitto import find_mosquitto
from aggregator.store.database import FILE_NAME, URL_FILE_NAME, Database
from benchmarks import MATERIAL
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.errors import SetupError
from protocol.private_file import replace_privately
from protocol.vocabulary import Subject
from simulator import postgres
from simulator.webhook import Webhook
from tests.support.processes import Site
from tests.support.running_order import dealt

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
cv2.setNumThreads(1)
# For the workers and all that they start. With more processes than cores, these threads spin, waiting for each other.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def pytest_addoption(parser):
    parser.addoption("--every-database", action="store_true", help="also run the slow tests of nodes on PostgreSQL")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--every-database"):
        items[:] = [item for item in items if not (item.get_closest_marker("of_a_node") and "postgresql" in item.name)]
    if hasattr(config, "workerinput"):
        items[:] = dealt(items)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The libraries and the tests stay, so nothing is gained by searching them for garbage again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skips_in_ci((yield))


def fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may be skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def as_before_any_training():
    """Training silences warnings and rounds tiny numbers to zero, for its whole process."""
    yield
    logging.disable(logging.NOTSET)
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def material():
    """The labelled photographs and their scorer, which are not part of the project."""

    if not (MATERIAL / "data").is_dir():
        pytest.skip("needs the labelled photographs: set TIMBERWATCH_MATERIAL (see docs/contributing.md)")
    return MATERIAL


@pytest.fixture(scope="session")
def inspect_board():
    return Pipeline(Model.load(Subject.BOARD))


@pytest.fixture(scope="session")
def inspect_pile():
    return Pipeline(Model.load(Subject.PILE))


@pytest.fixture(scope="session")
def cluster():
    if not postgres.programs():
        pytest.skip("needs PostgreSQL: apt install postgresql")
    with postgres.Cluster("fsync=off", "full_page_writes=off") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def mosquitto():
    try:
        return find_mosquitto()
    except SetupError:
        pytest.skip("needs Mosquitto: apt install mosquitto")


@pytest.fixture
def empty_server(cluster):
    yield (url := cluster.new_database())
    cluster.drop(url)


@pytest.fixture(scope="session")
def blank_file(tmp_path_factory):
    with Database.open(folder := tmp_path_factory.mktemp("blank")):
        return folder / FILE_NAME


@pytest.fixture(scope="session")
def blank_template(cluster, tmp_path_factory):
    with Database.open(tmp_path_factory.mktemp("blank"), url := cluster.new_database()):
        return url.rpartition("/")[2]


@pytest.fixture(params=["sqlite", "postgresql"])
def data(request, tmp_path):
    """A data folder, on each kind of database. It is a copy of a new one, which is quicker than the migrations."""
    (folder := tmp_path / "data").mkdir(0o700)
    if request.param == "sqlite":
        shutil.copy(request.getfixturevalue("blank_file"), folder)
        yield folder
        return
    cluster = request.getfixturevalue("cluster")
    url = cluster.new_database(request.getfixturevalue("blank_template"))
    replace_privately(folder / URL_FILE_NAME, url.encode())
    yield folder
    cluster.drop(url)


@pytest.fixture
def site(data):
    with Site(data.parent) as site:
        yield site


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Webhook() as webhook:
        yield webhook
