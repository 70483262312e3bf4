"""The pages of the pool of defects: its crops, their queue, and the models that learn from them."""

from fastapi import Response
from sqlalchemy import Connection

from aggregator.ids import OptionalId
from aggregator.pool import false_alarms, launching, upload
from aggregator.pool.labels import Label
from aggregator.pool.lessons import LEAST_SET_ASIDE, LEAST_TO_LEARN_FROM
from aggregator.pool.listing import PooledCrop
from aggregator.store.enrolment import ACTIVE, enrolled
from aggregator.store.tables import places
from aggregator.web import pool_api as api
from aggregator.web.pages.desk import AtDesk, filters_of, pages_by_role
from aggregator.web.pages.visit import templates
from aggregator.web.routing import Id, Paged
from protocol.vocabulary import Subject

CROPS, LESSONS, SIMILAR = 24, 5, 6  # on a page
KEYS = dict(zip((label for label in Label if label is not Label.CLEAR), "LDKMCRPQSWOU", strict=True))


viewer, _, _ = routers = pages_by_role()


def evidence_of(db: Connection, board_id: int) -> list[PooledCrop]:
    """Oldest first."""
    return api.list_crops(db, api.CropQuery(board=board_id)).items[::-1]


def _similar(db: Connection, crop: PooledCrop | None) -> dict[bool, list[PooledCrop]]:
    """By whether they are labelled."""
    if not crop:
        return {}
    return {
        it: api.list_crops(db, api.CropQuery(similar_to=crop.id, labelled=it, limit=SIMILAR)).items
        for it in (True, False)
    }


templates.globals.update(label_keys=KEYS)


@viewer.get("/pool")
def pool(desk: AtDesk) -> Response:
    query = desk.query(api.CropQuery, "labelled", "label", "kind", "cursor", limit=CROPS)
    return desk.render(
        "pool/pool.html",
        pool=api.get_pool(desk.db),
        crops=api.list_crops(desk.db, query),
        filters=filters_of(query),
        lessons=api.list_lessons(desk.db, Paged(limit=LESSONS)),
        least=(LEAST_TO_LEARN_FROM, LEAST_SET_ASIDE),
        false_alarms=false_alarms,
        upload=upload,
        lacking=launching.lacking_for_sound_boards(),
        node_names=[node.name for node in enrolled(desk.db, ACTIVE, places.c.subject == Subject.BOARD)],
    )


@viewer.get("/pool/review")
def review(desk: AtDesk, undo: OptionalId = None, again: OptionalId = None) -> Response:
    """`cursor` is the last crop that was skipped or labelled, so one that comes meanwhile is not labelled unseen."""
    queue = api.list_crops(desk.db, desk.query(api.CropQuery, "kind", "cursor", labelled=False, limit=1))
    shown = api.get_crop(desk.db, again) if again else next(iter(queue.items), None)
    done = api.get_crop(desk.db, undo) if undo else None
    return desk.render(
        "pool/review.html",
        queue=queue,
        crop=shown,
        similar=_similar(desk.db, shown),
        undo=done if done and done.label else None,
    )


@viewer.get("/pool/crops/{crop_id}")
def crop(desk: AtDesk, crop_id: Id) -> Response:
    shown = api.get_crop(desk.db, crop_id)
    return desk.render("pool/crop.html", crop=shown, similar=_similar(desk.db, shown))
