"""The boards to learn from.

Graders mostly see the boards that were sent to them, and a policy can only gain on the others. So those have to be
sampled at random, and each board is weighted by how many it stands for. Only the boards of the model in use count.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from hashlib import blake2b
from itertools import batched
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from aggregator.grading.rule_set import RuleSet
from aggregator.line.sides import Picked, lacking, laid_out, models_of, sides_of
from aggregator.policy.trial import Example, Seen, review_share
from aggregator.store import rule_sets
from aggregator.store.tables import boards, previews

LOOKED_AT = 20_000  # of the newest reviews
MOST = 1500  # of those that were asked for, and of those at random
LEAST_AT_RANDOM, LEAST_ASKED = 100, 20
LATEST = 1000  # boards, graded or not, that give the review rate
SHOWING_THE_MODEL = 15  # of the latest boards; the last may still lack a face, or come from a node on trial

_NEWEST = boards.c.captured_ms.desc()
_Reviews = dict[Picked, list[int]]


class Evidence(BaseModel):
    """Graded boards, by how they came before the grader."""

    rules: str
    models: list[int] = Field(description="The versions of the board model in use. Only their boards are counted.")
    asked: int = Field(description="The rules had sent them to review.")
    at_random: int = Field(description="Spot checks, and stretches in which every board was graded.")
    by_choice: int = Field(description="A grader picked them out. They are not learnt from.")
    more_asked: int = Field(description="That are needed before anything can be learnt.")
    more_at_random: int


class Material(NamedTuple):
    learning: list[Example]
    set_aside: list[Example]
    latest: list[Seen]


def _lot_drawn(board_id: int, purpose: bytes) -> int:
    """As good as random, and always the same for a board."""
    return int.from_bytes(blake2b(board_id.to_bytes(8), digest_size=4, person=purpose).digest())


def is_set_aside(board_id: int) -> bool:
    """For good, so that no policy is ever judged on a board that it or its rival learnt from."""
    return bool(_lot_drawn(board_id, b"set aside") % 2)


def _alike(db: Connection, rules: RuleSet) -> dict[str, RuleSet]:
    return {each.version: each for each in rule_sets.every(db) if each.limits_version == rules.limits_version}


def _latest(db: Connection, rules: RuleSet, most: int = LATEST) -> Sequence[Row[Any]]:
    query = select(boards).where(boards.c.rules.in_(_alike(db, rules)), boards.c.grade + "" != "")  # not by that index
    return db.execute(query.order_by(_NEWEST).limit(most)).all()


def models_in_use(db: Connection, rules: RuleSet) -> tuple[int, ...]:
    """By their versions. There are two where a line's faces have different ones."""
    seen = Counter(tuple(models_of(sides)) for sides in sides_of(db, _latest(db, rules, SHOWING_THE_MODEL)))
    return max(seen, key=seen.__getitem__, default=())


def _of_models(db: Connection, rows: Sequence[Row[Any]], models: Collection[int]) -> list[Row[Any]]:
    every = zip(rows, sides_of(db, rows), strict=True)
    return [row for row, sides in every if all(model in models for model in models_of(sides))]


def _reviews(db: Connection, rules: RuleSet, models: Collection[int]) -> list[tuple[RuleSet, _Reviews]]:
    """Newest first, for each setting that has chosen boards for review. One with no sample of the rest is left out."""
    word, alike = boards.c.reviewed, _alike(db, rules)
    fields = (word[name].as_string() for name in ("rules", "picked", "camera_then"))
    query = select(boards.c.id, word["models"], *fields).where(word.is_not(None)).order_by(_NEWEST).limit(LOOKED_AT)
    by_version = defaultdict[str, list[tuple[int, Picked]]](list)
    for board_id, seen_by, version, picked, camera in db.execute(query):
        if camera and version in alike and seen_by and all(model in models for model in seen_by):
            by_version[version].append((board_id, picked))
    by_setting: dict[str, tuple[RuleSet, _Reviews]] = {}
    for version, own in by_version.items():
        setting = rules.with_policy(alike[version].policy)
        _, reviews = by_setting.setdefault(setting.version, (setting, {"asked": [], "at random": [], "by choice": []}))
        for board_id, picked in own:
            reviews[picked].append(board_id)
    every = sorted(by_setting.values(), key=lambda each: -len(each[1]["at random"]))
    whole = [each for each in every if min(len(each[1]["asked"]), len(each[1]["at random"])) >= LEAST_ASKED]
    return whole or every[:1]


