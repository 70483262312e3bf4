"""The options of `train` and `export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from aggregator.pool import false_alarms as rates
from protocol.errors import SetupError
from protocol.vocabulary import Subject

train = typer.Typer(help="Make a model from your own pictures. Needs the `train` extra.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Pictures with their labels: masks, YOLO or COCO.")]
Out = Annotated[Path, typer.Option(metavar="FILE", help="The model file to write. Its float weights go beside it.")]
Validation = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Labelled pictures to score on. By default a sixth is held out.")
]
Weights = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Float weights to start from. By default the shipped ones.")
]
Scratch = Annotated[bool, typer.Option("--from-scratch", help="Start from random weights.")]
Steps = Annotated[int | None, typer.Option(min=0, help="Of the detector. By default 300 to 6000, by the pictures.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a graphics card if there is one.")]
Version = Annotated[int | None, typer.Option(min=1, max=2**32 - 1, help="By default one more than the start's.")]
Sound = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="The board model whose autoencoder it keeps, or `shipped`. By default it looks for one of your own.",
    ),
]
SoundBoards = Annotated[Path, typer.Argument(metavar="DIR", help="Pictures of sound boards, knots and all.")]
FalseAlarms = Annotated[
    float,
    typer.Option(
        min=rates.LEAST, max=rates.MOST, help="The percentage of sound pictures that may get an unknown finding."
    ),
]
SoundSteps = Annotated[int, typer.Option(min=0, help="0 only sets the threshold.")]

SOUND_STEPS = 1500


def export(
    subject: Annotated[Subject, typer.Argument(help="What the model is for.")],
    calibration: Annotated[Path, typer.Option(metavar="DIR", help="Training pictures, to set the int8 ranges.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="By default the shipped float weights.")] = None,
    threshold: Annotated[float | None, typer.Option(min=0.01, max=0.99, help="By default that of the weights.")] = None,
    version: Annotated[int | None, typer.Option(min=1, max=2**32 - 1, help="By default that of the weights.")] = None,
    sound: Sound = None,
) -> None:
    """Make an int8 model file from float weights. Needs the `train` extra."""
    from timberwatch import exporting

    exporting.export_model(subject, calibration, out, weights, sound, exporting.Changes(threshold, version))


@train.command("board")
def train_board(
    folder: Folder,
    out: Out,
    validation: Validation = None,
    weights: Weights = None,
    from_scratch: Scratch = False,
    steps: Steps = None,
    review_steps: Annotated[
        int | None, typer.Option(min=0, help="Of the second network; 0 leaves it out. By default as --steps.")
    ] = None,
    paint_wormholes: Annotated[
        bool, typer.Option("--paint-wormholes", help="Also learn wormholes, from ones painted on the pictures.")
    ] = False,
    sound: Sound = None,
    seed: Seed = 0,
    device: Device = "auto",
    version: Version = None,
) -> None:
    """Train the model that finds defects on boards. After a stop, the same command goes on."""
    from model_training.learning.plan import Plan
    from model_training.shipped import WEIGHTS
    from timberwatch.detector_training import train_detector
    from timberwatch.own_models import autoencoder_to_keep

    start = _start(WEIGHTS[Subject.BOARD], weights, from_scratch)
    plan = Plan(Subject.BOARD, start, steps, review_steps, paint_wormholes, seed, version)
    train_detector(plan, folder, validation, out, device, autoencoder_to_keep(sound, out, weights))


@train.command("pile")
def train_pile(
    folder: Folder,
    out: Out,
    validation: Validation = None,
    weights: Weights = None,
    from_scratch: Scratch = False,
    steps: Steps = None,
    seed: Seed = 0,
    device: Device = "auto",
    version: Version = None,
) -> None:
    """Train the model that finds log ends in piles. After a stop, the same command goes on."""
    from model_training.learning.plan import Plan
    from model_training.shipped import WEIGHTS
    from timberwatch.detector_training import train_detector

    plan = Plan(Subject.PILE, _start(WEIGHTS[Subject.PILE], weights, from_scratch), steps, seed=seed, version=version)
    train_detector(plan, folder, validation, out, device)


@train.command("sound")
def train_sound(
    folder: SoundBoards,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The board model to write, with the autoencoder in it.")],
    false_alarms: FalseAlarms = rates.USUAL,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The board model to put it in. By default that in --out, or the shipped one."
        ),
    ] = None,
    labelled: Annotated[
        bool, typer.Option("--labelled", help="DIR has labels, which say what is not sound. By default the model does.")
    ] = False,
    weights: Weights = None,
    from_scratch: Scratch = False,
    steps: SoundSteps = SOUND_STEPS,
    seed: Seed = 0,
    device: Device = "auto",
    version: Version = None,
) -> None:
    """Teach a board model what your sound wood looks like, so that it reports anything else as unknown."""
    from model_training.shipped import SOUND_WEIGHTS
    from timberwatch import sound_training

    plan = sound_training.Plan(_start(SOUND_WEIGHTS, weights, from_scratch), steps, false_alarms / 100, seed, version)
    sound_training.train_sound(plan, folder, labelled, model, out, device)


def _start(shipped: Path, weights: Path | None, from_scratch: bool) -> Path | None:
    if weights and from_scratch:
        raise SetupError("give --weights or --from-scratch, not both")
    return None if from_scratch else weights or shipped


@train.command("judge")
def train_judge(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="With images/ and condition.csv.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    labels: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="More labels for those pictures; may be repeated.")
    ] = None,
    version: Annotated[int, typer.Option(min=1, max=2**32 - 1, help="Kept in the model file.")] = 1,
    validate: Annotated[bool, typer.Option(help="Print the cross-validation by photograph.")] = True,
) -> None:
    """Train the network that judges the cracks, breaks and oxidation of log ends."""
    from timberwatch import training

    training.train_judge(folder, out, labels or (), version, validate)
