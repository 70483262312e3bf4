"""`train sound`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from edge_node import picture
from edge_node.listing import files_in
from edge_node.vision.model import Model, without_native_messages
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.sound import Wood
from model_training.folders.read import read_folder
from model_training.labelled import Labelled
from model_training.sound.gathering import MOST_PICTURES, MOST_PIXELS, Gatherer, file_of, spread
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Kind, Subject
from timberwatch import own_models
from timberwatch.console import progress, say, with_progress
from timberwatch.detector_training import Terminal
from timberwatch.exporting import train_extra, write
from timberwatch.options import check_writable

if TYPE_CHECKING:
    from model_training.learning.teaching import Audience

type Source = Path | Labelled

RATE, FINE_TUNING_RATE = 0.012, 0.004
MOST_NAMED = 20
DEAF = 0.99  # a threshold that few marks reach


@dataclass(frozen=True)
class Plan:
    start: Path | None  # float weights
    steps: int
    false_alarms: float  # a share of pictures
    seed: int
    version: int | None


@dataclass(frozen=True)
class Fit:
    model: Model
    threshold: float
    learnt_from: int  # boards
    held_out: int  # pictures that can be judged
    alarmed: int  # of those
    alarmed_before: int
    unreadable: list[str]


class PlainMarks(SetupError):
    """Among the pictures that were given as sound."""


def train_sound(plan: Plan, folder: Path, labelled: bool, board_file: Path | None, out: Path, device: str) -> None:
    check_writable(out)
    check_writable(weights_file := out.with_suffix(own_models.SOUND_WEIGHTS))
    sources = sources_in(folder, labelled)
    if not board_file and own_models.board_model_in(out):  # or what its detector has learnt would be overwritten
        say(f"Putting it into the board model that is in {(board_file := out)}; --model names another.")
    board = Model.load(Subject.BOARD, board_file)
    try:
        fit = fitted(plan, sources, board, device, Terminal(), partial(write, weights_file))
    except PlainMarks as error:
        raise SetupError(f"{error}, and go on with --weights {weights_file} --steps 0") from error
    write(out, fit.model.content)
    print(
        f"Threshold {fit.threshold:g}: {fit.alarmed} of the {fit.held_out} pictures held out have an unknown finding. "
        f"Before, {fit.alarmed_before} had one."
    )
    if fit.unreadable:
        raise InputError("\n".join(fit.unreadable))


def sources_in(folder: Path, labelled: bool) -> Sequence[Source]:
    if not folder.is_dir():
        raise SetupError(f"{folder}: there is no such folder")
    return read_folder(folder, Subject.BOARD) if labelled else list(files_in(folder))


def fitted(
    plan: Plan,
    sources: Sequence[Source],
    board: Model,
    device: str,
    audience: Audience,
    keep_weights: Callable[[bytes], None] = lambda _: None,
) -> Fit:
    with train_extra("train"):
        from model_training.sound.threshold import alarm, hold_out, threshold_for, with_autoencoder
    learnt, held_out = hold_out(sources, plan.false_alarms)
    unreadable: list[str] = []
    woods = _woods(Gatherer(board), learnt, unreadable)
    say(f"Learning from {len(woods)} boards, and holding out the last {len(held_out)} pictures to set the threshold.")
    weights, autoencoder = _taught(plan, woods, device, audience)
    keep_weights(weights)

    inspect, as_before = Pipeline(with_autoencoder(board, autoencoder, 0.5)), Pipeline(board)
    alarmed_before: list[bool] = []

    def judged(source: Source) -> list[tuple[str, float]]:
        look = inspect(pixels := picture.load(file := file_of(source)))
        if look.unusable:
            return []
        alarmed_before.append(any(found.kind is Kind.UNKNOWN for found in as_before(pixels).findings))
        return [(str(file), alarm(look))]

    alarms = dict(_each(judged, held_out, unreadable, "Setting the threshold"))
    threshold = threshold_for([*alarms.values()], plan.false_alarms)
    if threshold > DEAF:
        marked = [name for name, own in alarms.items() if own > DEAF]
        raise PlainMarks(
            f"{len(marked)} of the pictures held out show plain marks, and a threshold above those would find nothing: "
            f"{', '.join(marked[:MOST_NAMED])}. Take them out or raise --false-alarms"
        )
    description = board.description.model_copy(update={"version": plan.version or board.description.version + 1})
    model = with_autoencoder(Model(description, board.content), autoencoder, threshold)
    alarmed = sum(each > threshold for each in alarms.values())
    return Fit(model, threshold, len(woods), len(alarms), alarmed, sum(alarmed_before), unreadable)


def _woods(gather: Gatherer, sources: Sequence[Source], unreadable: list[str]) -> list[Wood]:
    woods, pixels = [], 0
    for wood in _each(gather, spread(sources, MOST_PICTURES), unreadable, "Finding the sound wood"):
        woods.append(wood)
        if (pixels := pixels + wood.face.size) > MOST_PIXELS:
            break
    if not woods:
        raise SetupError("\n".join(["none of these pictures shows a board that can be judged", *unreadable[:3]]))
    return woods


def _each[T](
    work: Callable[[Source], Iterable[T]], sources: Sequence[Source], unreadable: list[str], description: str
) -> Iterator[T]:
    for source in with_progress(iter(sources), len(sources), description):
        try:
            yield from work(source)
        except InputError as error:
            unreadable.append(f"{file_of(source)}: {error}")


def _taught(plan: Plan, woods: Sequence[Wood], device_name: str, audience: Audience) -> tuple[bytes, bytes]:
    """Its float weights, and its int8 file."""
    with train_extra("train"):
        import torch

        from model_training.learning.descent import Descent, Schedule
        from model_training.learning.device import choose_device
        from model_training.sound.export import export
        from model_training.sound.lessons import loss
        from model_training.sound.network import Autoencoder
    torch.manual_seed(plan.seed)
    torch.set_num_threads(1)  # a step is too little work to share
    network, device = Autoencoder.load(plan.start) if plan.start else Autoencoder(), choose_device(device_name)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    schedule = Schedule(plan.steps, FINE_TUNING_RATE if plan.start else RATE, (plan.seed,), bool(plan.start))
    with TemporaryDirectory() as scratch:
        losses = Descent(network, schedule, Path(scratch) / "sound").steps(partial(loss, network, woods, device))
        audience.descent(losses, 0, plan.steps, "Autoencoder")
    with progress("Converting"), without_native_messages():
        return network.content(), export(network, woods).content
