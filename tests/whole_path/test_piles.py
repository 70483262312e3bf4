"""An installer's and a manager's path, with real processes: from a folder of pictures to advice and an alert."""

import numpy as np
import pytest

from simulator.loader import Loader
from simulator.photograph import Circumstances, Marker
from simulator.pile_face import UNDER_BARK
from simulator.piles import render_pile
from simulator.weather import NIGHT
from tests.support.pictures import save
from tests.support.piles import stacked
from tests.support.processes import call, eventually, run

LOGS = stacked()


def test_a_pile_is_imported_calibrated_watched_and_its_theft_alerted_across_a_restart(site, webhook):
    rng, folder = np.random.default_rng(0), site.folder / "pictures"

    def look(logs, times, **circumstances):
        for _ in range(times):
            number = len(list(folder.glob("*")))
            save(folder / f"{number}.jpg", render_pile(logs, rng, 0, Circumstances(**circumstances)).pixels)

    (table := site.folder / "piles.csv").write_text("Pile;Species;Length (m);Price\nnorth;Fichte;4,0;95\n")
    assert call("piles", "import", table, "--data", site.data).stderr.endswith("1 new, 0 updated.\n")
    assert call("alerts", "add", webhook.url, "--data", site.data).returncode == 0
    assert call("alerts", "list", "--data", site.data).stdout == "1   json://127.0.0.1...\n"
    site.serve()
    look(LOGS, 3, marker=Marker(640, 250))
    file = site.enrol("a", folder, place="--pile")
    assert run("node", file, "--once").returncode == 0
    assert "north: 60 logs" in call("nodes", "calibrate", "a", "--marker-mm", 280, "--data", site.data).stderr

    webhook.status = 503
    look(LOGS, 4, loader=Loader(300))
    look(LOGS, 3, light=NIGHT)
    look(LOGS[:48], 3)
    assert run("node", file, "--once").returncode == 0
    assert [each["change"] for each in site.get("piles/1/movements")["items"]] == [-12, 60]
    assert call("piles", "list", "--data", site.data).stdout.startswith("1    north: 48 logs, ")
    (first,) = site.get("saw-first")["items"]
    under_bark_m3 = sum(np.pi * (0.005 * UNDER_BARK * log.radius) ** 2 * 4 for log in LOGS[:48])
    assert first["risk"]["sound_value"] == pytest.approx(95 * under_bark_m3, rel=0.08)

    eventually(lambda: site.get("recipients")["items"][0]["failures"])
    site.server.kill()
    site.server.wait()
    webhook.status = 200
    site.serve()
    eventually(lambda: webhook.taken)
    assert webhook.taken == [
        ("Timberwatch: unexpected removal", "12 logs have left north, which is not marked as being sawn. (alert 1)")
    ]
    assert site.get("alerts")["total"] == 1
