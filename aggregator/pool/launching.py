"""Gives a lesson in a process of its own, since the aggregator loads no training library and must not wait for one."""

import os
import subprocess
import sys
from importlib.util import find_spec
from threading import Thread

from aggregator.pool import lessons
from aggregator.store.database import Database, now_ms
from protocol.errors import SetupError


def check_installed() -> None:
    if not find_spec("torch"):
        raise SetupError(
            "learning needs PyTorch on the aggregator: in Timberwatch's folder, run `pip install '.[train]'`"
        )


def launch(database: Database, lesson_id: int) -> None:
    """On one core. The process puts its progress and its outcome on record by itself."""
    command = [
        sys.executable,
        "-m",
        "timberwatch",
        "pool",
        "learn",
        f"--data={database.folder}",
        f"--lesson={lesson_id}",
    ]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )

    def watch() -> None:
        if process.wait():
            with database.writing() as db:
                if lessons.get_lesson(db, lesson_id, now_ms()).state == "learning":
                    lessons.fail(db, lesson_id, lessons.STOPPED)

    Thread(target=watch, daemon=True).start()
