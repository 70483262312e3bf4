"""A PostgreSQL server of its own on loopback, with its data in a temporary folder."""

import os
import secrets
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import psutil
import psycopg

from protocol.errors import SetupError
from simulator.ports import free_port

USER = "nobody"  # under root, as which PostgreSQL refuses to run


def programs() -> Path | None:
    found = [Path(on_path).resolve()] if (on_path := shutil.which("initdb")) else []
    return next((each.parent for each in (*found, *Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None)


class Cluster:
    def __init__(self, *settings: str) -> None:
        if (found := programs()) is None:
            raise SetupError("PostgreSQL is not installed. On Debian or Ubuntu: `sudo apt install postgresql`")
        self._programs, self._scratch = found, TemporaryDirectory(prefix="timberwatch-postgres-")
        self._folder, self._user = Path(self._scratch.name), USER if os.geteuid() == 0 else None
        self._port, self._password = free_port(), secrets.token_hex(16)
        (self._folder / "password").write_text(self._password)
        for path in (self._folder, self._folder / "password") if self._user else ():
            shutil.chown(path, USER)
        self._run(
            "initdb", "-U", "timberwatch", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        with (self._folder / "data/postgresql.conf").open("a") as file:
            own = f"port={self._port}", "listen_addresses='127.0.0.1'", "unix_socket_directories=''"
            print("", *own, "max_connections=200", *settings, sep="\n", file=file)
        self._version = int((self._folder / "data/PG_VERSION").read_text())
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        self._scratch.cleanup()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://timberwatch:{self._password}@127.0.0.1:{self._port}/{database}"

    def new_database(self, template: str = "template1") -> str:
        """Its URL."""
        name = f"site_{secrets.token_hex(6)}"
        quickly = "STRATEGY file_copy" * (self._version >= 15)  # which was the only way before
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template} {quickly}")
        return self.url(name)

    def drop(self, url: str) -> None:
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement: str) -> None:
        with psycopg.connect(self.url(), autocommit=True) as server:
            server.execute(statement.encode())

    @property
    def processes(self) -> list[psutil.Process]:
        with suppress(OSError, ValueError, psutil.Error):
            first = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().partition("\n")[0]))
            return [first, *first.children()]
        return []

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def crash(self) -> None:
        """Without a checkpoint, so that it has to recover."""
        with suppress(SetupError):
            self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), *arguments, "-D", "data"]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        if done.returncode:
            raise SetupError(f"{program}: {' '.join(done.stderr.split())}")
