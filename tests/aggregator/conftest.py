import pytest

from tests.support.bench import Bench


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "data")
    with bench.database:
        yield bench
