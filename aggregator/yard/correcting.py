"""Checks a person's correction against the pile as it stands, and records it for the fold."""

from sqlalchemy import Connection, select

from aggregator.fusion.corrections import Correction, least_count, whereabouts
from aggregator.fusion.digest import Digest
from aggregator.fusion.replay import state_of_pile
from aggregator.fusion.state import PileState
from aggregator.store.names import Conflict, NotFound
from aggregator.store.piles import add_correction
from aggregator.store.setups import Signature
from aggregator.store.tables import piles


def correct_log(db: Connection, pile_id: int, number: int, correction: Correction, signature: Signature) -> None:
    (folded_ms, pile), restoring = _settled(db, pile_id), correction.kind == "restore"
    if not 0 < number <= pile.last_log:
        raise NotFound("There is no such log.")
    among = [each.log for each in pile.struck] if restoring else pile.logs
    if (log := next((log for log in among if log.number == number), None)) is None:
        if restoring:
            raise Conflict(f"log {number} is not struck out, or no camera sees it any more")
        raise Conflict(f"log {number} has left the pile")
    _record(db, pile_id, correction.model_copy(update={"log": whereabouts(pile, log, folded_ms)}), signature)


def correct_count(db: Connection, pile_id: int, log_count: int, signature: Signature) -> None:
    if log_count < (least := least_count(_settled(db, pile_id)[1], signature.at_ms)):
        raise Conflict(
            f"the cameras see too many log ends for a count under {least}: "
            "strike out those that are no logs, or draw a polygon round the pile"
        )
    _record(db, pile_id, Correction(kind="count", log_count=log_count), signature)


def _settled(db: Connection, pile_id: int) -> tuple[int, PileState]:
    """In the middle of a replay, numbers stand for other logs than the person saw."""
    if (shown := db.scalar(select(piles.c.digest).where(piles.c.id == pile_id))) is None:
        raise NotFound("There is no such pile.")
    folded_ms, pile = state_of_pile(db, pile_id)
    if any(camera.looked_ms > folded_ms for camera in Digest.model_validate_json(shown).cameras.values()):
        raise Conflict("the pile's past is being counted again; try again when that has ended")
    return folded_ms, pile


def _record(db: Connection, pile_id: int, correction: Correction, signature: Signature) -> None:
    add_correction(db, pile_id, correction.model_dump(mode="json", exclude_defaults=True), *signature)
