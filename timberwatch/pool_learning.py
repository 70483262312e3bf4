"""`pool learn`: from the pool's labels to a model that is on offer, or a reason why none is."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import Connection, select

from aggregator.fleet.models import content_of
from aggregator.pool import folder, lessons
from aggregator.store.database import UNAVAILABLE, Database, now_ms
from aggregator.store.tables import crops
from edge_node.vision.model import Model
from protocol.errors import SetupError, UserError
from protocol.vocabulary import Subject
from timberwatch.administering import BY, opened, put_on_record
from timberwatch.console import say, with_progress
from timberwatch.detector_training import Terminal
from timberwatch.exporting import train_extra, write
from timberwatch.options import check_writable
from timberwatch.pooling import told

NOTE_EVERY_S = 5
DETECTOR_SHARE = 0.7  # of the time


class Wishes(NamedTuple):
    model: Path | None
    out: Path | None
    steps: int | None
    seed: int


class Watched:
    """Tells the terminal how far it has got, and the dashboard too."""

    say = staticmethod(say)

    def __init__(self, database: Database, lesson_id: int) -> None:
        self._database, self._lesson_id, self._noted, self._done = database, lesson_id, 0.0, 0.0

    def work[Step](self, steps: Iterator[Step], total: int, description: str) -> Iterator[Step]:
        return with_progress(self._noting(steps, 0), total, description)

    def descent(self, losses: Iterator[float], done: int, total: int, description: str) -> None:
        share = 0.95 - DETECTOR_SHARE if self._done else DETECTOR_SHARE
        Terminal.descent(self._noting(losses, share / total), done, total, description)

    def _noting[Step](self, steps: Iterator[Step], share_of_each: float) -> Iterator[Step]:
        for step in steps:
            self._done += share_of_each
            if time.monotonic() - self._noted > NOTE_EVERY_S:
                self._noted = time.monotonic()
                with suppress(*UNAVAILABLE), self._database.writing() as db:
                    lessons.note_progress(db, self._lesson_id, self._done, now_ms())
            yield step


def learn(data: Path, wishes: Wishes, as_json: bool, lesson_id: int | None) -> None:
    if wishes.out:
        check_writable(wishes.out)
    with opened(data) as database:
        if lesson_id is None:
            with database.writing() as db:
                lesson_id = lessons.begin(db, BY, now_ms())
                put_on_record(db, "learn_from_pool")
        try:
            with TemporaryDirectory(prefix="timberwatch-pool-") as scratch:
                outcome, content = _lesson(database, Path(scratch), wishes, Watched(database, lesson_id))
        except BaseException as error:
            with database.writing() as db:
                lessons.fail(db, lesson_id, str(error) if isinstance(error, (UserError, OSError)) else lessons.STOPPED)
            raise
        with database.writing() as db:
            lessons.finish(db, lesson_id, outcome, content)
            lesson = lessons.get_lesson(db, lesson_id, now_ms())
    if wishes.out and outcome.better:
        write(wishes.out, content)
    print(lesson.model_dump_json() if as_json else "\n".join(told(lesson)))


def _lesson(database: Database, scratch: Path, wishes: Wishes, audience: Watched) -> tuple[lessons.Outcome, bytes]:
    with database.reading() as db:
        old = Model.load(Subject.BOARD, wishes.model) if wishes.model else _in_use(db, scratch)
        version = lessons.next_version(db, old.description.version)
        folder.write_folder(db, scratch)
    with train_extra("pool learn"):
        from model_training.refining.lesson import Lesson, excerpts_in
    learnt, aside = (excerpts_in(scratch / split) for split in (folder.TRAIN, folder.VAL))
    say(f"Version {old.description.version} learns from {len(learnt)} crops; {len(aside)} are set aside.")
    new, judged = Lesson(wishes.steps, wishes.seed, scratch, audience)(old, version, learnt, aside)
    outcome = lessons.Outcome(
        old_version=old.description.version,
        old_sha256=lessons.sha256_of(old.content),
        version=version,
        sha256=lessons.sha256_of(new.content),
        learnt_from=len(learnt),
        set_aside=len(aside),
        new_kinds=[kind for kind in new.description.kinds if kind not in old.description.kinds],
        better=judged.better,
        **vars(judged),
    )
    return outcome, new.content


def _in_use(db: Connection, scratch: Path) -> Model:
    """A new model is of use only if it beats the one that the nodes run."""
    match lessons.in_use(db):
        case [sha256]:
            (path := scratch / "in use.tflite").write_bytes(content_of(db, bytes.fromhex(sha256)))
            return Model.load(Subject.BOARD, path)
        case []:
            shipped = Model.load(Subject.BOARD)
            latest = db.scalar(select(crops.c.model_version).order_by(crops.c.id.desc()).limit(1))
            if latest in {shipped.description.version, *lessons.learnt_versions(db)}:
                return shipped
            raise SetupError(
                f"the newest crop is from version {latest} of the model, which is neither shipped nor rolled out; "
                "roll that one out, or give its file to `timberwatch pool learn --model`"
            )
    raise SetupError("nodes on lines run several models; roll one of them out to all, and try again")
