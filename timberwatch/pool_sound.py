"""`pool fit-sound`: `train sound` for the model that the nodes run, with the result on offer as a lesson's is."""

import os
from collections.abc import Sequence
from pathlib import Path

from aggregator.pool import lessons, upload
from aggregator.store.database import Database, now_ms
from model_training.shipped import SOUND_WEIGHTS
from protocol.errors import InputError, SetupError
from timberwatch import sound_training
from timberwatch.administering import BY, opened, put_on_record
from timberwatch.pool_lessons import Taught, Watched, on_record, starting_point
from timberwatch.pooling import print_lesson
from timberwatch.train_commands import SOUND_STEPS

SHARES = (0.8,)  # of the time: the autoencoder's


class SoundLesson:
    def __init__(self, database: Database, percent: float, steps: int, model: Path | None = None) -> None:
        self._database, self._percent, self._steps, self._model = database, percent, steps, model
        self.audience, self.unreadable = Watched(SHARES), list[str]()

    def __call__(self, pictures: Sequence[sound_training.Source]) -> Taught:
        with self._database.reading() as db:
            old, version = starting_point(db, self._model)
        plan = sound_training.Plan(SOUND_WEIGHTS, self._steps, self._percent / 100, 0, version)
        fit = sound_training.fitted(plan, pictures, old, "cpu", self.audience)
        self.unreadable = fit.unreadable
        outcome = lessons.Outcome(
            old_version=old.description.version,
            old_sha256=lessons.sha256_of(old.content),
            version=version,
            sha256=lessons.sha256_of(fit.model.content),
            learnt_from=fit.learnt_from,
            set_aside=fit.held_out,
            right_before=fit.held_out - fit.alarmed_before,
            right_after=fit.held_out - fit.alarmed,
            better=True,
            sound=lessons.SoundBoards(false_alarms_percent=self._percent, unreadable=len(fit.unreadable)),
        )
        return outcome, fit.model.content


def fit_folder(data: Path, folder: Path, model: Path | None, percent: float, steps: int, as_json: bool) -> None:
    pictures = sound_training.sources_in(folder, labelled=False)
    with opened(data) as database:
        with database.writing() as db:
            lesson_id = lessons.begin(db, BY, now_ms())
            put_on_record(db, "learn_sound_boards", {"false_alarms_percent": percent})
        lesson = SoundLesson(database, percent, steps, model)
        on_record(database, lesson_id, lesson.audience, lambda: lesson(pictures))
        print_lesson(database, lesson_id, as_json)
    if lesson.unreadable:
        raise InputError("\n".join(lesson.unreadable))


def give(data: str, lesson_id: int, percent: float) -> None:
    """One that the aggregator has begun, from the zip file that it was sent."""

    def teach() -> Taught:
        try:
            pictures = upload.unpacked(database.folder, lesson_id)
            return lesson(sound_training.sources_in(pictures, labelled=False))
        except SetupError as error:  # the sender knows neither that folder nor the command's options
            cause = str(error).replace(f"{pictures}{os.sep}", "")
            raise SetupError(cause.replace("raise --false-alarms", "allow more false alarms")) from error
        finally:
            upload.discard(database.folder, lesson_id)

    with Database(Path(data)) as database:
        lesson = SoundLesson(database, percent, SOUND_STEPS)
        on_record(database, lesson_id, lesson.audience, teach)
