"""A crop from the pool: it is already as the network sees it, and a grader has judged only one place in it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from edge_node.picture import Pixels, resize
from edge_node.vision.defects import DefectFinder
from edge_node.vision.model import SIDE_STEP, Model
from edge_node.vision.window import Window
from model_training.calibration import load
from model_training.labelled import Labelled
from protocol.vocabulary import Box, Finding, Kind, Look, Subject

SAME_PLACE = 0.25  # intersection over union with the judged box
FAINT = 0.1  # of confidence


@dataclass(frozen=True, slots=True)
class Excerpt(Labelled):
    """Without a label, the judged place is clear wood. Nothing is known of the rest."""

    judged: Box
    others: tuple[Box, ...]  # where the node found something else
    board: int

    def window(self) -> Window:
        """Another tool may have cut it to any size."""
        sides = (SIDE_STEP * max(1, round(side / SIDE_STEP)) for side in (self.width, self.height))
        return Window(Box(0, 0, self.width, self.height), next(sides), next(sides), turned=False)

    def seen(self, pixels: Pixels) -> Pixels:
        window = self.window()
        return resize(pixels, window.width, window.height)

    def is_about(self, found: Finding) -> bool:
        one, other = self.judged, found.box
        shared = one.shared_area(other)
        return shared >= SAME_PLACE * (one.width * one.height + other.width * other.height - shared)


class ExcerptReader:
    """Not for sharing between threads."""

    def __init__(self, model: Model, threshold: float) -> None:
        self._model, self._find = model.description, DefectFinder(model, threshold)

    def everywhere(self, excerpt: Excerpt, pixels: Pixels) -> list[Finding]:
        """Most confident first."""
        window = excerpt.window()
        return window.placed(self._find(excerpt.seen(pixels)), window.source)

    def __call__(self, excerpt: Excerpt, pixels: Pixels) -> Look:
        """What the model finds at the judged place."""
        found, kinds = filter(excerpt.is_about, self.everywhere(excerpt, pixels)), frozenset(self._model.kinds)
        return Look(Subject.BOARD, excerpt.width, excerpt.height, None, tuple(found), None, kinds, self._model.version)


def kinds_found(model: Model, excerpts: Iterable[Excerpt]) -> Counter[Kind]:
    """What the model takes the judged places for, however faintly."""
    read = ExcerptReader(model, FAINT)
    return Counter(found.kind for each in excerpts for found in read(each, load(each.picture)).findings[:1])
