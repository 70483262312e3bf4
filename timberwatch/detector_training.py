"""`train board` and `train pile`."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from edge_node.vision.model import Model
from model_training.evaluation import summary
from model_training.folders.read import read_folder
from model_training.labelled import Labelled
from model_training.learning.plan import Plan, hold_out
from model_training.learning.verdict import is_worse, verdict
from protocol.errors import SetupError, UserError
from timberwatch.console import progress, say, with_progress
from timberwatch.exporting import train_extra, write
from timberwatch.options import check_writable
from timberwatch.own_models import with_autoencoder_of

LINES = 10  # of progress for each network, and one at least every so many seconds:
LINE_EVERY_S = 60
WORSE = ".worse.tflite"
INTERRUPTED = 130  # the exit status


class Terminal:
    say, work = staticmethod(say), staticmethod(with_progress)

    @staticmethod
    def descent(losses: Iterator[float], done: int, total: int, description: str) -> None:
        if done:
            say(f"{description}: resuming after step {done} of {total}.")
        recent, began = [], time.monotonic()
        told = began
        for step, loss in enumerate(losses, done + 1):
            recent.append(loss)
            now = time.monotonic()
            if step * LINES // total > (step - 1) * LINES // total or now - told > LINE_EVERY_S:
                minutes = (now - began) / (step - done) * (total - step) / 60
                say(f"{description}: step {step} of {total}, loss {fmean(recent):.3f}, {minutes:.1f} min left.")
                recent, told = [], now


def train_detector(
    plan: Plan, folder: Path, validation: Path | None, out: Path, device_name: str, sound: Model | None = None
) -> None:
    """The new model gets the autoencoder that `sound` has. If it is worse, it goes beside `out` and not there."""
    unfinished = out.with_name(f"{out.name}.training")
    check_writable(out)
    check_writable(_weights_of(out))
    if _weights_of(out) == out:
        raise SetupError(f"--out {out}: that name is needed for the float weights; end it in .tflite")
    pictures, held_out = _pictures(plan, folder, validation)
    with train_extra("train"):
        from model_training.learning.device import choose_device
        from model_training.learning.run import Run
    device = choose_device(device_name)
    say(f"Training on {len(pictures)} pictures with the {device.type.upper()}, from {plan.start or 'random weights'}.")
    try:
        outcome, workshop = Run(plan, pictures, held_out, Terminal(), progress)(unfinished, device)
        model = with_autoencoder_of(sound, outcome.model, plan.version) if sound else outcome.model
        written = out.with_suffix(WORSE) if is_worse(outcome.before, outcome.after) else out
        write(written, model.content)
        write(_weights_of(written), replace(outcome.weights, description=model.description).content())
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from the last checkpoint.")
        raise SystemExit(INTERRUPTED) from None
    except OSError as error:
        raise SetupError(f"{error.filename or unfinished}: {error.strerror}") from error
    workshop.clear()
    print(summary(outcome.after), "", *verdict(outcome.before, outcome.after), sep="\n")
    faults = [f"{path}: {error}" for path, error in outcome.after.unreadable.items()]
    if written != out:
        faults.append(
            f"the new model is worse than {'the one that it started from' if plan.start else 'the shipped one'}, "
            f"so {out} was not written. Label more, or go on from this one with --weights {_weights_of(written)}"
        )
    if faults:
        raise UserError("\n".join(faults))


def _weights_of(model: Path) -> Path:
    return model.with_suffix(".safetensors")


def _pictures(plan: Plan, folder: Path, validation: Path | None) -> tuple[list[Labelled], list[Labelled]]:
    pictures = read_folder(folder, plan.subject)
    if validation is None:
        pictures, held_out = hold_out(pictures)
        say(f"Holding out {len(held_out)} to score on: {held_out[0].picture.name} to {held_out[-1].picture.name}.")
        return pictures, held_out
    held_out = read_folder(validation, plan.subject)
    if both := {each.picture.resolve() for each in pictures} & {each.picture.resolve() for each in held_out}:
        raise SetupError(f"--validation {validation}: {min(both).name} is also among the pictures to train on")
    return pictures, held_out
