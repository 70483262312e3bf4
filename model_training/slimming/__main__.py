"""Writes slimmer float weights. After a stop, the same command goes on."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edge_node.picture import Pixels, resize
from edge_node.vision.model import Description
from model_training.calibration import load
from model_training.float_model import FloatModel
from model_training.folders.read import read_folder
from model_training.learning.descent import Descent, Schedule
from model_training.learning.examples import Example, Examples, examples_of
from model_training.learning.teaching import WORMY_CROPS
from model_training.learning.variation import Variation
from model_training.network import as_batch
from model_training.slimming.matching import mismatch
from model_training.slimming.pruning import pruned
from model_training.slimming.scenes import damaged, rendered, unlabelled
from model_training.slimming.spoiling import spoilt
from protocol.vocabulary import Kind, Subject


class Recipe(NamedTuple):
    widths: dict[str, int]  # as `pruned` takes them
    crop: tuple[int, int]  # a board's is a whole frame high, or the ends of long defects are lost
    batch: int
    rendered: float  # pictures, for each real one
    enlargements: tuple[int, ...] = (1,)  # a crop gets any of them: the deepest blocks read the largest things
    spoilt_share: float = 0


NEAR = {"down.1.1": 24, "down.1.2": 64, "up.1.0": 64}
BOARD = {"down.2.1": 96, "down.2.2": 80, "down.2.3": 0, "down.3.1": 80, "down.3.2": 48, "up.0.0": 80, "up.2.0": 0}
PILE = {"down.2.1": 80, "down.2.2": 0, "down.2.3": 0, "down.3.1": 48, "down.3.2": 48, "up.0.0": 48}
RECIPES = {
    Subject.BOARD: Recipe(NEAR | BOARD, crop=(288, 224), batch=4, rendered=0.06),
    Subject.PILE: Recipe(
        NEAR | PILE, crop=(320, 320), batch=3, rendered=0.6, enlargements=(1, 1, 1, 1, 1, 2, 2, 4), spoilt_share=0.25
    ),
}
RATE, PRUNING_BATCHES, STEPS_A_LINE = 4e-4, 24, 100
MASK_LAYERS = "narrow.2.", "mask."  # they have to do the work of the block that goes from between them


def shown(description: Description, recipe: Recipe, folder: Path, others: Sequence[Path]) -> Iterator[Example]:
    pictures = read_folder(folder, description.subject)
    for number, labelled in enumerate(pictures):
        for example in examples_of(labelled, description):
            yield example
            if description.subject is Subject.PILE and number % 3 == 0:
                yield damaged(example, number)
    for number in range(round(recipe.rendered * len(pictures))):
        yield rendered(description.subject, number)
    yield from (unlabelled(load(path)) for path in others)


def slimmed(model: FloatModel, folder: Path, others: Sequence[Path], steps: int, scratch: Path) -> FloatModel:
    description, recipe = model.description, RECIPES[model.description.subject]
    examples = Examples(scratch / "examples", shown(description, recipe, folder, others))
    variation = Variation(examples, description, WORMY_CROPS * (Kind.WORMHOLE in description.kinds))
    chances = variation.chances()

    def crop(rng: np.random.Generator) -> Pixels:
        number, times = rng.choice(len(chances), p=chances), rng.choice(recipe.enlargements)
        pixels = resize(variation.crop(rng, number, *(side // times for side in recipe.crop)).pixels, *recipe.crop)
        return spoilt(rng, pixels) if rng.random() < recipe.spoilt_share else pixels

    def batch(rng: np.random.Generator) -> Tensor:
        return as_batch([crop(rng) for _ in range(recipe.batch)], torch.device("cpu"))

    torch.manual_seed(0)
    teacher = model.detector.to(memory_format=torch.channels_last)
    rngs = np.random.default_rng(0).spawn(PRUNING_BATCHES)
    student = pruned(teacher, recipe.widths, map(batch, rngs))
    student.to(memory_format=torch.channels_last)
    descent = Descent(
        student, Schedule(steps, RATE, (0,), fine_tuning=True, faster=MASK_LAYERS), scratch / "checkpoint"
    )
    losses = descent.steps(lambda rng: mismatch(student, teacher, batch(rng), rng))
    for some in batched(losses, STEPS_A_LINE, strict=False):
        print(f"step {descent.done}: {fmean(some):.3f}", flush=True)
    return replace(model, detector=student)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", type=Subject)
    parser.add_argument("folder", type=Path, help="labelled pictures to learn on")
    parser.add_argument("weights", type=Path, help="float weights that have not been pruned")
    parser.add_argument("out", type=Path, help="a folder for the work and for slim.safetensors")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--others", type=Path, nargs="*", default=[], help="pictures of other things")
    given = parser.parse_args()
    torch.set_flush_denormal(True)
    given.out.mkdir(exist_ok=True)
    model = slimmed(FloatModel.load(given.weights, given.subject), given.folder, given.others, given.steps, given.out)
    (given.out / "slim.safetensors").write_bytes(model.content())


if __name__ == "__main__":
    main()
