"""The routes for the pool of defects: its crops, their labels, and the models that learn from them."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from aggregator.fleet import models
from aggregator.pool import false_alarms, folder, labels, launching, lessons, listing, upload
from aggregator.store.database import now_ms
from aggregator.store.setups import Signature
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.exports import A_PLACE, Download
from aggregator.web.fleet_api import Affected, Nodes
from aggregator.web.routing import A_FILE, A_JPEG, Id, Paged, routers_by_role
from aggregator.yard.paging import Page
from protocol.errors import SetupError

ZIP = "application/zip"
A_ZIP: dict[int | str, dict[str, Any]] = {200: {"content": {ZIP: {"schema": {"type": "string", "format": "binary"}}}}}
CHUNK_BYTES = 1_000_000

viewer, manager, admin = routers = routers_by_role()


class CropQuery(Paged, listing.Selection):
    pass


def _zipped(database: Store) -> Iterator[IO[bytes]]:
    with TemporaryFile(dir=database.folder) as file:
        with database.reading() as db:
            folder.write_zip(db, file)
        file.seek(0)
        yield file


def _can_take_sound_boards(request: Request, database: Store) -> None:
    """Before the body is read. It is on the disk twice for a moment."""
    if lacking := launching.lacking_for_sound_boards():
        raise SetupError(lacking)
    with database.reading() as db:
        lessons.check_idle(db, now_ms())
    upload.check_room(database.folder, 2 * int(request.headers.get("content-length", 0)))


async def _uploaded(request: Request, database: Store) -> AsyncIterator[IO[bytes]]:
    """The body, which is too large for memory."""
    with TemporaryFile(dir=database.folder) as file:
        try:
            async for part in request.stream():
                await run_in_threadpool(file.write, part)
        except ClientDisconnect:
            raise HTTPException(400, "The upload was broken off.") from None
        yield file


@viewer.get("/pool")
def get_pool(db: Reading) -> listing.Pool:
    """How many crops wait for a grader, and how many have each label."""
    return listing.summarise(db)


@viewer.get("/pool/folder", response_class=Download, responses=A_ZIP, dependencies=[A_PLACE])
def download_pool(file: Annotated[IO[bytes], Depends(_zipped)]) -> Download:
    """The labelled crops, as a zipped folder with COCO labels that `timberwatch train` and `evaluate` read."""
    saved_as = {"Content-Disposition": 'attachment; filename="pool.zip"'}
    return Download(iter(partial(file.read, CHUNK_BYTES), b""), 200, saved_as, ZIP)


@viewer.get("/pool/crops")
def list_crops(db: Reading, query: Annotated[CropQuery, Query()]) -> Page[listing.PooledCrop]:
    """Newest first."""
    return listing.list_crops(db, query, query.limit, query.cursor)


@viewer.get("/pool/crops/{crop_id}")
def get_crop(db: Reading, crop_id: Id) -> listing.PooledCrop:
    return listing.get_crop(db, crop_id)


@viewer.get("/pool/crops/{crop_id}/picture", response_class=Response, responses=A_JPEG)
def get_crop_picture(
    db: Reading,
    crop_id: Id,
    at: Annotated[int | None, Query(description="Only tells one's URL from another's.")] = None,
) -> Response:
    return Response(listing.jpeg_of(db, crop_id), 200, {"Cache-Control": "private, max-age=3600"}, "image/jpeg")


@manager.put("/pool/crops/{crop_id}/label")
def label_crop(database: Store, crop_id: Id, given: labels.Labelling, caller: Caller) -> listing.PooledCrop:
    """Confirms, relabels or rejects its finding. The board's grade stays as it is."""
    with database.writing() as db:
        labels.label(db, crop_id, given.label, caller, now_ms())
        return get_crop(db, crop_id)


@manager.delete("/pool/crops/{crop_id}/label")
def undo_label(database: Store, crop_id: Id) -> listing.PooledCrop:
    """It waits for a grader again."""
    with database.writing() as db:
        labels.withdraw(db, crop_id)
        return get_crop(db, crop_id)


@viewer.get("/pool/lessons")
def list_lessons(db: Reading, query: Annotated[Paged, Query()]) -> Page[lessons.Lesson]:
    """Each time that a model was to learn from the pool or from sound boards, newest first."""
    return lessons.list_lessons(db, now_ms(), query.limit, query.cursor)


@viewer.get("/pool/lessons/{lesson_id}")
def get_lesson(db: Reading, lesson_id: Id) -> lessons.Lesson:
    return lessons.get_lesson(db, lesson_id, now_ms())


@manager.post("/pool/lessons", status_code=202)
def learn_from_pool(request: Request, database: Store, caller: Caller) -> lessons.Lesson:
    """Fine-tunes the board model that is in use, which takes minutes. No node gets the new one by this."""
    launching.check_installed()
    with database.writing() as db:
        lessons.check_ready(db)
        lesson = get_lesson(db, lessons.begin(db, caller, now_ms()))
    launching.from_crops(request.app.state.database, lesson.id)
    return lesson


@manager.post(
    "/pool/sound-boards", status_code=202, openapi_extra=A_FILE, dependencies=[Depends(_can_take_sound_boards)]
)
def learn_sound_boards(
    request: Request,
    database: Store,
    caller: Caller,
    zipped: Annotated[IO[bytes], Depends(_uploaded)],
    false_alarms_percent: Annotated[
        float,
        Query(
            ge=false_alarms.LEAST, le=false_alarms.MOST, description="Of pictures like these; a lower rate takes more."
        ),
    ] = false_alarms.USUAL,
) -> lessons.Lesson:
    """The body is a zip file of pictures of sound boards, to which the autoencoder of the model in use is fitted.

    That takes minutes, and is listed among the lessons. No node gets the new model by this.
    """
    upload.check_zipped(zipped)
    with database.writing() as db:
        lesson = get_lesson(db, lessons.begin(db, caller, now_ms()))
    launching.from_sound_boards(request.app.state.database, lesson.id, zipped, false_alarms_percent)
    return lesson


@admin.post("/pool/lessons/{lesson_id}/models", status_code=202)
def roll_out_lesson(request: Request, database: Store, lesson_id: Id, caller: Caller, node: Nodes) -> Affected:
    """Rolls its model out, if that is on offer."""
    with database.reading() as db:
        name, content = lessons.offered(db, lesson_id, now_ms())
    examined = request.app.state.examine(content, name)
    with database.writing() as db:
        return Affected(nodes=models.roll_out(db, examined, name, node, Signature(caller, now_ms())))
