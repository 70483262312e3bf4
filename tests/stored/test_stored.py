"""Each folder here is a site as that version left it; write.py says what it holds."""

import json
import lzma
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from aggregator.store.database import FILE_NAME
from aggregator.store.tables import metadata
from edge_node.config import NodeConfig
from edge_node.remote.steering import Steering
from tests.stored.contents import PASSWORD, contents
from tests.support.processes import Site, run
from tests.support.properties import as_csv, pieces
from timberwatch.administering import looking

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    with Site(shutil.copytree(request.param, tmp_path / "site")) as site:
        site.data.mkdir(0o700)
        (site.data / FILE_NAME).write_bytes(lzma.decompress((site.folder / f"{FILE_NAME}.xz").read_bytes()))
        yield site
        if site.server:
            site.server.terminate()
            site.server.wait()


def test_this_version_has_left_a_site():
    assert version("timberwatch") in [folder.name for folder in VERSIONS], "python -m tests.stored.write"


def test_a_stored_database_is_migrated_to_the_tables_that_the_code_uses(stored):
    with looking(stored.data) as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_stored_node_keeps_its_file_and_its_orders(stored):
    config = Steering(NodeConfig.read(stored.folder / "above.toml")).config
    assert (config.name, config.source, config.preview_interval_s) == ("above", str(stored.folder / "pictures"), 3600)


def test_a_stored_site_answers_as_it_did_and_its_node_delivers_just_the_board_that_was_waiting(stored, mosquitto):
    answers = json.loads((stored.folder / "answers.json").read_text("utf-8"))
    stored.token = answers["token"]
    stored.serve("--listen", "127.0.0.1")
    assert contents(stored) == answers["contents"]
    signed_in = stored.request("POST", "signin", data={"name": "tests", "password": PASSWORD})
    assert signed_in.status_code == 303 and signed_in.cookies
    predicted = stored.request("POST", "api/v1/quality-results?model=1", content=as_csv(pieces(20))).raise_for_status()
    again = [piece["value"] for piece in stored.get(f"quality-results/{predicted.json()['id']}/pieces")["items"]]
    assert again == pytest.approx([piece["value"] for piece in answers["contents"]["quality-results/1/pieces"]], 1e-3)

    # Only the key in its orders still holds, and only its outbox knows which pictures it has reported.
    file = stored.folder / "above.toml"
    file.write_text(re.sub(r"(?<=127\.0\.0\.1:)\d+", str(stored.mqtt_port), file.read_text()))
    assert stored.board_names() == ["1.jpg", "2.jpg"]
    assert "0 reported, 0 failed, 0 waiting" in run("node", file, "--once").stderr
    assert stored.board_names() == ["1.jpg", "2.jpg", "3.jpg"] and stored.get("gaps")["total"] == 0
