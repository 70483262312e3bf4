"""One step of the fold: ties a look to its camera's view, and that view to the other cameras'."""

from itertools import compress

import numpy as np

from aggregator.fusion import align
from aggregator.fusion.joining import check, join, leave_out
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import CONFIRMING_LOOKS, Camera, Cause, discs_in, ends_in
from aggregator.fusion.striking import without_struck
from aggregator.fusion.tracking import track
from aggregator.stock.plane import Mapping, as_discs, ends_of, in_polygon, inverse, mapped, shift
from aggregator.store.setups import Setup, Setups
from protocol.discs import Discs
from protocol.vocabulary import Look

EARLIER_VIEWS = 4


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
        known = discs_in([log.sights[node] for log in pile.seen_by(node)])
        onto = align.register(as_discs(ends), known) if moved else _steadied(as_discs(ends), known)
        if onto is None:
            camera.odd_looks += 1
            # Another picture with as many logs is believed at once; one that would cut the stock must last.
            if camera.odd_looks < CONFIRMING_LOOKS and not (moved and len(ends) >= len(known) / 2):
                return
            leave_out(ledger, [node], Cause.RECOUNT)
            pile.emptied_ms = pile.emptied_ms if moved or pile.logs else at_ms  # other logs in the same place
        elif moved:
            _carry_over(ledger, node, onto)
        else:
            ends[:, :2] = mapped(onto, ends)[:, :2]
    polygon = camera.polygon
    _set_up(camera, node, look, setups, moved)
    if reframed := moved or camera.polygon != polygon:
        _keep_to_polygon(ledger, node)
    own = as_discs(ends)[in_polygon(ends, camera.polygon)]
    camera.sway, camera.ends_seen = look.framing.sway, len(own)
    if camera.to_plane and camera.unchecked:
        check(ledger, node, own)
    at_once = None
    if reframed or not camera.to_plane:
        at_once = Cause.RECOUNT if camera.counted_ms else Cause.FIRST_COUNT
    if camera.to_plane or join(ledger, node, own):
        camera.joined_ms = at_ms if at_once else camera.joined_ms
        track(ledger, node, *without_struck(ledger, node, look, ends), at_once)
        camera.counted_ms, camera.time_uncertain, camera.odd_looks = at_ms, time_uncertain, 0


def _steadied(discs: Discs, known: Discs) -> Mapping | None:
    """None if these are other logs in the same place."""
    onto = align.nudge(discs, known)
    paired, overlapping = align.fit(mapped(onto, discs), known)
    return onto if overlapping < align.LEAST_PAIRS or paired >= overlapping / 2 else align.register(discs, known)


def _carry_over(ledger: Ledger, node: int, new_to_old: Mapping) -> None:
    camera, old_to_new = ledger.pile.cameras[node], inverse(new_to_old)
    logs = ledger.pile.logs + [each.log for each in ledger.pile.struck]
    sights = [log.sights[node] for log in logs if node in log.sights]
    earlier = [*camera.from_earlier, (camera.view_id, np.eye(3).tolist())][-EARLIER_VIEWS:]
    camera.from_earlier = [(view_id, (old_to_new @ onto).tolist()) for view_id, onto in earlier]
    for sight, end in zip(sights, mapped(old_to_new, ends_in(sights)).tolist(), strict=True):
        sight.end = end[0], end[1], max(1, end[2]), max(1, end[3])
    if camera.polygon:
        camera.polygon = [(x, y) for x, y in mapped(old_to_new, np.array(camera.polygon)).tolist()]
    camera.to_plane, camera.newcomers = (np.array(camera.to_plane) @ new_to_old).tolist(), []
    ledger.pile.departures.clear()


def _set_up(camera: Camera, node: int, look: Look, setups: Setups, moved: bool) -> None:
    """At every look, since retention may have cut off the view's first, from which a new setup is replayed."""
    camera.first_view &= not moved or camera.view_id is None
    enrolled = setups.get((node, None), {}) if camera.first_view else {}
    camera.view_id, camera.size = look.framing.view_id, (look.width, look.height)
    setup = enrolled | setups.get((node, camera.view_id), {})
    camera.to_face = setup.get(Setup.CALIBRATION)
    camera.was_calibrated = bool(camera.to_face) if Setup.CALIBRATION in setup else camera.was_calibrated
    if Setup.POLYGON in setup:  # or else that of the view before goes on
        camera.polygon = [(x, y) for x, y in setup[Setup.POLYGON] or ()]


def _keep_to_polygon(ledger: Ledger, node: int) -> None:
    """Logs that were entered from an earlier view may lie outside this one's."""
    logs = ledger.pile.seen_by(node)
    within = in_polygon(discs_in([log.sights[node] for log in logs]), ledger.pile.cameras[node].polygon)
    outside = list(compress(logs, ~within))
    ledger.leave([log for log in outside if len(log.sights) == 1], Cause.CORRECTION)
    for log in outside:
        del log.sights[node]
