"""`pool`, but for learning."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from aggregator.fleet import models
from aggregator.ids import OptionalId
from aggregator.pool import folder, labels, lessons, listing
from aggregator.pool.labels import Label
from aggregator.store.database import Database, now_ms
from aggregator.store.setups import Signature
from protocol.errors import SetupError
from timberwatch.administering import BY, changing, looking, put_on_record
from timberwatch.console import printable, say, table
from timberwatch.examining import examine
from timberwatch.options import given
from timberwatch.steering import FOLLOW_IT


def show(data: Path, as_json: bool) -> None:
    with looking(data) as db:
        pool, latest = listing.summarise(db), lessons.list_lessons(db, now_ms(), 1).items
    if as_json:
        print(pool.model_dump_json())
        return
    print(
        f"Waiting for a label: {pool.waiting}. Confirmed: {pool.confirmed}. Relabelled: {pool.relabelled}. "
        f"Rejected: {pool.rejected}."
    )
    if rows := [(each.label.value, str(each.to_learn_from), str(each.set_aside)) for each in pool.by_label]:
        table(("Label", "To learn from", "Set aside"), rows)
    for lesson in latest:
        print(f"The latest learning began at {lesson.started_at:%Y-%m-%d %X} UTC.", *told(lesson), sep="\n")


def print_lesson(database: Database, lesson_id: int, as_json: bool) -> None:
    with database.reading() as db:
        lesson = lessons.get_lesson(db, lesson_id, now_ms())
    print(lesson.model_dump_json() if as_json else "\n".join(told(lesson)))


def told(lesson: lessons.Lesson) -> Iterator[str]:
    if not (outcome := lesson.outcome):
        yield printable(f"It failed: {lesson.fault}") if lesson.fault else f"It is {lesson.done_share:.0%} done."
        return
    now = {"on_offer": "`timberwatch pool roll-out` sends it to the nodes", "rolled_out": "it is rolled out"}
    standing = now.get(lesson.state, "but another model is rolled out")
    if outcome.sound:
        before, after = (outcome.set_aside - right for right in (outcome.right_before, outcome.right_after))
        yield (
            f"Of {outcome.set_aside} pictures of sound boards that were set aside, {after} get an unknown finding "
            f"from the new model, and {before} from version {outcome.old_version}."
        )
        yield f"Version {outcome.version} is fitted to them; {standing}."
        return
    yield (
        f"Of {outcome.set_aside} crops that were set aside, the new model gets {outcome.right_after} right, "
        f"and version {outcome.old_version} gets {outcome.right_before}."
    )
    if outcome.weakened:
        yield f"It is not offered, as it has grown worse at: {', '.join(kind.label for kind in outcome.weakened)}."
    elif not outcome.better:
        yield "It is not offered: that is no gain, or one that may be chance. Label more, and try again."
    else:
        if outcome.new_kinds:
            yield f"It now also looks for: {', '.join(kind.label for kind in outcome.new_kinds)}."
        yield f"Version {outcome.version} is better; {standing}."


def list_crops(data: Path, filters: Mapping[str, object], limit: int, as_json: bool) -> None:
    with looking(data) as db:
        page = listing.list_crops(db, given(listing.Selection, filters), limit)
    if as_json:
        print(*(crop.model_dump_json() for crop in page.items), sep="\n", end="\n" * bool(page.items))
        return
    rows = [
        (str(it.id), str(it.board or "-"), it.node, it.kind.value, it.label or "-", f"{it.confidence:.0%}")
        for it in page.items
    ]
    table(("Crop", "Board", "Node", "Found", "Label", "Confidence"), rows, words=5)
    say(f"{len(rows)} of {page.total}. The dashboard's Defect pool shows their pictures.")


class _Chosen(BaseModel):
    crop: OptionalId


def label(data: Path, crop_id: int, word: str) -> None:
    given(_Chosen, {"crop": crop_id})
    plain = word.strip().lower()
    try:
        chosen = None if plain in ("confirm", "undo") else Label.CLEAR if plain == "reject" else Label(plain)
    except ValueError:
        raise SetupError(f"{word}: must be confirm, reject, undo, or one of {', '.join(Label)}") from None
    with changing(data) as db:
        if plain == "undo":
            labels.withdraw(db, crop_id)
            put_on_record(db, "undo_label", crop_id=crop_id)
        else:
            labels.label(db, crop_id, chosen, BY, now_ms())
            put_on_record(db, "label_crop", {"label": chosen} if chosen else {}, crop_id=crop_id)
        crop = listing.get_crop(db, crop_id)
    say(f"Crop {crop_id} is {crop.verdict}: {crop.label}." if crop.label else f"Crop {crop_id} waits for a label.")


def export(data: Path, out: Path) -> None:
    """The folder appears only once it is whole."""
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise SetupError(f"{out}: exists already; choose a new or empty folder")
        with looking(data) as db, TemporaryDirectory(dir=out.absolute().parent, prefix=".pool-") as scratch:
            if not (count := listing.summarise(db).labelled):
                raise SetupError("no crop has a label yet; label some in the dashboard's Defect pool")
            folder.write_folder(db, Path(scratch))
            out.mkdir(exist_ok=True)
            for split in Path(scratch).iterdir():
                split.move_into(out)
    except OSError as error:
        raise SetupError(f"{out}: {error.strerror}") from error
    say(f"Wrote {count} crops: in {out / folder.TRAIN} those to learn from, and in {out / folder.VAL} those set aside.")


def roll_out(data: Path, only: list[str]) -> None:
    with looking(data) as db:
        every = lessons.list_lessons(db, now_ms(), 1000).items
        if not (best := next((each for each in every if each.outcome and each.outcome.better), None)):
            raise SetupError("no model is on offer; `timberwatch pool learn` offers one if it is better")
        name, content = lessons.offered(db, best.id, now_ms())
    model = examine(content, name)
    with changing(data) as db:
        names = models.roll_out(db, model, name, only, Signature(BY, now_ms()))
        put_on_record(db, "roll_out_lesson", {"node": ", ".join(only)} if only else {}, lesson_id=best.id)
    say(f"Version {model.version} of the board model goes to {', '.join(names)}. {FOLLOW_IT}")
