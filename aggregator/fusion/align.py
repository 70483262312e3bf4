"""Lays the ends of one picture over those already known, by the pattern that they make."""

from cmath import rect
from itertools import product
from math import radians

import cv2
import numpy as np

from aggregator.stock.plane import Mapping, mapped
from protocol.discs import SAME_SIZE, Discs, covered, nearest, pair

LEAST_PAIRS = 8
LEAST_FIT = 0.7  # of the ends that lie on a known one; by chance about a quarter fit
PATCH = 16  # ends
TURNS_DEGREES = (0, -7, 7, -14, 14)
TRIED_SHIFTS = 2
MANY_ENDS = 1500  # with more, trying every turn would hold up the yard for seconds


def fit(ends: Discs, known: Discs) -> tuple[int, int]:
    """How many ends are known ones, and how many lie where a known one does."""
    return len(pair(ends, known)[0]), int(covered(ends, known, 0.6).sum())


def nudge(ends: Discs, known: Discs) -> Mapping:
    """Takes out what is left of a sway: a shift, and a slight turn if enough ends show it."""
    own, theirs = pair(ends, known)
    if len(own) < 3:
        return np.eye(3)
    here, there = (discs[:, 0] + 1j * discs[:, 1] for discs in (ends[own], known[theirs]))
    turn = 1 + 0j
    if len(own) >= max(2 * LEAST_PAIRS, len(known) / 2):
        turn = np.vdot(here - here.mean(), there - there.mean()) / np.vdot(here - here.mean(), here - here.mean())
    return _similarity(turn, complex(np.mean(there - turn * here)))


def register(ends: Discs, known: Discs) -> Mapping | None:
    """From anywhere: shifted, zoomed, turned a little or seen from another side. None unless the match is plain."""
    if min(len(ends), len(known)) < LEAST_PAIRS:
        return None
    zoom = float(np.median(known[:, 2]) / np.median(ends[:, 2]))
    along = ends[np.argsort(ends[:, 0], kind="stable")]
    middles = along[(np.array([0.5, 0.15, 0.85]) * len(ends)).astype(int)]
    best, most = None, LEAST_PAIRS - 1
    for degrees, patch in product(TURNS_DEGREES if len(known) <= MANY_ENDS else [0], nearest(middles, ends, PATCH)[0]):
        for guess in _guesses(ends[patch], known, rect(zoom, radians(degrees))):
            mapping = refined(guess, ends, known)
            paired, overlapping = fit(mapped(mapping, ends), known)
            if paired > most and paired >= LEAST_FIT * overlapping + 2:
                best, most = mapping, paired
        if most > 0.9 * min(len(ends), len(known)):
            break
    return best


def refined(guess: Mapping, ends: Discs, known: Discs) -> Mapping:
    """Grows a mapping that is right in one place, with more freedom as more ends bear it out."""
    mapping, before = guess, 0
    for _ in range(12):
        own, theirs = pair(mapped(mapping, ends), known)
        if len(own) <= max(before, 3):
            break
        before, here, there = len(own), ends[own, :2].astype(np.float32), known[theirs, :2].astype(np.float32)
        slack = 0.15 * float(np.median(known[theirs, 2]))
        if before >= 4 * LEAST_PAIRS:
            better = cv2.findHomography(here, there, cv2.RANSAC, slack)[0]
        else:
            affine = cv2.estimateAffinePartial2D(
                *(mapped(mapping, here.astype(float)), there), None, cv2.RANSAC, slack
            )[0]
            better = affine if affine is None else np.vstack([affine, (0, 0, 1)]) @ mapping
        if better is None or not (sizes := mapped(np.asarray(better, float), ends)[:, 2]).all():
            break
        if sizes.max() > 5 * known[:, 2].max():
            break
        mapping = np.asarray(better, float)
    return mapping


def _guesses(patch: Discs, known: Discs, turn: complex) -> list[Mapping]:
    """Each end votes for every shift that would lay it on a known end of its size."""
    sizes = abs(turn) * patch[:, 2]
    own, theirs = np.nonzero((known[:, 2] < sizes[:, None] * SAME_SIZE) & (known[:, 2] > sizes[:, None] / SAME_SIZE))
    shifts = known[theirs, 0] + 1j * known[theirs, 1] - turn * (patch[own, 0] + 1j * patch[own, 1])
    votes = np.column_stack([shifts.real, shifts.imag, sizes[own]])
    if len(votes) < PATCH / 2:
        return []
    spread = nearest(votes, votes, PATCH // 2)[1][:, -1]
    guesses: list[Mapping] = []
    while len(guesses) < TRIED_SHIFTS and spread.min() < 0.35 * np.median(sizes):
        guesses.append(_similarity(turn, tightest := shifts[spread.argmin()]))
        spread[abs(shifts - tightest) < np.median(sizes) / 2] = np.inf
    return guesses


def _similarity(turn: complex, shift: complex) -> Mapping:
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])
