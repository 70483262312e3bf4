"""One step of the fold: ties a look to its camera's view, and that view to the other cameras'."""

import numpy as np

from aggregator.fusion import align
from aggregator.fusion.arriving import on_plane
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import CONFIRMING_LOOKS, DAY_MS, Camera, Cause, ends_in
from aggregator.fusion.tracking import track
from aggregator.stock.plane import Mapping, as_discs, ends_of, in_polygon, inverse, mapped, shift
from aggregator.store.setups import Setup, Setups
from protocol.discs import Discs, inside
from protocol.vocabulary import Box, Look

LEAST_OVERLAP = 4  # ends
RETRY_LOOKS = 20  # between searches for where a camera that is left out belongs
CLEARLY_MORE = 1.1


def observe(ledger: Ledger, node: int, look: Look, time_uncertain: bool, setups: Setups) -> None:
    pile, at_ms = ledger.pile, ledger.at_ms
    camera = pile.cameras.setdefault(node, Camera(at_ms, unusable_ms=at_ms, usable_ms=at_ms))
    if look.unusable != camera.unusable:
        camera.unusable, camera.unusable_ms = look.unusable, at_ms
    camera.looked_ms = at_ms
    if look.unusable:
        return
    ledger.forget()
    camera.usable_ms, ends = at_ms, mapped(shift(*np.negative(look.framing.sway)), ends_of(look))
    moved = (camera.view_id, camera.size) != (look.framing.view_id, (look.width, look.height))
    if camera.to_plane:
        known = as_discs(ends_in([log.sights[node] for log in pile.seen_by(node)]))
        onto = align.register(as_discs(ends), known) if moved else _steadied(as_discs(ends), known)
        if onto is None:
            camera.odd_looks += 1
            # Another picture with as many logs is believed at once; one that would cut the stock must last.
            if camera.odd_looks < CONFIRMING_LOOKS and not (moved and len(ends) >= len(known) / 2):
                return
            leave_out(ledger, [node])
        elif moved:
            _carry_over(ledger, node, onto)
        else:
            ends[:, :2] = mapped(onto, ends)[:, :2]
    if moved:
        _set_up(camera, node, look, setups)
    camera.sway, camera.ends_seen = look.framing.sway, int(in_polygon(ends, camera.polygon).sum())
    at_once = (Cause.RECOUNT if camera.counted_ms else Cause.FIRST_COUNT) if moved or not camera.to_plane else None
    if camera.to_plane or _join(ledger, camera, as_discs(ends)[in_polygon(ends, camera.polygon)]):
        camera.joined_ms = at_ms if at_once else camera.joined_ms
        track(ledger, node, look, ends, at_once)
        camera.counted_ms, camera.time_uncertain, camera.odd_looks = at_ms, time_uncertain, 0


def recount(ledger: Ledger) -> None:
    """A manager's word that the logs which no camera sees are not there."""
    pile = ledger.pile
    latest_ms = max((camera.counted_ms for camera in pile.cameras.values()), default=0)
    leave_out(ledger, [node for node, camera in pile.counting.items() if latest_ms - camera.counted_ms > DAY_MS])
    ledger.leave([log for log in pile.logs if all(sight.missed_ms for sight in log.sights.values())], Cause.RECOUNT)


def leave_out(ledger: Ledger, nodes: list[int]) -> None:
    """With the logs that only these cameras knew."""
    if not nodes:
        return
    pile = ledger.pile
    ledger.leave([log for log in pile.logs if set(log.sights) <= set(nodes)], Cause.RECOUNT)
    pile.departures.clear()
    for node in nodes:
        pile.cameras[node].to_plane, pile.cameras[node].newcomers, pile.cameras[node].odd_looks = None, [], 0
        for log in pile.logs:
            log.sights.pop(node, None)


def _steadied(discs: Discs, known: Discs) -> Mapping | None:
    """None if these are other logs in the same place."""
    onto = align.nudge(discs, known)
    paired, overlapping = align.fit(mapped(onto, discs), known)
    return onto if overlapping < align.LEAST_PAIRS or paired >= overlapping / 2 else align.register(discs, known)


def _carry_over(ledger: Ledger, node: int, new_to_old: Mapping) -> None:
    camera, old_to_new = ledger.pile.cameras[node], inverse(new_to_old)
    sights = [log.sights[node] for log in ledger.pile.seen_by(node)]
    for sight, end in zip(sights, mapped(old_to_new, ends_in(sights)).tolist(), strict=True):
        sight.end = end[0], end[1], max(1, end[2]), max(1, end[3])
    if camera.polygon:
        camera.polygon = [(x, y) for x, y in mapped(old_to_new, np.array(camera.polygon)).tolist()]
    camera.to_plane, camera.newcomers = (np.array(camera.to_plane) @ new_to_old).tolist(), []
    ledger.pile.departures.clear()


def _set_up(camera: Camera, node: int, look: Look, setups: Setups) -> None:
    enrolled = setups.get((node, None), {}) if camera.view_id is None else {}
    camera.view_id, camera.size = look.framing.view_id, (look.width, look.height)
    setup = enrolled | setups.get((node, camera.view_id), {})
    camera.to_face = setup.get(Setup.CALIBRATION)
    camera.was_calibrated = bool(camera.to_face) if Setup.CALIBRATION in setup else camera.was_calibrated
    if Setup.POLYGON in setup:  # or else that of the view before goes on
        camera.polygon = [(x, y) for x, y in setup[Setup.POLYGON] or ()]


def _join(ledger: Ledger, camera: Camera, discs: Discs) -> bool:
    """Cameras may see the same logs, so one is only counted once it is known where its logs lie among the others'."""
    pile = ledger.pile
    if others := pile.counting:
        known = on_plane(pile, pile.logs)
        onto = _by_calibration(camera, list(others.values()), discs, known)
        if onto is None and camera.odd_looks % RETRY_LOOKS <= CONFIRMING_LOOKS:
            onto = align.register(discs, known)
        if onto is not None:
            camera.to_plane = onto.tolist()
            return True
        # Failing that, the one that sees most of the pile counts it.
        more = len(discs) > CLEARLY_MORE * len(known) and camera.odd_looks % RETRY_LOOKS in (0, CONFIRMING_LOOKS)
        camera.odd_looks += 1
        if not (more or all(ledger.at_ms - other.counted_ms > DAY_MS for other in others.values())):
            return False
        leave_out(ledger, list(others))
    camera.to_plane = np.eye(3).tolist()
    return True


def _by_calibration(camera: Camera, others: list[Camera], discs: Discs, known: Discs) -> Mapping | None:
    """None also where the ends that both should see do not bear the calibrations out."""
    anchor = next((other for other in others if other.to_face), None)
    if not (camera.to_face and anchor and anchor.to_face):
        return None
    guess: Mapping = np.array(anchor.to_plane) @ inverse(anchor.to_face) @ np.array(camera.to_face)
    shared = np.zeros(len(discs), bool)
    for other in others:
        there = mapped(inverse(other.to_plane or ()) @ guess, discs)
        shared |= inside(there, Box(0, 0, *other.size)) & in_polygon(there, other.polygon)
    if shared.sum() < LEAST_OVERLAP:
        return guess
    onto = align.nudge(mapped(guess, discs), known) @ guess
    return onto if align.fit(mapped(onto, discs[shared]), known)[0] >= 0.6 * shared.sum() else None
