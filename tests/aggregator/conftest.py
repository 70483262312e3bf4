import pytest
from fastapi.testclient import TestClient

from aggregator.metrics import Counters
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.web.app import create_app
from tests.support.bench import RULES, Bench
from tests.support.line import SawLine
from tests.support.linked import Linked
from tests.support.piles import WatchedPile
from timberwatch.examining import examine


@pytest.fixture
def bench(data):
    bench = Bench(data)
    with bench.database:
        yield bench


@pytest.fixture
def pile(bench):
    return WatchedPile(bench)


@pytest.fixture
def line(bench):
    return SawLine(bench)


@pytest.fixture
def token(bench):
    with bench.database.writing() as db:
        return {role: tokens.add(db, role, role) for role in Role}


@pytest.fixture
def browser(bench):
    with TestClient(create_app(bench.database, RULES, examine, Counters())) as client:
        yield client


@pytest.fixture
def api(browser, token):
    browser.headers["Authorization"] = f"Bearer {token[Role.ADMIN]}"
    return browser


@pytest.fixture
def node(bench, tmp_path):
    node = Linked(bench, tmp_path / "node")
    yield node
    node.stop()
