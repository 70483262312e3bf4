"""Starts amqtt in a process of its own, and starts it again if it dies.

It needs no installing, but its access control is not tight enough for a network, so it listens on loopback only.
"""

import json
import logging
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

from aggregator.addresses import PortTaken
from aggregator.store.network import LOOPBACK
from protocol.errors import SetupError
from protocol.mqtt import Broker

log = logging.getLogger(__name__)


class BrokerDied(SetupError):
    pass


class EmbeddedBroker:
    def __init__(self, folder: Path, port: int) -> None:
        """With port 0, the system chooses one."""
        self.port, self._folder = port, folder
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @property
    def local(self) -> Broker:
        return Broker(LOOPBACK, self.port)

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
        settings = {"folder": str(self._folder), "port": self.port}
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
