"""How often the model's findings give a 2 m board the grade that its labels give.

The validation frames are taken in name order, 13 to a board. The labels' board is laid out here, from the masks and
each frame's brightness, with none of the node's code.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from aggregator.grading.face import LaidOut, lay_out
from aggregator.grading.grade import Grade, grade_faces
from aggregator.grading.rule_set import SHIPPED, RuleSet
from benchmarks import MATERIAL
from edge_node import picture
from edge_node.line.joiner import Joiner
from edge_node.vision.known import Known
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from model_training.folders.read import read_folder
from model_training.labelled import Labelled
from protocol.vocabulary import Board, Box, Finding, Kind, Look, Scale, Subject

FRAMES, SCALE = 13, Scale(0.27, 0.69)
WOOD_SHARE = 0.3  # of the brightest column


def from_labels(frames: list[Labelled], pictures: list[picture.Pixels]) -> Look:
    """Each frame's board is brought to the same width. Labels of one kind that meet at a seam are one."""
    edges = []
    for pixels in pictures:
        profile = pixels.mean((0, 2))
        wood = np.flatnonzero(profile > WOOD_SHARE * profile.max())
        edges.append((wood[0], wood[-1] + 1))
    width, top, found = round(np.median([right - left for left, right in edges])), 0, []
    for frame, (left, right) in zip(frames, edges, strict=True):
        zoom, before = width / (right - left), list(found)
        for label in frame.labels:
            box = Box(
                round((label.box.left - left) * zoom),
                top + label.box.top,
                round(label.box.width * zoom),
                label.box.height,
            )
            for other in [other for other in before if other.kind is label.kind and other.box.bottom == top]:
                if other in found and other.box.meets(box._replace(top=box.top - 1)):
                    found.remove(other)
                    start, end = min(box.left, other.box.left), max(box.right, other.box.right)
                    first = min(box.top, other.box.top)
                    box = Box(start, first, end - start, box.bottom - first)
            found.append(Finding(label.kind, 1, box))
        top += frame.height
    return Look(Subject.BOARD, width, top, None, tuple(found), Board(Box(0, 0, width, top), True), frozenset(Kind))


def cut_up(frames: list[Labelled]) -> Iterator[tuple[list[Labelled], list[picture.Pixels]]]:
    for first in range(0, len(frames) - FRAMES + 1, FRAMES):
        own = frames[first : first + FRAMES]
        yield own, [picture.load(frame.picture) for frame in own]


def joined(pipeline: Pipeline, pictures: list[picture.Pixels]) -> list[Look]:
    joiner = Joiner(pipeline, "strips")
    passed = [board for pixels in pictures for board in joiner.feed(pixels)] + joiner.finish()
    return [board.look for board in passed]


def boards(folder: Path) -> Iterator[dict[str, list[Look]]]:
    pipeline = Pipeline(Model.load(Subject.BOARD), unknowns=False)
    for own, pictures in cut_up(read_folder(folder, Subject.BOARD)):
        stacked = np.vstack([picture.resize(pixels, *pictures[0].shape[1::-1]) for pixels in pictures])
        yield {
            "labels": [from_labels(own, pictures)],
            "joined from strips": joined(pipeline, pictures),
            "as one picture": list(pipeline.looks(stacked, Known(scale=SCALE))),
        }


def as_one(looks: list[Look]) -> LaidOut | None:
    """Where the gap between two real boards falls among the frames, the node gives both. They are put end to end."""
    pieces = [face for look in looks if (face := lay_out(look, SCALE))]
    if not pieces:
        return None
    whole = replace(max(pieces, key=lambda piece: piece.length_px), length_px=0, defects=[])
    for piece in pieces:
        zoom, shift = whole.width_px / piece.width_px, whole.length_px
        moved = [
            replace(
                each, left=each.left * zoom, right=each.right * zoom, start=each.start + shift, end=each.end + shift
            )
            for each in piece.defects
        ]
        whole = replace(whole, length_px=shift + piece.length_px, defects=whole.defects + moved)
    return whole


def graded(looks: list[Look], rules: RuleSet) -> Grade | None:
    face = as_one(looks)
    return face and grade_faces([face], rules, {})


def report(every: list[dict[str, list[Look]]]) -> None:
    for rules in map(RuleSet.named, SHIPPED):
        truth = [graded(board["labels"], rules).name for board in every]
        name, count = Counter(truth).most_common(1)[0]
        print(f"{rules.name}: {len(truth)} boards; the commonest grade, {name}, has {count / len(truth):.1%}")
        for way in list(every[0])[1:]:
            given = [graded(board[way], rules) for board in every]
            right = [bool(each) and each.name == true for each, true in zip(given, truth, strict=True)]
            review = [not each or bool(each.review) for each in given]
            slipped = sum(not (is_right or seen) for is_right, seen in zip(right, review, strict=True))
            print(
                f"  {way}: {np.mean(right):.1%} agree; {np.mean(review):.0%} for review; {slipped} wrong without review"
            )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    report(list(boards(MATERIAL / "data/boards/val")))
