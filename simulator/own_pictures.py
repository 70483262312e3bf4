"""Plays a user's folder as a yard: boards pass a line once each, and each picture of logs is a pile."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edge_node import picture
from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.folder import Folder
from edge_node.vision.known import Known
from edge_node.vision.layout import lay_out
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.survey import Survey
from protocol.errors import InputError
from protocol.vocabulary import Subject

LEAST_LOGS = 3
PILE_INTERVAL_S = 60
MOST_PILES = 12  # each takes a node


class OwnBoards:
    """Every picture in the folder but those of piles, which it lists in `piles`."""

    def __init__(self, folder: Path) -> None:
        self.piles: list[Path] = []
        self._folder = folder
        self._count_logs = Pipeline(Model.load(Subject.PILE))

    def frames(self, run: Run) -> Iterator[Frame | Failure]:
        set_aside: dict[bytes, str] = {}
        for item in Folder(self._folder).frames(
            replace(run, bookmark=lambda key: set_aside.get(key) or run.bookmark(key))
        ):
            if isinstance(item, Frame) and item.bookmark and self._is_pile(item.pixels):
                set_aside[item.bookmark.key] = item.bookmark.value
                self.piles.append(self._folder / item.name)
            else:
                yield item

    def _is_pile(self, pixels: picture.Pixels) -> bool:
        first = lay_out(Survey(pixels), Known())[0]
        if first.piece.between_edges and first.piece.straight and first.grain.lengthwise > 0:
            return False  # plainly a board, which spares the slower network
        return (self._count_logs(pixels).log_count or 0) >= LEAST_LOGS


class OwnPile:
    """One picture, as if a camera kept looking at it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def frames(self, run: Run) -> Iterator[Frame | Failure]:
        while not run.stop.is_set():
            try:
                yield Frame(picture.load(self._path), self._path.name)
            except InputError as error:
                yield Failure(str(self._path), str(error))
            run.stop.wait(PILE_INTERVAL_S)
