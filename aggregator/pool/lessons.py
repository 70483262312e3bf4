"""Each time that a model was to learn from the pool or from sound boards, and the model that is on offer."""

import hashlib
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, func, select

from aggregator.apart import CUT_SHORT
from aggregator.fleet import progress
from aggregator.fleet.models import Task
from aggregator.pool.labels import Label
from aggregator.store.names import Conflict, NotFound
from aggregator.store.tables import crops, lessons, models
from aggregator.yard.paging import Page, page_of, to_time
from protocol.errors import SetupError
from protocol.vocabulary import Kind

LEAST_TO_LEARN_FROM, LEAST_SET_ASIDE = 30, 10
SILENCE_MS = 180_000  # after which its process is taken to have ended

State = Literal["learning", "failed", "not_better", "on_offer", "rolled_out", "superseded"]


class SoundBoards(BaseModel):
    false_alarms_percent: float = Field(description="That the threshold was set for, on the pictures set aside.")
    unreadable: int = Field(description="Files that were passed over.")


class Outcome(BaseModel):
    old_version: int
    old_sha256: str
    version: int
    sha256: str
    learnt_from: int = Field(description="Crops, or sound boards.")
    set_aside: int
    right_before: int = Field(
        description="Of those set aside: the model says of a crop what the grader said, or finds nothing unknown in a "
        "picture of a sound board."
    )
    right_after: int
    luck: float | None = Field(
        default=None, description="The chance of such a gain in confidence, if the models were equally good."
    )
    new_kinds: list[Kind] = []
    weakened: list[Kind] = Field(default=[], description="Kinds that the new model finds clearly less often.")
    better: bool = Field(description="So it is offered. One that is fitted to sound boards always is.")
    sound: SoundBoards | None = Field(default=None, description="Null if it has learnt from crops.")


class Lesson(BaseModel):
    id: int
    started_at: datetime
    started_by: str
    state: State
    done_share: float
    fault: str | None
    outcome: Outcome | None


_UNFINISHED = lessons.c.outcome.is_(None), lessons.c.fault.is_(None)
_BRIEF = select(*(it for it in lessons.c if it is not lessons.c.content), lessons.c.content.is_not(None).label("kept"))


def check_ready(db: Connection) -> None:
    usable = select(crops.c.set_aside, func.count()).where(crops.c.label != Label.UNKNOWN).group_by(crops.c.set_aside)
    counts = dict(db.execute(usable).all())
    learnt, aside = counts.get(False, 0), counts.get(True, 0)
    if learnt < LEAST_TO_LEARN_FROM or aside < LEAST_SET_ASIDE:
        raise SetupError(
            f"learning takes {LEAST_TO_LEARN_FROM} labelled crops, and {LEAST_SET_ASIDE} more that are set aside; "
            f"the pool has {learnt} and {aside}. Label more"
        )


def check_idle(db: Connection, now_ms: int) -> None:
    if db.scalar(select(lessons.c.id).where(*_UNFINISHED, lessons.c.heard_ms > now_ms - SILENCE_MS)):
        raise Conflict("a model is learning already; wait until it has finished")


def begin(db: Connection, by: str, now_ms: int) -> int:
    check_idle(db, now_ms)
    new = lessons.insert().values(started_ms=now_ms, started_by=by, heard_ms=now_ms)
    return int(db.execute(new.returning(lessons.c.id)).scalar_one())


def note_progress(db: Connection, lesson_id: int, done_share: float, now_ms: int) -> None:
    db.execute(lessons.update().where(lessons.c.id == lesson_id).values(done_share=done_share, heard_ms=now_ms))


def fail(db: Connection, lesson_id: int, cause: str) -> None:
    """Unless it has ended already."""
    db.execute(lessons.update().where(lessons.c.id == lesson_id, *_UNFINISHED).values(fault=cause))


def finish(db: Connection, lesson_id: int, outcome: Outcome, content: bytes) -> None:
    """Only a better model is kept, and only the latest such."""
    if outcome.better:
        db.execute(lessons.update().where(lessons.c.content.is_not(None)).values(content=None))
    done = {"outcome": outcome.model_dump(mode="json"), "content": content if outcome.better else None}
    db.execute(lessons.update().where(lessons.c.id == lesson_id).values(**done, done_share=1))


def in_use(db: Connection) -> list[str]:
    """The SHA-256 of each board model that is rolled out, unless every node has rolled it back."""
    every = (each for each in progress.rolled_out(db) if each.task is Task.BOARD)
    return [each.sha256 for each in every if each.nodes.rolled_back < sum(count for _, count in each.nodes)]


def learnt_versions(db: Connection) -> set[int]:
    return {each["version"] for each in db.scalars(select(lessons.c.outcome)) if each and each["better"]}


def next_version(db: Connection, after: int) -> int:
    return min(max(after, *learnt_versions(db), *db.scalars(select(models.c.version)), 0) + 1, 2**32 - 1)


def list_lessons(db: Connection, now_ms: int, limit: int, cursor: str | None = None) -> Page[Lesson]:
    rest = _BRIEF.where(lessons.c.id < int(cursor)) if cursor else _BRIEF
    rows, used = db.execute(rest.order_by(lessons.c.id.desc()).limit(limit + 1)).all(), in_use(db)
    total = db.execute(select(func.count()).select_from(lessons)).scalar_one()
    return page_of([_lesson(row, used, now_ms) for row in rows], limit, total, lambda lesson: lesson.id)


def get_lesson(db: Connection, lesson_id: int, now_ms: int) -> Lesson:
    if row := db.execute(_BRIEF.where(lessons.c.id == lesson_id)).first():
        return _lesson(row, in_use(db), now_ms)
    raise NotFound(f"there is no lesson {lesson_id}")


def offered(db: Connection, lesson_id: int, now_ms: int) -> tuple[str, bytes]:
    """The name and the content of its model's file."""
    lesson = get_lesson(db, lesson_id, now_ms)
    content = db.scalar(select(lessons.c.content).where(lessons.c.id == lesson_id))
    if lesson.state == "superseded":
        raise Conflict("this model is no longer on offer: another has been learnt or rolled out since; learn again")
    if not (content and lesson.outcome and lesson.state in ("on_offer", "rolled_out")):
        raise Conflict("this model is not on offer: it was not shown to be better than the one in use")
    return f"pool-{lesson.outcome.version}.tflite", content


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _lesson(row: Row[*tuple[Any, ...]], used: list[str], now_ms: int) -> Lesson:
    outcome = row.outcome and Outcome(**row.outcome)
    fault = row.fault or (CUT_SHORT if not outcome and row.heard_ms <= now_ms - SILENCE_MS else None)
    state: State
    if not outcome:
        state = "failed" if fault else "learning"
    elif not outcome.better:
        state = "not_better"
    elif outcome.sha256 in used:
        state = "rolled_out"
    else:  # it is known to be better only than the model that it was compared with
        state = "on_offer" if row.kept and set(used) <= {outcome.old_sha256} else "superseded"
    return Lesson(
        id=row.id,
        started_at=to_time(row.started_ms),
        started_by=row.started_by,
        state=state,
        done_share=row.done_share,
        fault=fault,
        outcome=outcome,
    )
