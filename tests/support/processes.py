"""The product as users run it: real processes on loopback."""

import re
import socket
import subprocess
import sys
import time

import httpx
import psutil

COMMAND = [sys.executable, "-m", "timberwatch"]


def run(*arguments, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)
    assert "Traceback" not in done.stderr and "TIMBERWATCH_DEBUG" not in done.stderr, done.stderr
    return done


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_ports(number):
    held = [socket.create_server(("127.0.0.1", 0)) for _ in range(number)]
    ports = [listener.getsockname()[1] for listener in held]
    for listener in held:
        listener.close()
    return ports


def first_link(process):
    for line in process.stdout:
        if link := re.search(r"http://[^\s,]+", line):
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

    def serve(self):
        self.server = self.start("serve", "--data", self.data, "--port", self.port, "--mqtt-port", self.mqtt_port)
        self.token = self.token or run("tokens", "add", "tests", "--role", "admin", "--data", self.data).stdout.strip()
        first_link(self.server)

    def broker(self):
        return eventually(lambda: psutil.Process(self.server.pid).children())[0]

    def enrol(self, name, source, *options, place="--line", settings=""):
        file = self.folder / f"{name}.toml"
        done = run(
            "nodes", "add", name, "--data", self.data, place, "North", "--source", source, "--out", file, *options
        )
        assert done.returncode == 0, done.stderr
        file.write_text(file.read_text() + settings)
        return file

    def get(self, path, **parameters):
        address = f"http://127.0.0.1:{self.port}/api/v1/{path}"
        answer = httpx.get(
            address, params=parameters, headers={"Authorization": f"Bearer {self.token}"}, trust_env=False
        )
        return answer.raise_for_status().json()

    def board_count(self):
        return self.get("boards", limit=1)["total"]

    def board_names(self):
        return sorted(board["image"] for board in self.get("boards", limit=5000)["items"])
