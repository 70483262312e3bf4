"""Keeps a camera's view of its pile, and says how each new picture stands to it."""

import io
import secrets
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.previews import fitted
from edge_node.watch.obstruction import hidden_areas
from edge_node.watch.steadiness import Found, Motion, detail_of, find_motion, is_veiled, renew, steady, tiles_of
from protocol.discs import Discs, covered, discs_of, inside, pair
from protocol.pile_codec import MAX_HIDDEN_AREAS
from protocol.vocabulary import Box, Framing, Look, Unusable

SMALL_PIXELS = 75_000
KEPT_VIEWS = 2  # a camera that is put back has its calibration again
FORGETTING_LOOKS = 3  # snow does not look white at dusk
LEAST_ENDS = 3
ENDS_IN_PLACE = 0.6


@dataclass
class View:
    """All as if the camera had never swayed."""

    identity: NDArray[np.int64]  # the view's id, and the width and height of its pictures
    key: Pixels  # the detail by which it is recognised
    credit: NDArray[np.int64]  # of each of its tiles
    scene: Pixels  # its latest small picture, but for what is hidden
    ends: Discs  # in sight or hidden, in pixels of the small picture
    looks: NDArray[np.int64]  # for each: how long it has been out of sight, and how long without anything to hide it
    motion: Motion


class Watch:
    def __init__(self, memory: bytes | None, patience_looks: int) -> None:
        """What hides log ends for longer than `patience_looks` has become part of the scene."""
        self._patience_looks = patience_looks
        arrays = list(np.load(io.BytesIO(memory)).values()) if memory else []
        size = len(fields(View))
        self._views = [View(*arrays[first : first + size]) for first in range(0, len(arrays), size)]  # latest first

    def memory(self) -> bytes:
        np.savez_compressed(content := io.BytesIO(), *(array for view in self._views for array in vars(view).values()))
        return content.getvalue()

    def frame(self, pixels: Pixels, look: Look) -> Look:
        """A usable look, with its framing."""
        small = fitted(pixels, SMALL_PIXELS).copy()
        detail, shrink = detail_of(small), small.shape[1] / look.width
        ends = discs_of(finding.box for finding in look.findings) * shrink
        refusal = None
        for view in self._views:
            if view.identity[1:].tolist() == [look.width, look.height]:
                latest = view is self._views[0]
                found = find_motion(view.key, detail) or (_by_its_ends(view, detail, ends) if latest else None)
                if isinstance(found, Found) and found.is_sway:
                    renew(view.key, view.credit, steady(detail, found.motion))
                    self._views.sort(key=lambda each: each is not view)
                    return replace(look, framing=self._framing(view, found.motion, small, ends, look))
                refusal = found if isinstance(found, Unusable) else refusal
        if refusal:
            return look.refused(refusal)
        identity = np.array([1 + secrets.randbelow(2**31), look.width, look.height])
        new = View(
            identity,
            detail,
            np.zeros(len(tiles_of(detail)), np.int64),
            small,
            ends,
            np.zeros((len(ends), 2), np.int64),
            np.eye(2, 3),
        )
        self._views = [new, *self._views][:KEPT_VIEWS]
        return replace(look, framing=Framing(int(identity[0])))

    def _framing(self, view: View, motion: Motion, small: Pixels, ends: Discs, look: Look) -> Framing:
        shrink = small.shape[1] / look.width
        areas = self._follow(view, steady(small, motion), _steadied(ends, motion))
        view.motion, middle = motion, np.array(small.shape[1::-1]) / 2
        shift = motion @ (*middle, 1) - middle
        corners = (np.array([area.left, area.top, area.right, area.bottom]) + np.tile(shift, 2) for area in areas)
        bounds = (np.clip(each / shrink, 0, [look.width, look.height] * 2).astype(int).tolist() for each in corners)
        hidden = tuple(Box(left, top, right - left, bottom - top) for left, top, right, bottom in bounds)
        across, down = (shift / shrink).round().astype(int).tolist()
        return Framing(int(view.identity[0]), (across, down), hidden)

    def _follow(self, view: View, scene: Pixels, ends: Discs) -> list[Box]:
        vanished = ~covered(view.ends, ends) & (view.looks[:, 0] < self._patience_looks)
        areas = hidden_areas(view.scene, scene, view.ends[vanished], ends)[:MAX_HIDDEN_AREAS]
        hidden = np.zeros(len(view.ends), bool)
        for area in areas:
            hidden |= vanished & inside(view.ends, area)
            # The ground in front is remembered too, as it was before the machine came.
            rows, columns = area.widened(area.width // 2, 0, *scene.shape[1::-1]).slices
            scene[rows.start :, columns] = view.scene[rows.start :, columns]
        looks = view.looks + 1
        looks[hidden, 1] = 0
        kept = vanished & (looks[:, 1] < FORGETTING_LOOKS)
        view.scene, view.ends = scene, np.vstack([ends, view.ends[kept]])
        view.looks = np.vstack([np.zeros((len(ends), 2), np.int64), looks[kept]])
        return areas


def _by_its_ends(view: View, detail: Pixels, ends: Discs) -> Found | Unusable | None:
    """Where a machine, snow or fog leaves little else to go by."""
    if len(ends) < LEAST_ENDS <= len(view.ends):
        return Unusable.COVERED
    if len(pair(_steadied(ends, view.motion), view.ends)[0]) >= ENDS_IN_PLACE * len(ends):
        return Found(view.motion, is_sway=True)
    return Unusable.FOGGY if is_veiled(view.key, detail) else None


def _steadied(ends: Discs, motion: Motion) -> Discs:
    return np.column_stack([(ends[:, :2] - motion[:, 2]) @ np.linalg.inv(motion[:, :2]).T, ends[:, 2]])
