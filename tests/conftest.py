import os

import cv2
import pytest
from hypothesis import HealthCheck, settings

from benchmarks import MATERIAL
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Subject
from tests.support.processes import Site
from tests.support.webhook import Webhook

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
cv2.setNumThreads(1)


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


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Webhook() as webhook:
        yield webhook
