"""The state of each log end: measured values in, a three-layer back-propagation network, a condition out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from edge_node.picture import Pixels
from edge_node.vision.cracks import Profiles
from edge_node.vision.faces import Faces, Values, cut
from edge_node.vision.model import SHIPPED, metadata, read_described, trial_run
from edge_node.vision.oxidation import Colours
from protocol.errors import SetupError
from protocol.vocabulary import Box, Condition, Crack, Surface

SMALLEST_PX = 28  # of a box's short side; below it, too many open cracks are missed
MOST_OBLONG = 2.0  # a box that meets the frame and is longer than this for its width holds under half an end
AT_ONCE = 72  # ends, whose planes stay in the processor's cache; at a power of two, rows evict each other
VALUES, PROFILE_VALUES = 181, 86  # of the inputs; those from grey-level profiles come first
CRACK, SURFACE, BROKEN = slice(0, 3), slice(3, 6), slice(6, 8)  # of the outputs, in the order of the states
OUTPUTS = BROKEN.stop
INPUT_STEP = 1 / 24  # of a value's spread


class JudgeDescription(BaseModel, frozen=True):
    format: Literal[1] = Field(default=1, description="Changes whenever the prepared values do.")
    subject: Literal["condition"] = "condition"
    version: int = Field(ge=1, lt=2**32)
    centres: tuple[FiniteFloat, ...] = Field(description="Of each value among the ends that the network learned from.")
    gains: tuple[FiniteFloat, ...] = Field(description="One over the spread of each value.")


class Measured:
    """All that is read from the pixels of some ends."""

    def __init__(self, cuts: Pixels) -> None:
        faces = Faces.of(cuts)
        self.profiles, self.colours = Profiles(faces), Colours(faces)
        self.values = np.concatenate(
            [self.profiles.crack_values(), self.profiles.break_values(), self.colours.values()]
        ).T


class Judge:
    """Not for sharing between threads."""

    def __init__(self, content: bytes) -> None:
        self.description = description = JudgeDescription.model_validate_json(metadata(content))
        self._centres = np.array(description.centres, np.float32)
        self._gains = np.array(description.gains, np.float32) / np.float32(INPUT_STEP)
        self._network = Interpreter(model_content=content, num_threads=1)
        self._input = self._network.get_input_details()[0]["index"]
        self._output = self._network.get_output_details()[0]["index"]
        self._network.resize_tensor_input(self._input, (AT_ONCE, VALUES))
        self._network.allocate_tensors()

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """The judge in `path`, or the shipped one."""
        path = path or SHIPPED / "judge.tflite"
        _, content = read_described(path, JudgeDescription)
        with trial_run(path):
            judge = cls(content)
            if judge.scores(np.zeros((1, VALUES), np.float32)).shape != (1, OUTPUTS):
                raise SetupError(f"{path}: this network does not judge log ends")
        return judge

    def judge(self, pixels: Pixels, boxes: Sequence[Box]) -> list[Condition | None]:
        """None for an end that is too small, mostly out of the frame, too dark or blown out."""
        conditions: list[Condition | None] = [None] * len(boxes)
        fit = [index for index, box in enumerate(boxes) if in_view(box, pixels.shape[1], pixels.shape[0])]
        for first in range(0, len(fit), AT_ONCE):
            batch = fit[first : first + AT_ONCE]
            for index, condition in zip(batch, self.read(cut(pixels, [boxes[i] for i in batch])), strict=True):
                conditions[index] = condition
        return conditions

    __call__ = judge

    def scores(self, values: Values) -> NDArray[np.int8]:
        """For AT_ONCE ends at most. Within each group of outputs, the highest wins."""
        codes = np.zeros((AT_ONCE, VALUES), np.int8)
        codes[: len(values)] = np.clip(np.rint((values - self._centres) * self._gains), -127, 127)
        self._network.set_tensor(self._input, codes)
        self._network.invoke()
        return np.asarray(self._network.get_tensor(self._output)[: len(values)])

    def read(self, cuts: Pixels) -> list[Condition | None]:
        """For AT_ONCE cuts at most. A break counts as an open crack."""
        measured = Measured(cuts)
        scores = self.scores(measured.values)
        crack_states, surface_states = tuple(Crack), tuple(Surface)
        broken = scores[:, BROKEN].argmax(1) > 0
        cracks = np.where(broken, crack_states.index(Crack.OPEN), scores[:, CRACK].argmax(1))
        surfaces = scores[:, SURFACE].argmax(1)
        sizes = np.zeros((2, len(cuts)))
        if cracked := np.flatnonzero(cracks).tolist():
            length, width = measured.profiles.worst_crack(cracked)
            sizes[:, cracked] = np.clip(length, 0.01, 1), np.clip(width, 0.001, 0.255)
        share, zones = measured.colours.oxidised(surfaces == surface_states.index(Surface.STAINED))
        columns = (
            [crack_states[index] for index in cracks.tolist()],
            [surface_states[index] for index in surfaces.tolist()],
            broken.tolist(),
            (np.rint(100 * sizes[0]) / 100).tolist(),
            (np.rint(1000 * sizes[1]) / 1000).tolist(),
            (np.ceil(100 * share).clip(1) / 100 * (surfaces > 0)).tolist(),
            (zones * (surfaces > 0)).tolist(),
            np.rint(measured.colours.tone()).astype(int).tolist(),
        )
        readable = measured.colours.readable.tolist()
        return [Condition(*row) if clear else None for clear, *row in zip(readable, *columns, strict=True)]


def in_view(box: Box, width: int, height: int) -> bool:
    """Whether enough of the end shows in a picture of this size. A finder may cut a box off at the frame, or not."""
    across, down = min(box.right, width) - max(box.left, 0), min(box.bottom, height) - max(box.top, 0)
    if min(across, down) < SMALLEST_PX or 3 * across * down < 2 * box.width * box.height:
        return False
    cut_at_side = (box.left <= 1 or box.right >= width - 1) and down > MOST_OBLONG * across
    cut_at_top_or_foot = (box.top <= 1 or box.bottom >= height - 1) and across > MOST_OBLONG * down
    return not (cut_at_side or cut_at_top_or_foot)
