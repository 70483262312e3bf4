"""Log ends as discs: which are the same, and which lie against each other. Nodes and the aggregator both ask."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from protocol.vocabulary import Box

Discs = NDArray[np.float64]  # a row each: x and y of the centre, and the diameter
Indices = NDArray[np.intp]

SAME_PLACE = 0.3  # of the diameter
SAME_SIZE = 1.3
TOUCHING = 1.3  # times the sum of two radii: logs are not round, and gaps hold bark
NEIGHBOURS = 9
EXACT_KD_TREE: dict[str, bool | int | float | str] = {"algorithm": 4}


def discs_of(boxes: Iterable[Box], sway: tuple[int, int] = (0, 0)) -> Discs:
    """Where they would be without the sway."""
    table = np.array(list(boxes), float).reshape(-1, 4)
    return np.column_stack([table[:, :2] + table[:, 2:] / 2 - sway, table[:, 2:].mean(1)])


def nearest(discs: Discs, others: Discs, count: int = 1) -> tuple[Indices, NDArray[np.float64]]:
    """For each disc, up to `count` others and the distances to their centres, nearest first."""
    count = min(count, len(others))
    if not (count and len(discs)):
        return np.zeros((len(discs), count), np.intp), np.zeros((len(discs), count))
    centres = others[:, :2].astype(np.float32)
    tree = cv2.flann.Index(centres, EXACT_KD_TREE)
    found, squares = tree.knnSearch(discs[:, :2].astype(np.float32), count, params={"checks": -1})
    return found.astype(np.intp), np.sqrt(squares, dtype=np.float64)


def pair(discs: Discs, others: Discs, reach: float = SAME_PLACE, ratio: float = SAME_SIZE) -> tuple[Indices, Indices]:
    """Those that lie within `reach` diameters and differ in size by less than `ratio`. None is paired twice."""
    found, distances = nearest(discs, others)
    own, theirs, distances = np.arange(found.size), found.ravel(), distances.ravel()
    larger, smaller = np.maximum(discs[own, 2], others[theirs, 2]), np.minimum(discs[own, 2], others[theirs, 2])
    alike = own[(distances <= reach * larger) & (larger <= ratio * smaller)]
    alike = alike[np.argsort(distances[alike], kind="stable")]
    theirs, first = np.unique(theirs[alike], return_index=True)
    return alike[first], theirs


def covered(discs: Discs, others: Discs, reach: float = 0.5) -> NDArray[np.bool_]:
    """Whether each centre lies within `reach` diameters of another's: by default, on that other end."""
    found, distances = nearest(discs, others, 3)
    return np.asarray((distances < reach * others[found, 2]).any(1))


def inside(discs: Discs, box: Box) -> NDArray[np.bool_]:
    """Whether each centre is."""
    return np.asarray(((discs[:, :2] >= box[:2]) & (discs[:, :2] <= (box.right, box.bottom))).all(1))


def touching(discs: Discs) -> tuple[Indices, Indices]:
    """Every two neighbours, both ways round."""
    found, distances = nearest(discs, discs, NEIGHBOURS)
    own, column = np.nonzero((distances > 0) & (distances < TOUCHING * (discs[:, 2:] + discs[found, 2]) / 2))
    return own, found[own, column]


def groups(count: int, links: tuple[Indices, Indices]) -> Indices:
    """For each of `count` discs, the lowest index that a chain of links leads to."""
    group = np.arange(count)
    while (group[links[0]] != group[links[1]]).any():
        lowest = np.minimum(group[links[0]], group[links[1]])
        for ends in links:
            np.minimum.at(group, group[ends], lowest)
        while (group[group] != group).any():
            group = group[group]
    return group
