"""Real child processes."""

import json
import os
import subprocess
import sys
from threading import Event

import pytest

from aggregator import apart
from tests.support.processes import eventually

WORK = """
import time
from pathlib import Path

def wait(folder):
    try:
        print("noise")
        Path(folder, "began").touch()
        while True:
            time.sleep(0.05)
    finally:
        Path(folder, "cleared").touch()
"""


def test_it_answers_from_another_process_whatever_that_prints():
    assert apart.run("os:getppid") == os.getpid()
    assert apart.run("builtins:print", "noise") is None
    assert apart.run("json:loads", json.dumps(long := ["节子\n"] * 50_000)) == long


def test_a_failure_is_logged_with_its_cause_and_then_put_on_record(caplog):
    apart.start("builtins:int", "knot", afterwards=(closed := Event()).set)
    assert closed.wait(180) and "invalid literal for int() with base 10: 'knot'" in caplog.text
    with pytest.raises(apart.Failed, match="status 9"):
        apart.run("os:_exit", 9)


def test_it_clears_up_and_ends_when_its_server_is_killed(tmp_path):
    (tmp_path / "work.py").write_text(WORK)
    program = (
        "import sys; from aggregator import apart; sys.path.append(sys.argv[1]); apart.run('work:wait', sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path]) as server:
        try:
            eventually((tmp_path / "began").exists)
        finally:
            server.kill()
    assert eventually((tmp_path / "cleared").exists)
