"""The folder in which an unfinished run keeps its checkpoints and its prepared pictures."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from model_training.labelled import Labelled
from model_training.learning.plan import Plan
from protocol.errors import SetupError


class Workshop:
    def __init__(self, folder: Path, plan: Plan, pictures: Sequence[Labelled]) -> None:
        """Refuses the checkpoints of a run with another plan or other pictures."""
        self.folder = folder
        self.examples, self.close_ups = folder / "examples.bin", folder / "close_ups.bin"
        self._mark = folder / "run.txt"
        mark = _fingerprint(plan, pictures)
        if not self.has_checkpoint:
            folder.mkdir(exist_ok=True)
            self._mark.write_text(mark)
        elif not self._mark.exists() or self._mark.read_text() != mark:
            raise SetupError(
                f"{folder}: holds an unfinished run with other pictures, labels or options. "
                "Repeat that command to finish it, or delete this folder to start again"
            )

    def checkpoint(self, network: str) -> Path:
        return self.folder / f"{network}.checkpoint"

    @property
    def has_checkpoint(self) -> bool:
        return any(self.folder.glob("*.checkpoint"))

    def clear(self) -> None:
        """Removes only what a run puts there."""
        for path in (*self.folder.glob("*.checkpoint*"), self.examples, self.close_ups, self._mark):
            path.unlink(missing_ok=True)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()


def _fingerprint(plan: Plan, pictures: Sequence[Labelled]) -> str:
    digest = hashlib.sha256(repr(replace(plan, start=None, version=None)).encode())
    digest.update(plan.start.read_bytes() if plan.start else b"")
    for picture in pictures:
        digest.update(repr((picture.picture.name, picture.picture.stat().st_size)).encode())
        for label in picture.labels:
            digest.update(repr((label.kind, *map(int, label.box))).encode())
            digest.update(b"" if label.shape is None else label.shape.tobytes())
    return digest.hexdigest()
