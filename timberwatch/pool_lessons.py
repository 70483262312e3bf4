"""What lessons from crops and from sound boards share: the model that they start from, and their record."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from sqlalchemy import Connection, select

from aggregator.apart import CUT_SHORT, FAILED
from aggregator.fleet.models import content_of
from aggregator.pool import lessons
from aggregator.store.database import UNAVAILABLE, Database, now_ms
from aggregator.store.tables import crops
from edge_node.vision.model import Model
from protocol.errors import SetupError, UserError
from protocol.vocabulary import Subject
from timberwatch.console import say, with_progress
from timberwatch.detector_training import Terminal

NOTE_EVERY_S = 5

type Taught = tuple[lessons.Outcome, bytes]


class Watched:
    """Tells the terminal how far it has got, and keeps count for the dashboard."""

    say, work = staticmethod(say), staticmethod(with_progress)

    def __init__(self, shares: Sequence[float]) -> None:
        """Of the time, for each network in turn."""
        self.done_share, self._shares = 0.0, iter(shares)

    def descent(self, losses: Iterator[float], done: int, total: int, description: str) -> None:
        def counted(share: float) -> Iterator[float]:
            for loss in losses:
                self.done_share += share / total
                yield loss

        Terminal.descent(counted(next(self._shares)), done, total, description)


def on_record(database: Database, lesson_id: int, audience: Watched, teach: Callable[[], Taught]) -> Taught:
    """Its progress, and then its outcome or its fault."""
    try:
        with _heard(database, lesson_id, audience):
            taught = teach()
    except BaseException as error:
        cause = str(error) if isinstance(error, (UserError, OSError)) else FAILED
        with database.writing() as db:
            lessons.fail(db, lesson_id, cause if isinstance(error, Exception) else CUT_SHORT)
        raise
    with database.writing() as db:
        lessons.finish(db, lesson_id, *taught)
    return taught


@contextmanager
def _heard(database: Database, lesson_id: int, audience: Watched) -> Iterator[None]:
    """From a thread: on a small machine, loading and converting take longer than a lesson may be silent."""

    def note() -> None:
        while not over.wait(NOTE_EVERY_S):
            with suppress(*UNAVAILABLE), database.writing() as db:
                lessons.note_progress(db, lesson_id, audience.done_share, now_ms())

    over = Event()
    (noting := Thread(target=note, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        noting.join()


def starting_point(db: Connection, file: Path | None) -> tuple[Model, int]:
    """That model, or else the one that the nodes run; and the version of the next."""
    old = Model.load(Subject.BOARD, file) if file else _in_use(db)
    return old, lessons.next_version(db, old.description.version)


def _in_use(db: Connection) -> Model:
    match lessons.in_use(db):
        case [sha256]:
            with TemporaryDirectory() as scratch:
                (path := Path(scratch) / "in use.tflite").write_bytes(content_of(db, bytes.fromhex(sha256)))
                return Model.load(Subject.BOARD, path)
        case []:
            shipped = Model.load(Subject.BOARD)
            latest = db.scalar(select(crops.c.model_version).order_by(crops.c.id.desc()).limit(1))
            if latest in {None, shipped.description.version, *lessons.learnt_versions(db)}:
                return shipped
            raise SetupError(
                f"the newest crop is from version {latest} of the model, which is neither shipped nor rolled out; "
                "roll that one out, or give its file to the command as --model"
            )
    raise SetupError("nodes on lines run several models; roll one of them out to all, and try again")
