"""A model in floating point: its networks and its description, in one safetensors file."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from edge_node.vision.model import Description
from model_training.network import Detector
from model_training.review_network import ReviewNetwork
from model_training.shipped import DESCRIPTIONS
from protocol.errors import SetupError
from protocol.vocabulary import Kind, Subject

REVIEWER = "reviewer."  # before the names of its parameters
BY_KIND = ("score.", "mask.")  # layers with a channel for each kind


@dataclass(frozen=True)
class FloatModel:
    description: Description
    detector: Detector
    reviewer: ReviewNetwork | None = None

    @classmethod
    def random(cls, description: Description) -> Self:
        return cls(description, Detector(len(description.kinds), description.subject is Subject.BOARD).eval())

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
            detector = Detector(len(kinds), subject is Subject.BOARD).eval()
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

    def for_kinds(self, kinds: tuple[Kind, ...]) -> "FloatModel":
        """A kind that these weights know keeps its channels. A new one starts as the mean of the known ones."""
        known = self.description.kinds

        def chosen(rows: Tensor) -> Tensor:
            clear, own = rows[: -len(known)], rows[-len(known) :]
            return torch.stack([*clear, *(own[known.index(kind)] if kind in known else own.mean(0) for kind in kinds)])

        def fill(new: nn.Module, old: nn.Module) -> None:
            tensors = deepcopy(old.state_dict())
            new.load_state_dict(tensors | {name: chosen(tensors[name]) for name in tensors if name.startswith(BY_KIND)})

        detector = Detector(len(kinds), self.detector.outlines).eval()
        fill(detector, self.detector)
        reviewer = None
        if self.reviewer:
            fill(reviewer := ReviewNetwork(len(kinds)).eval(), self.reviewer)
        return FloatModel(self.description.model_copy(update={"kinds": kinds}), detector, reviewer)
