"""Starts the broker in a process of its own, and starts it again if it dies."""

import json
import logging
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

from protocol.errors import SetupError

LOOPBACK = "127.0.0.1"  # amqtt's access control is not tight enough for a network
AGGREGATOR_LOGIN = "@aggregator"  # no node can have this name

log = logging.getLogger(__name__)


def broker_url(port: int) -> str:
    return f"mqtt://{LOOPBACK}:{port}"


class PortTaken(SetupError):
    pass


class BrokerDied(SetupError):
    pass


class EmbeddedBroker:
    def __init__(self, folder: Path, port: int) -> None:
        """With port 0, the system chooses one."""
        self.port, self.password = port, secrets.token_hex(32)
        self._folder = folder
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def keep_running(self) -> None:
        if self._process.poll() is not None:
            log.warning("the broker has stopped; starting it again")
            self._stop()
            with suppress(BrokerDied):
                self._start()

    def _start(self) -> None:
        # -P keeps the working folder off its import path. A session of its own keeps Ctrl-C from reaching it first.
        command = [sys.executable, "-P", "-m", "aggregator.broker.server"]
        self._process = process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        assert process.stdin and process.stdout
        settings = {"folder": str(self._folder), "password": self.password, "port": self.port}
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(settings).encode() + b"\n")
        answer = json.loads(process.stdout.readline() or "{}")
        if "port" not in answer:
            self._stop()
            if "error" in answer:
                raise PortTaken(
                    f"cannot listen on MQTT port {self.port}: {answer['error']}; choose another with --mqtt-port"
                )
            raise BrokerDied("the broker stopped while it was starting")
        self.port = answer["port"]

    def _stop(self) -> None:
        with self._process as process:
            process.kill()
