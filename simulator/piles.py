"""Stacks logs, and renders the pile from the front."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from protocol.vocabulary import Finding, Kind, Look, Subject
from simulator.landscape import GROUND, HEIGHT, WIDTH, Site
from simulator.logs import Bay, Log
from simulator.photograph import Circumstances, photograph
from simulator.scene import Scene

__all__ = ["GROUND", "MAX_LOGS", "Log", "render_pile", "stack"]

MAX_LOGS = 250
BAY = Bay(14, WIDTH - 14, GROUND)
ENDS_AREA_PX = 44_000  # the sum of squared radii: the camera stands back far enough for the whole pile
LARGEST_MEAN_RADIUS = 24


def stack(rng: np.random.Generator, count: int) -> list[Log]:
    """Each log lies on the ground or in a hollow between earlier ones, so every prefix is a stable pile."""
    if not 0 <= count <= MAX_LOGS:
        raise ValueError(f"a pile has 0 to {MAX_LOGS} logs, not {count}")
    mean_radius = min(LARGEST_MEAN_RADIUS, sqrt(ENDS_AREA_PX / max(count, 1)))
    logs: list[Log] = []
    for radius in (mean_radius * rng.lognormal(-0.03, 0.19, count).clip(0.68, 1.45)).tolist():
        if (place := BAY.resting_place(logs, radius)) is None:
            return stack(rng, count)
        logs.append(Log(*place, radius, int(rng.integers(2**32))))
    return logs


def render_pile(
    logs: Sequence[Log], rng: np.random.Generator, site: int = 0, circumstances: Circumstances | None = None
) -> Scene:
    """`site` fixes the surroundings; `rng` only varies the light and the sensor's noise.

    The truth has every end whose centre is in the picture, hidden or not.
    """
    circumstances = circumstances or Circumstances()
    boxes = ((log, circumstances.pose.box_of(log)) for log in logs)
    ends = tuple(Finding(Kind.LOG_END, 1.0, box, condition=log.wear.condition) for log, box in boxes if box)
    truth = Look(Subject.PILE, WIDTH, HEIGHT, findings=ends, looked_for=frozenset({Kind.LOG_END}))
    return Scene(photograph(Site(site), logs, circumstances, rng), truth)
