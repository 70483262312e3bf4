"""A model in floating point: its networks and its description, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from edge_node.vision.model import Description
from model_training.network import Detector
from model_training.review_network import ReviewNetwork
from model_training.shipped import DESCRIPTIONS, WEIGHTS
from protocol.errors import SetupError
from protocol.vocabulary import Kind, Subject

REVIEWER = "reviewer."  # before the names of its parameters
BY_KIND = ("score.", "mask.")  # layers with a channel for each kind
# A detector takes these for those without being taught, so it can stay as it is and leave the choice to the reviewer.
LOOK_ALIKES = {Kind.WORMHOLE: Kind.DEAD_KNOT}


@dataclass(frozen=True)
class FloatModel:
    description: Description
    detector: Detector
    reviewer: ReviewNetwork | None = None

    @classmethod
    def random(cls, description: Description) -> Self:
        """As slim as the shipped one."""
        detector = Detector(len(description.kinds), description.subject is Subject.BOARD)
        return cls(description, detector.fitting(load_file(WEIGHTS[description.subject])))

    @classmethod
    def load(cls, path: Path, subject: Subject) -> Self:
        """A file without a description is taken to have the shipped model's first kinds."""
        try:
            with safe_open(path, "pt") as file:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                written = (file.metadata() or {}).get("description")
            description = Description.model_validate_json(written) if written else DESCRIPTIONS[subject]
        except (OSError, SafetensorError, ValidationError) as error:
            raise SetupError(f"{path}: cannot be read as float weights (a .safetensors file): {error}") from error
        if description.subject is not subject:
            raise SetupError(f"{path}: these weights are for a {description.subject}, not a {subject}")
        second = {name.removeprefix(REVIEWER): tensors.pop(name) for name in [*tensors] if name.startswith(REVIEWER)}
        try:
            kinds = description.kinds[: len(tensors["score.bias"])]
            if not written and subject is Subject.BOARD and len(kinds) == 1:
                raise SetupError(f"{path}: these weights are for a pile, not a board")
            detector = Detector(len(kinds), subject is Subject.BOARD).fitting(tensors)
            detector.load_state_dict(tensors)
            reviewer = ReviewNetwork(len(kinds)).eval() if second else None
            if reviewer:
                reviewer.load_state_dict(second)
        except (KeyError, RuntimeError) as error:
            raise SetupError(f"{path}: these weights do not fit the network for a {subject}") from error
        return cls(description.model_copy(update={"kinds": kinds}), detector, reviewer)

    def content(self) -> bytes:
        tensors = self.detector.state_dict() | (self.reviewer.state_dict(prefix=REVIEWER) if self.reviewer else {})
        plain = {name: values.cpu().contiguous() for name, values in tensors.items()}
        return save(plain, {"description": self.description.model_dump_json()})

    def for_kinds(self, kinds: tuple[Kind, ...]) -> FloatModel:
        """A known kind keeps its channels. A new one starts as the mean of the known ones, or as its look-alike."""
        known = self.description.kinds

        def chosen(name: str, rows: Tensor) -> Tensor:
            by_kind = dict(zip(known, rows[-len(known) :], strict=True))
            mean = rows[-len(known) :].mean(0)
            if name.startswith("score."):
                by_kind = {kind: by_kind[like] for kind, like in LOOK_ALIKES.items() if like in known} | by_kind
            return torch.stack([*rows[: -len(known)], *(by_kind.get(kind, mean) for kind in kinds)])

        def changed(old: nn.Module) -> dict[str, Tensor]:
            tensors = old.state_dict()
            return tensors | {name: chosen(name, rows) for name, rows in tensors.items() if name.startswith(BY_KIND)}

        detector = Detector(len(kinds), self.detector.outlines).fitting(self.detector.state_dict())
        detector.load_state_dict(changed(self.detector))
        reviewer = None
        if self.reviewer:
            reviewer = ReviewNetwork(len(kinds)).eval()
            reviewer.load_state_dict(changed(self.reviewer))
        return FloatModel(self.description.model_copy(update={"kinds": kinds}), detector, reviewer)
