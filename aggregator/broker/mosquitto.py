"""Runs Mosquitto with TLS, and keeps its logins and topic rights level with the database."""

import getpass
import hashlib
import logging
import os
import secrets
import shutil
import signal
import subprocess
import time
from base64 import b64encode
from collections import deque
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Thread
from typing import Self

import psutil

from aggregator.addresses import Addresses, listening_on
from aggregator.broker.logins import every_login
from aggregator.certificates import ServerCertificate
from aggregator.store.database import Database
from aggregator.store.network import credentials_of
from protocol.errors import SetupError
from protocol.mqtt import Broker
from protocol.private_file import replace_privately
from protocol.signing import MAX_MESSAGE_BYTES

OUTSIDE_THE_PATH = ("/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin")
HOW_TO_INSTALL = (
    "Mosquitto is not installed, and a network needs it. On Debian, Ubuntu or Raspberry Pi OS: "
    "`sudo apt install mosquitto`, then `sudo systemctl disable --now mosquitto`, since Timberwatch runs its own. "
    "For other systems, see https://mosquitto.org/download/"
)
ROUNDS = 101  # Mosquitto's own choice; a password of 256 random bits needs no more
STARTING_S, RESTART_S = 10, 1
MOST_FILES = 65_536
SETTINGS = """\
listener {port} {address}
certfile server.pem
keyfile server.pem
tls_version tlsv1.2
allow_anonymous false
password_file passwords
acl_file rights
user {user}
persistence false
retain_available false
max_packet_size {largest}
max_queued_bytes 16000000
max_queued_messages 100000
set_tcp_nodelay true
sys_interval 0
log_dest stderr
log_type error
log_timestamp false
"""

log = logging.getLogger(__name__)


def find_mosquitto() -> str:
    if found := shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), *OUTSIDE_THE_PATH])):
        return found
    raise SetupError(HOW_TO_INSTALL)


class Mosquitto:
    def __init__(self, database: Database, addresses: Addresses, port: int) -> None:
        """With port 0, the system chooses one."""
        self._program, self._database, self._addresses = find_mosquitto(), database, addresses
        with listening_on(addresses.bound, port, "--mqtt-port") as trial:
            self._port = trial.getsockname()[1]
        self._folder, self._credentials = database.folder / "broker", -1
        self._folder.mkdir(0o700, exist_ok=True)
        self._certificate = ServerCertificate(database, self._folder / "server.pem", addresses.names)
        # As root it would become a user who cannot read the data folder.
        user, largest = "root" if _is_root() else getpass.getuser(), MAX_MESSAGE_BYTES + 1024
        settings = SETTINGS.format(port=self._port, address=addresses.bound, user=user, largest=largest)
        replace_privately(self._folder / "mosquitto.conf", settings.encode())
        self._write_logins()
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    @property
    def local(self) -> Broker:
        return Broker(self._addresses.local, self._port, True, self._certificate.authority.certificate)

    @property
    def public(self) -> Broker:
        return Broker(self._addresses.public, self._port, True, self._certificate.authority.certificate)

    def keep_running(self) -> None:
        if self._process.poll() is not None and time.monotonic() > self._started + RESTART_S:
            log.warning("the broker has stopped; starting it again")
            try:
                self._start()
            except SetupError as error:
                log.error("%s", error)
        if self._write_logins():
            self._process.send_signal(signal.SIGHUP)  # it also drops whoever is connected under a login that has gone

    def _write_logins(self) -> bool:
        with self._database.reading() as db:
            renewed = self._certificate.renew(db)
            if (credentials := credentials_of(db)) == self._credentials and not renewed:
                return False
            logins = every_login(db)
        passwords = (f"{login}:{_hashed(access.password)}\n" for login, access in logins.items())
        rights = (
            f"user {login}\ntopic readwrite {reads}\n"
            if reads == writes
            else f"user {login}\ntopic read {reads}\n" + f"topic write {writes}\n" * bool(writes)
            for login, (_, reads, writes) in logins.items()
        )
        replace_privately(self._folder / "passwords", "".join(passwords).encode())
        replace_privately(self._folder / "rights", "".join(rights).encode())
        self._credentials = credentials
        return True

    def _start(self) -> None:
        _allow_many_connections()
        # Linux then ends it however this process dies. A session of its own keeps Ctrl-C from reaching it first.
        tied = [setpriv, "--pdeathsig", "KILL"] if (setpriv := shutil.which("setpriv")) else []
        self._started, last_words = time.monotonic(), deque[str](maxlen=3)
        self._process = process = subprocess.Popen(
            [*tied, self._program, "-c", "mosquitto.conf"],
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        )
        (reader := Thread(target=_read, args=(process, last_words), daemon=True)).start()
        while process.poll() is None and time.monotonic() < self._started + STARTING_S:
            with suppress(psutil.Error):
                if psutil.Process(process.pid).net_connections():
                    return
            time.sleep(0.02)
        self.__exit__()
        reader.join()
        raise SetupError(f"{Path(self._program).name} does not start: {' '.join(' '.join(last_words).split())}")


def _read(process: subprocess.Popen[str], last_words: deque[str]) -> None:
    assert process.stderr
    with process.stderr:
        last_words.extend(process.stderr)


@lru_cache(100_000)
def _hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ROUNDS)
    return f"$7${ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


def _is_root() -> bool:
    return os.name == "posix" and os.geteuid() == 0


def _allow_many_connections() -> None:
    """The usual limit of 1,024 open files is about as many nodes."""
    if os.name == "posix":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
