"""Quality models and results through the API, the pages and the command line."""

import csv
import html
import json
import subprocess
import sys

import pytest

from aggregator.quality import training
from aggregator.web import quality_api
from tests.support.processes import call
from tests.support.properties import as_csv, pieces

MODELS, RESULTS = "/api/v1/quality-models", "/api/v1/quality-results"
HOSTILE = "\"'><script>{n}#%"
NEW = as_csv([[80, 10, 500, 0], [80, 10, 900, 0]])
on_sqlite = pytest.mark.parametrize("data", ["sqlite"], indirect=True)


@pytest.fixture
def lot(line, api):
    return api.post("/api/v1/lots", json={"name": "Order 1"}).json()["id"]


def test_a_result_attaches_to_a_lot_shows_on_its_pages_and_outlasts_its_model(api, lot):
    many = as_csv(pieces(1000)[:, :3], "Sample,MOR,MOE,Density")  # larger than an ordinary request may be
    model = api.post(MODELS, params={"name": "tests.csv"}, content=many).json()
    assert (model["method"], api.get(RESULTS, params={"model": model["id"]}).json()["total"]) == ("weighted_average", 1)
    result = api.post(RESULTS, params={"name": "may.csv", "model": model["id"], "lot": lot}, content=many).json()
    assert (result["lot_name"], result["pieces"], result["model"]) == ("Order 1", 1000, model["id"])
    assert "tests.csv" in api.get(f"/lots/{lot}").text and "no target column" in api.get("/quality/result/2").text
    assert api.delete(f"{MODELS}/{model['id']}").status_code == 204
    assert api.get(RESULTS, params={"lot": lot}).json()["items"] == [result | {"model": None}]
    assert len(api.get(f"{RESULTS}/{result['id']}/pieces.csv").text.splitlines()) == 1001
    for wanted in (lot, None):
        api.patch(f"{RESULTS}/{result['id']}", json={"lot": wanted}).raise_for_status()
        assert ["may.csv" in api.get(page).text for page in (f"/lots/{lot}", "/reports/lot")] == [bool(wanted)] * 2
    assert api.patch(f"{RESULTS}/{result['id']}", json={"lot": 99}).status_code == 404
    assert api.post(RESULTS, params={"lot": 99}, content=many).status_code == 404
    assert api.delete(f"{RESULTS}/{result['id']}").status_code == 204
    assert api.get(RESULTS).json()["total"] == 1


@on_sqlite
def test_a_fit_runs_apart_while_others_write_and_users_text_stays_text(api, lot, monkeypatch):
    def meanwhile(job):
        api.post("/api/v1/piles", json={"name": "East"}).raise_for_status()
        return training.train_apart(job)

    monkeypatch.setattr(quality_api, "train_apart", meanwhile)
    content = as_csv(pieces(40), f"Sample,MOR,MOE,Density,x{HOSTILE}").replace(b"S1,", f"x{HOSTILE},".encode())
    model = api.post(MODELS, params={"name": HOSTILE, "target": f"x{HOSTILE}"}, content=content).json()
    assert model["cross_validation"]["network"]["rms_error"] < model["cross_validation"]["linear"]["rms_error"]
    api.post(RESULTS, params={"model": 1, "lot": lot, "name": HOSTILE}, content=content + b"\nS,80,10,900,0")
    flagged = api.get(f"{RESULTS}/1/pieces?flagged=true").json()["items"]
    assert [(each["row"], each["outside"]) for each in flagged] == [(42, ["Density"])]
    for address in ("/quality", "/quality/model/1", "/quality/result/1", f"/lots/{lot}", f"{MODELS}/1/plot"):
        assert HOSTILE in html.unescape(page := api.get(address).text) and "<script>" not in page, address
    assert "cross_validation.network.rms_error" in api.get(f"{MODELS}.csv").text


@on_sqlite
def test_a_fit_that_takes_too_long_is_ended_and_leaves_nothing(api, monkeypatch):
    monkeypatch.setattr(training, "LONGEST_S", 0)
    assert "took more than 0 s" in api.post(MODELS, content=as_csv(pieces(40))).json()["detail"]
    assert api.get(MODELS).json()["total"] == api.get("/api/v1/changes").json()["total"] == 0


@on_sqlite
def test_the_commands_work_on_plain_files_and_attach_to_a_lot(data, api, lot, tmp_path):
    (measured := tmp_path / "measured.csv").write_bytes(as_csv(pieces(40)))
    (new := tmp_path / "new.csv").write_bytes(NEW.replace(b"S1", b"=1+1"))
    saved, out = tmp_path / "model.json", tmp_path / "out.csv"
    done = call("quality", "fit", measured, "--out", saved, "--data", data)
    assert "Linear fit" in done.stdout and "<svg" in (tmp_path / "model.svg").read_text()
    assert api.get(f"{MODELS}/1/file").content == saved.read_bytes()

    # In a process of its own, to see what it loads.
    command = [sys.executable, "-X", "importtime", "-m", "timberwatch", "quality", "predict", new, "--model", saved]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert "numpy" in done.stderr and "sklearn" not in done.stderr and "sqlalchemy" not in done.stderr
    first, second = json.loads(done.stdout)["values"]
    assert first["low"] < 62.4 < first["high"] and second["outside"] == ["Density (kg/m3)"]

    assert not call(
        "quality", "predict", new, "--model", 1, "--data", data, "--lot", "order 1", "--out", out
    ).returncode
    assert list(csv.reader(out.read_text("utf-8-sig").splitlines()))[1][:3] == ["2", "'=1+1", str(first["value"])]
    assert api.get(f"{RESULTS}?lot={lot}").json()["items"][0]["outside"] == 1
    actions = [each["action"] for each in api.get("/api/v1/changes").json()["items"]]
    assert actions[:2] == ["predict_quality", "fit_quality_model"]
    for wrong, status, cause in (
        (["predict", new, "--model", saved, "--out", new], 2, "overwrite the measurements"),
        (["predict", new, "--model", new], 2, "not a model"),
        (["predict", new, "--lot", "Order 1"], 2, "needs --data"),
        (["predict", new, "--model", 1], 2, "needs --data"),
        (["fit", new], 1, "the same for every piece"),
    ):
        done = call("quality", *wrong)
        assert done.returncode == status and cause in done.stderr