def evidence(db: Connection, rules: RuleSet) -> Evidence:
    counts, models = Counter[Picked](), models_in_use(db, rules)
    for _, reviews in _reviews(db, rules, models):
        counts.update({picked: len(ids) for picked, ids in reviews.items()})
    waiting = len(_of_models(db, [row for row in _latest(db, rules) if row.review], models))
    return Evidence(
        rules=rules.limits_version,
        models=list(models),
        asked=counts["asked"],
        at_random=counts["at random"],
        by_choice=counts["by choice"],
        more_asked=min(waiting, max(0, LEAST_ASKED - counts["asked"])),
        more_at_random=max(0, LEAST_AT_RANDOM - counts["at random"]),
    )


def spot_check(db: Connection, rules: RuleSet) -> int | None:
    """One of the latest boards that no grader was to see. Nodes send pictures by the clock, so those can go first."""
    unseen, models = [row for row in _latest(db, rules) if not (row.review or row.reviewed)], models_in_use(db, rules)
    pictured = set(db.scalars(select(previews.c.id).where(previews.c.id.in_([row.id for row in unseen]))))
    unseen.sort(key=lambda row: (row.id not in pictured, _lot_drawn(row.id, b"spot check")))
    return next((row.id for some in batched(unseen, 50, strict=False) for row in _of_models(db, some, models)), None)


def _seen(db: Connection, rows: Sequence[Row[Any]]) -> list[tuple[Row[Any], Seen]]:
    every = zip(rows, sides_of(db, rows), strict=True)
    seen = [(row, Seen(laid_out(sides, row.two_faced), lacking(sides, row.two_faced))) for row, sides in every]
    return [(row, board) for row, board in seen if board.faces]


def material(db: Connection, rules: RuleSet, models: Collection[int]) -> Material:
    """`rules` have no policy."""
    settings, graded, sampled = _reviews(db, rules, models), [], []
    latest = [board for _, board in _seen(db, _of_models(db, _latest(db, rules), models))]
    for setting, reviews in settings:
        most, taken = MOST // len(settings), Counter[bool]()
        ids = [*sorted(reviews["asked"])[-most:], *sorted(reviews["at random"])[-most:]]
        for row, board in _seen(db, db.execute(select(boards).where(boards.c.id.in_(ids)).order_by(boards.c.id)).all()):
            # A second face may have come since, and settled the doubt.
            if (asked := board.decided(setting)[1]) or row.reviewed["picked"] == "at random":
                taken[asked] += 1
                graded.append((row, board))
        sampled.append((setting, taken, review_share(latest or [board for _, board in graded], setting)))

    def weight(board: Seen) -> float:
        """The inverse of how thickly boards like it were sampled, under all settings together."""
        density = 0.0
        for setting, taken, share in sampled:
            asked = board.decided(setting)[1]
            density += taken[asked] / max(1 / LATEST, share if asked else 1 - share)
        return 1 / density

    areas = [row.area_mm2 for row, _ in graded if row.area_mm2] or [1]
    found, usual_area = Material([], [], latest), sum(areas) / len(areas)
    for row, board in graded:
        size = (row.area_mm2 or usual_area) / usual_area
        example = Example(board, rules.ranking.index(row.reviewed["grade"]), size, weight(board))
        (found.set_aside if is_set_aside(row.id) else found.learning).append(example)
    return found
