"""Has a lesson given in a process of its own. Only the command line may join the pool to the training code."""

from importlib.util import find_spec
from typing import IO

from aggregator import apart
from aggregator.pool import lessons, upload
from aggregator.pool.extras import INSTALL_PYTORCH, INSTALL_WITH_CONVERTER
from aggregator.store.database import Database
from protocol.errors import SetupError, UserError

FROM_CROPS, FROM_SOUND_BOARDS = "timberwatch.pool_learning:give", "timberwatch.pool_sound:give"


def check_installed() -> None:
    if not find_spec("torch"):
        raise SetupError(f"learning needs PyTorch on the aggregator: in Timberwatch's folder, run `{INSTALL_PYTORCH}`")


def lacking_for_sound_boards() -> str | None:
    if all(map(find_spec, ("torch", "litert_torch", "ai_edge_quantizer"))):
        return None
    return (
        "this needs PyTorch and the converter on the aggregator: "
        f"in Timberwatch's folder, run `{INSTALL_WITH_CONVERTER}`"
    )


def from_crops(database: Database, lesson_id: int) -> None:
    _launch(database, lesson_id, FROM_CROPS)


def from_sound_boards(database: Database, lesson_id: int, zipped: IO[bytes], false_alarms_percent: float) -> None:
    try:
        upload.keep(database.folder, lesson_id, zipped)
    except OSError as error:
        _close(database, lesson_id, cause := f"the zip file cannot be stored: {error.strerror}")
        raise UserError(cause) from error
    _launch(database, lesson_id, FROM_SOUND_BOARDS, false_alarms_percent)


def _launch(database: Database, lesson_id: int, function: str, *more: object) -> None:
    data = str(database.folder.absolute())
    apart.start(function, data, lesson_id, *more, afterwards=lambda: _close(database, lesson_id, apart.FAILED))


def _close(database: Database, lesson_id: int, cause: str) -> None:
    upload.discard(database.folder, lesson_id)
    with database.writing() as db:
        lessons.fail(db, lesson_id, cause)
