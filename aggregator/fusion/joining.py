"""Cameras may see the same logs, so one is only counted once it is known where its logs lie among the others'."""

import numpy as np

from aggregator.fusion import align
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import CONFIRMING_LOOKS, DAY_MS, Camera, Cause, Log, PileState, discs_in
from aggregator.stock.plane import Mapping, in_polygon, inverse, mapped
from protocol.discs import Discs, Indices, inside, pair
from protocol.vocabulary import Box

LEAST_OVERLAP = 4  # ends
BORNE_OUT = 0.6  # of those that both cameras should see
RETRY_LOOKS = 20  # between searches for where a camera that is left out belongs
CLEARLY_MORE = 1.1


def join(ledger: Ledger, node: int, discs: Discs) -> bool:
    """False if the camera stays left out."""
    pile, camera, at_ms = ledger.pile, ledger.pile.cameras[node], ledger.at_ms
    if others := pile.counting:
        anchor = next((other for other in others.values() if other.to_face), None)
        guess = None
        if camera.to_face and anchor and anchor.to_face:
            guess = np.array(anchor.to_plane) @ inverse(anchor.to_face) @ np.array(camera.to_face)
        if _place(pile, node, discs, guess, search=camera.odd_looks % RETRY_LOOKS <= CONFIRMING_LOOKS):
            return True
        # Failing that, the one that sees most of the pile counts it, or the only one that still looks.
        more = len(discs) > CLEARLY_MORE * len(pile.logs) and camera.odd_looks % RETRY_LOOKS in (0, CONFIRMING_LOOKS)
        camera.odd_looks += 1
        if camera.alone_ms <= max(other.counted_ms for other in others.values()):
            camera.alone_ms = at_ms
        if not (more or at_ms - camera.alone_ms > DAY_MS):
            return False
        leave_out(ledger, list(others), Cause.RECOUNT)
    camera.to_plane, camera.unchecked = np.eye(3).tolist(), False
    return True


def check(ledger: Ledger, node: int, discs: Discs) -> None:
    """For a camera that was placed by the tape alone, as on an empty bay, once there are ends that two cameras see."""
    pile, camera = ledger.pile, ledger.pile.cameras[node]
    if not any(each.newcomers or ledger.at_ms - each.entered_ms < DAY_MS for each in pile.counting.values()):
        return
    if _place(pile, node, discs, np.array(camera.to_plane), search=True) and not camera.unchecked:
        _link_again(ledger, node)


def _link_again(ledger: Ledger, node: int) -> None:
    """While the camera was misplaced, its ends may have been tied to the wrong logs or entered a second time."""
    pile = ledger.pile
    own, others = pile.seen_by(node), [log for log in pile.logs if set(log.sights) != {node}]
    sights = [log.sights[node] for log in own]
    for log in others:
        log.sights.pop(node, None)
    mine, theirs = same_logs(pile, mapped(np.array(pile.cameras[node].to_plane), discs_in(sights)), others)
    ledger.leave([own[index] for index in mine if node in own[index].sights], Cause.CORRECTION)
    pile.departures.clear()
    for index, other in zip(mine, theirs, strict=True):
        others[other].sights[node] = sights[index]


def leave_out(ledger: Ledger, nodes: list[int], cause: Cause) -> None:
    """With the logs that only these cameras knew."""
    pile = ledger.pile
    ledger.leave([log for log in pile.logs if set(log.sights) <= set(nodes)], cause)
    for node in nodes:
        pile.departures.clear()
        pile.cameras[node].to_plane, pile.cameras[node].newcomers, pile.cameras[node].odd_looks = None, [], 0
        pile.cameras[node].from_earlier = []
        for log in pile.logs + [each.log for each in pile.struck]:
            log.sights.pop(node, None)
    pile.struck = [each for each in pile.struck if each.log.sights]


def same_logs(pile: PileState, on_the_plane: Discs, logs: list[Log]) -> tuple[Indices, Indices]:
    """Generously, since the edge of one picture may cut an end that is whole in the other."""
    return pair(on_the_plane, on_plane(pile, logs), reach=0.5, ratio=2.5)


def on_plane(pile: PileState, logs: list[Log], without: int | None = None) -> Discs:
    """Where they lie on the plane that the counting cameras share."""
    discs = np.zeros((len(logs), 3))
    for node, camera in pile.counting.items():
        rows = np.array([index for index, log in enumerate(logs) if node in log.sights and node != without], int)
        seen = mapped(np.array(camera.to_plane), discs_in([logs[index].sights[node] for index in rows]))
        larger = seen[:, 2] > discs[rows, 2]
        discs[rows[larger]] = seen[larger]
    return discs


def _place(pile: PileState, node: int, discs: Discs, guess: Mapping | None, search: bool) -> bool:
    """Where `guess` puts it, if the ends that others see too bear that out; or else by their pattern alone."""
    camera, others = pile.cameras[node], [other for each, other in pile.counting.items() if each != node]
    logs = on_plane(pile, [log for log in pile.logs if set(log.sights) != {node}], without=node)
    known = np.vstack([logs, *(mapped(np.array(other.to_plane), discs_in(other.newcomers)) for other in others)])
    if guess is not None:
        shared = discs[_seen_by(others, mapped(guess, discs))]
        onto = align.nudge(mapped(guess, shared), known) @ guess
        paired, _ = align.fit(mapped(onto, shared), known)
        if len(shared) < LEAST_OVERLAP or paired >= BORNE_OUT * len(shared):
            camera.to_plane, camera.unchecked = onto.tolist(), paired < align.LEAST_PAIRS
            return True
    if search and (found := align.register(discs, known)) is not None:
        camera.to_plane, camera.unchecked = found.tolist(), False
        return True
    return False


def _seen_by(cameras: list[Camera], on_the_plane: Discs) -> Indices:
    seen = np.zeros(len(on_the_plane), bool)
    for camera in cameras:
        there = mapped(inverse(camera.to_plane or ()), on_the_plane)
        seen |= inside(there, Box(0, 0, *camera.size)) & in_polygon(there, camera.polygon)
    return np.flatnonzero(seen)
