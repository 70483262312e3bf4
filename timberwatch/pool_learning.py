"""`pool learn`: from the pool's labels to a model that is on offer, or a reason why none is."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from aggregator.pool import folder, lessons
from aggregator.store.database import Database, now_ms
from timberwatch.administering import BY, opened, put_on_record
from timberwatch.console import say
from timberwatch.exporting import train_extra, write
from timberwatch.options import check_writable
from timberwatch.pool_lessons import Taught, Watched, on_record, starting_point
from timberwatch.pooling import print_lesson

SHARES = 0.7, 0.25  # of the time: the detector's, and the reviewer's


class Wishes(NamedTuple):
    model: Path | None = None
    out: Path | None = None
    steps: int | None = None
    seed: int = 0


def learn(data: Path, wishes: Wishes, as_json: bool) -> None:
    if wishes.out:
        check_writable(wishes.out)
    with opened(data) as database:
        with database.writing() as db:
            lessons.check_ready(db)
            lesson_id = lessons.begin(db, BY, now_ms())
            put_on_record(db, "learn_from_pool")
        outcome, content = _given(database, lesson_id, wishes)
        if wishes.out and outcome.better:
            write(wishes.out, content)
        print_lesson(database, lesson_id, as_json)


def give(data: str, lesson_id: int) -> None:
    """One that the aggregator has begun."""
    with Database(Path(data)) as database:
        _given(database, lesson_id, Wishes())


def _given(database: Database, lesson_id: int, wishes: Wishes) -> Taught:
    def teach() -> Taught:
        with TemporaryDirectory(prefix="timberwatch-pool-") as scratch:
            return _lesson(database, Path(scratch), wishes, audience)

    return on_record(database, lesson_id, audience := Watched(SHARES), teach)


def _lesson(database: Database, scratch: Path, wishes: Wishes, audience: Watched) -> Taught:
    with database.reading() as db:
        old, version = starting_point(db, wishes.model)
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
