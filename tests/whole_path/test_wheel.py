import signal
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.pictures import knotty_board, pile_of, save
from tests.support.processes import PATIENCE_S, eventually, first_link


@pytest.fixture
def data(tmp_path):
    """None is made: the demo has its own."""
    return tmp_path / "data"


def test_a_plain_install_of_the_wheel_runs_from_any_folder_without_a_training_library(site, monkeypatch):
    def call(*command):
        return subprocess.run(command, cwd=site.folder, capture_output=True, text=True)

    programs = site.folder / "venv" / "bin"
    pip = sys.executable, "-m", "pip", "--python", programs / "python"
    # Most of what is installed is never imported, so Python compiles it on demand, once.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    call(sys.executable, "-m", "venv", "--without-pip", "venv")
    call(*pip, "wheel", "--no-deps", Path(__file__).parents[2])
    installed = call(*pip, "install", "--no-compile", *site.folder.glob("timberwatch-*.whl"))
    assert installed.returncode == 0, installed.stderr
    packages = call(*pip, "freeze").stdout
    assert "timberwatch" in packages and "torch" not in packages

    save(site.folder / "pile.jpg", pile_of(51).pixels)
    assert call(programs / "timberwatch", "inspect", "pile", "pile.jpg").stdout.endswith(": 51 fresh.\n")
    refused = call(programs / "timberwatch", "export", "pile", "--calibration", "pile.jpg", "--out", "mine.tflite")
    assert refused.returncode == 2 and "[train]" in refused.stderr

    save(site.folder / "mine/board.jpg", knotty_board().pixels)
    demo = site.start(
        "demo", "--images", "mine", "--port", 0, "--mqtt-port", 0, command=[programs / "timberwatch"], cwd=site.folder
    )
    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=PATIENCE_S) as browser:
        page = browser.get(first_link(demo)).url
        eventually(lambda: "at best" in browser.get(page.join("/boards")).text)
        assert browser.get(page.join("/static/live.js")).status_code == 200
    demo.send_signal(signal.SIGTERM)
    assert demo.wait(PATIENCE_S) == 0
