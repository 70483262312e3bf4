"""The options of `pool`."""

from pathlib import Path
from typing import Annotated

import typer

from aggregator.pool import false_alarms as rates
from timberwatch.options import Data, Json
from timberwatch.train_commands import SOUND_STEPS, FalseAlarms, Seed, SoundBoards, SoundSteps

pool = typer.Typer(help="The shared pool of defects, and models that learn from it.", no_args_is_help=True)

CropId = Annotated[int, typer.Argument(metavar="CROP", help="Its number.")]
Start = Annotated[
    Path | None, typer.Option(metavar="FILE", help="To start from; by default the one rolled out, or the shipped.")
]


@pool.command("show")
def show(data: Data, as_json: Json = False) -> None:
    """How many crops wait, how many have each label, and how the latest learning went."""
    from timberwatch import pooling

    pooling.show(data, as_json)


@pool.command("list")
def list_crops(
    data: Data,
    waiting: Annotated[bool | None, typer.Option("--waiting/--labelled", help="Only those.")] = None,
    similar_to: Annotated[int | None, typer.Option(metavar="CROP", help="Those most like this one first.")] = None,
    board: Annotated[int | None, typer.Option(metavar="N", help="Only this board's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=5000)] = 50,
    as_json: Json = False,
) -> None:
    """The crops, newest first."""
    from timberwatch import pooling

    labelled = None if waiting is None else not waiting
    pooling.list_crops(data, {"labelled": labelled, "similar_to": similar_to, "board": board}, limit, as_json)


@pool.command("label")
def label(
    crop: CropId,
    word: Annotated[str, typer.Argument(metavar="LABEL", help="confirm, reject, a kind such as dead_knot, or undo.")],
    data: Data,
) -> None:
    """Say what a crop shows."""
    from timberwatch import pooling

    pooling.label(data, crop, word)


@pool.command("export")
def export(out: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")], data: Data) -> None:
    """Write the labelled crops as a folder that `train` and `evaluate` read."""
    from timberwatch import pooling

    pooling.export(data, out)


@pool.command("learn")
def learn(
    data: Data,
    model: Start = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the new model here, if better.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, max=100_000, help="By default by the number of crops.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Fine-tune the board model on the pool, and offer the new one only if it is better. Needs the `train` extra."""
    from timberwatch import pool_learning

    pool_learning.learn(data, pool_learning.Wishes(model, out, steps, seed), as_json)


@pool.command("fit-sound")
def fit_sound(
    folder: SoundBoards,
    data: Data,
    false_alarms: FalseAlarms = rates.USUAL,
    model: Start = None,
    steps: SoundSteps = SOUND_STEPS,
    as_json: Json = False,
) -> None:
    """As `train sound`, for the board model in use, and offer the new one. Needs the `train` extra."""
    from timberwatch import pool_sound

    pool_sound.fit_folder(data, folder, model, false_alarms, steps, as_json)


@pool.command("roll-out")
def roll_out(
    data: Data,
    node: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only to this node; may be repeated.")] = None,
) -> None:
    """Send the model that is on offer to the nodes on lines."""
    from timberwatch import pooling

    pooling.roll_out(data, node or [])
