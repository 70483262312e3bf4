"""Takes from each overlapping frame what has crossed its middle, where light and lens are at their best."""

from collections import deque
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from edge_node.line.band import Band, Travel
from edge_node.line.belt import Belt
from edge_node.line.motion import LEAST_FIT, MOST_SHIFT, Shift, Texture, shift_between, stands_still
from edge_node.picture import Pixels

MUCH_WOOD = 0.02  # of a frame: with less, a frame that does not fit the last is no sign of a fault
LOST_FRAMES = 3  # in a row, before it counts as one
MOST_BACKED = 2  # frame lengths: a belt that goes back further has changed its direction
SLANT_FRAMES = 15


class _Key(NamedTuple):
    """The last frame that the belt's position is known in."""

    number: int
    frame: Pixels
    texture: Texture


class Overlaps:
    def __init__(self, belt: Belt, travel: Travel | None = None, step: float = 0) -> None:
        self.travel = travel
        self.step = step  # rows a frame, when the belt last moved
        self._belt = belt
        self._key: _Key | None = None
        self._given: _Key | None = None  # to its far side, when the stream broke off
        self._owed = 0.0  # rows that have crossed the middle and were not taken; below 0 while the belt has backed
        self._slants = deque[float](maxlen=SLANT_FRAMES)
        self._misfits = 0

    @property
    def lost(self) -> bool:
        """The latest frames of wood do not overlap."""
        return self._misfits >= LOST_FRAMES

    @property
    def held(self) -> set[int]:
        """The earlier frame that may still give a band."""
        return {self._key.number} if self._key else set()

    def feed(self, number: int, frame: Pixels, missed: int) -> list[Band]:
        if self._key and self._key.frame.shape != frame.shape:
            bands, self.travel = self.finish(), None
            return bands + self.feed(number, frame, 0)
        old, new = self._key, _Key(number, frame, Texture(frame, self._belt, self.travel and self.travel.upright))
        if old is None and self._as_it_was_left(new):
            self._key, self._owed = new, -((self.travel or Travel(upright=True)).sides(frame)[0] + 1) // 2
            return []
        if old is None or old.texture.empty or new.texture.empty:
            return self._afresh(new, round(missed * self.step))
        travel, shift = self._measure(old.texture, new.texture, self.step * (missed + 1))
        if (shift and shift.creeping) or (not shift and self._still(old.texture, new.texture)):
            return []
        if not (travel and shift):
            return self._guessed(old, new, missed)
        bands = []
        if travel != self.travel:
            bands = [*(self.finish() if self.travel else ()), *self._leading_half(old, travel)]
            self.travel = travel
        along, aside = (-shift.along if travel.backwards else shift.along), shift.aside
        if along > 0:
            self.step = along / (number - old.number + missed)
        self._slants.append(aside / along)
        self._key, self._misfits = new, 0
        return bands + self._between(old, new, travel, along)

    def finish(self) -> list[Band]:
        """What had not reached the middle of the last frame."""
        key, travel, backed = self._key, self.travel, round(-self._owed)
        self._key, self._owed = None, 0
        self._given = key or self._given
        if key is None or key.texture.empty:
            return []
        if travel is None:
            self._misfits = self._misfits and LOST_FRAMES
            wanted = key.texture.wood_share > MUCH_WOOD and not (self.lost or backed)
            return [Band(key.number, still=key.frame)] if wanted else []
        length = travel.sides(key.frame)[0]
        return [Band(key.number, travel, self._rows(key, travel, length // 2 + max(0, backed), length))]

    def _as_it_was_left(self, new: _Key) -> bool:
        """The belt has stood while the camera was away, so all that is in view has been given."""
        given = self._given
        if given is None or given.frame.shape != new.frame.shape or given.texture.empty or new.texture.empty:
            return False
        return self._still(given.texture, new.texture)

    def _afresh(self, new: _Key, missed_rows: int) -> list[Band]:
        """There is no wood to go by in one of two frames, so nothing can be taken twice."""
        was_empty = self._key is None or self._key.texture.empty
        bands, self._key = self.finish(), new
        if self.travel is None or (was_empty and new.texture.empty):
            return [*bands, Band(new.number)] if new.texture.empty else bands
        unseen = max(0, missed_rows - self.travel.sides(new.frame)[0])
        return bands + self._leading_half(new, self.travel, unseen)

    def _measure(self, old: Texture, new: Texture, expected: float) -> tuple[Travel | None, Shift | None]:
        known = self.travel
        expected *= -1 if known and known.backwards else 1
        if known and self._key and (shift := shift_between(old, new, known.upright, expected)):
            turned = self._owed < -MOST_BACKED * known.sides(self._key.frame)[0]
            return (Travel(known.upright, shift.along < 0) if turned else known), shift
        if known and not self.lost:
            return known, None
        # The grain of a board that lies askew seems to move sideways, but only the true shift fits both ways.
        shifts = [(upright, shift_between(old, new, upright)) for upright in (True, False)]
        fitting = [(shift.cross_fit + shift.fit, upright, shift) for upright, shift in shifts if shift]
        fitting = [each for each in fitting if each[2].cross_fit >= LEAST_FIT]
        if not fitting:
            return known, None
        _, upright, shift = max(fitting)
        return Travel(upright, shift.along < 0), shift

    def _still(self, old: Texture, new: Texture) -> bool:
        return all(
            stands_still(old, new, upright) for upright in ([self.travel.upright] if self.travel else [True, False])
        )

    def _guessed(self, old: _Key, new: _Key, missed: int) -> list[Band]:
        """The belt is taken to go on as it did."""
        self._misfits += min(old.texture.wood_share, new.texture.wood_share) > MUCH_WOOD
        travel, along = self.travel, self.step * (missed + 1)
        if travel and along > MOST_SHIFT * travel.sides(new.frame)[0]:
            unseen, bands = max(1, round(along) - travel.sides(new.frame)[0]), self.finish()
            self._key = new
            return bands + self._leading_half(new, travel, unseen)
        self._key = new
        return [band._replace(doubtful=True) for band in self._between(old, new, travel, along)] if travel else []

    def _leading_half(self, key: _Key, travel: Travel, missed: int = 0) -> list[Band]:
        return [Band(key.number, travel, self._rows(key, travel, 0, travel.sides(key.frame)[0] // 2), missed)]

    def _between(self, old: _Key, new: _Key, travel: Travel, along: float) -> list[Band]:
        """Half from before the middle of the old frame, and half from beyond that of the new one."""
        self._owed += along
        count, middle = round(self._owed), travel.sides(new.frame)[0] // 2
        if count <= 0:
            return []
        self._owed -= count
        of_new = min(count, max(round(along / 2), 1), middle)
        start = middle + max(0, round(along) - count - 1)  # further on, if the belt had backed
        of_old = self._rows(old, travel, start, start + count - of_new)
        return [Band(new.number, travel, np.concatenate([of_old, self._rows(new, travel, middle - of_new, middle)]))]

    def _rows(self, key: _Key, travel: Travel, start: int, stop: int) -> Pixels:
        """Each row moved to where it lies when it crosses the middle, if the belt runs at a slant."""
        rows, middle = travel.rows(key.frame, start, stop), travel.sides(key.frame)[0] // 2
        slant = median(self._slants) if self._slants else 0
        if not len(rows) or abs(slant) * max(middle - start, stop - middle) < 2:
            return rows
        shear = np.array([[1, slant, slant * (start - middle)], [0, 1, 0]])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(rows, shear, rows.shape[1::-1], None, flags, cv2.BORDER_REPLICATE), np.uint8)
