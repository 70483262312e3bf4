"""The product as users run it: real processes on loopback."""

import io
import os
import re
import ssl
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import httpx2
import psutil

from simulator.ports import free_port
from timberwatch.cli import main

COMMAND = [sys.executable, "-m", "timberwatch"]
PATIENCE_S = 180  # for what takes a moment, on a machine that is busy with other tests


def run(*arguments, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=800, **options)
    assert "Traceback" not in done.stderr and "TIMBERWATCH_DEBUG" not in done.stderr, done.stderr
    return done


def call(*arguments):
    """A command that ends by itself, in this process: a new one would spend a second on its imports."""
    out, err = io.StringIO(), io.StringIO()
    with patch("sys.argv", ["timberwatch", *map(str, arguments)]), patch.dict(os.environ, TIMBERWATCH_DEBUG="1"):
        try:
            with redirect_stdout(out), redirect_stderr(err), patch("timberwatch.console.show_log"):
                main()
        except SystemExit as ended:
            return subprocess.CompletedProcess(arguments, ended.code, out.getvalue(), err.getvalue())
    raise AssertionError("it did not exit")


def eventually(condition, seconds=PATIENCE_S):
    """It rests between tries, or asking would take the time that the answer needs."""
    deadline = (asked := time.monotonic()) + seconds
    while not (result := condition()):
        assert asked < deadline, "it never happened"
        time.sleep(min(max(0.05, 4 * (time.monotonic() - asked)), 0.5))
        asked = time.monotonic()
    return result


def free_ports(number):
    return [free_port() for _ in range(number)]


def first_link(process):
    for line in process.stdout:
        if link := re.search(r"https?://[^\s,]+", line):
            return link[0]
    raise AssertionError(f"it ended with {process.wait()} and printed no link")


class Site:
    """An aggregator's data folder, and the processes around it."""

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        self.port, self.mqtt_port = free_ports(2)
        self.server = self.token = None
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            with process:
                process.kill()

    def start(self, *arguments, command=COMMAND, **options):
        process = subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options)
        self._processes.append(process)
        return process

    def serve(self, *options):
        ports = "--port", self.port, "--mqtt-port", self.mqtt_port
        self.server = self.start("serve", "--data", self.data, *ports, *options)
        self.url = first_link(self.server)
        self.token = self.token or self.manage("tokens", "add", "tests", "--role", "admin").strip()

    def manage(self, *arguments):
        done = call(*arguments, "--data", self.data)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def broker(self):
        return eventually(lambda: psutil.Process(self.server.pid).children())[0]

    def enrol(self, name, source, *options, place="--line", settings=""):
        file = self.folder / f"{name}.toml"
        self.manage("nodes", "add", name, place, "North", "--source", source, "--out", file, *options)
        file.write_text(file.read_text() + settings)
        return file

    def get(self, path, **parameters):
        return self.request("GET", f"api/v1/{path}", params=parameters).raise_for_status().json()

    def request(self, method, path, **options):
        authority = self.data / "authority.crt"
        trusted = ssl.create_default_context(cafile=authority) if self.url.startswith("https") else False
        headers = {"Authorization": f"Bearer {self.token}"}
        options.setdefault("timeout", PATIENCE_S)  # httpx2 gives up after 5 s
        return httpx2.request(method, f"{self.url}/{path}", headers=headers, trust_env=False, verify=trusted, **options)

    def board_count(self):
        return self.get("boards", limit=1)["total"]

    def board_names(self):
        return sorted(board["image"] for board in self.get("boards", limit=5000)["items"])
