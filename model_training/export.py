"""A float model -> an int8 LiteRT file that carries its own description."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import litert_torch
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import quantizer, recipe
from numpy.typing import NDArray
from torch import Tensor, nn

from edge_node.picture import Pixels
from edge_node.vision.model import REVIEWER_NAME, Model, input_shape
from edge_node.vision.review import centres_and_sizes, close_up, hints_for
from model_training.calibration import calibration_frames
from model_training.candidates import OUTPUT_RANGES, candidates
from model_training.float_model import FloatModel
from model_training.metadata import attach, described, packed
from model_training.network import Detector

Sample = dict[str, NDArray[np.float32]]

SIGNATURE = "serving_default"
PIXEL_RANGE = {"picture": (0.0, 1.0)}  # makes a pixel's code its value - 128
DETECTOR_RANGES = PIXEL_RANGE | {f"{name}_output": limits for name, limits in OUTPUT_RANGES.items()}
REVIEWER_RANGES = PIXEL_RANGE | {
    "hints": (-3.0, 4.0),
    "shifts_output": (-1.6, 1.0),
    "presence_output": (-7.0, 6.0),
    "sketch_output": (-8.0, 8.0),
}
CLOSE_UPS_A_FRAME = 4


class ChannelsLast(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        return {name: cells.permute(0, 2, 3, 1) for name, cells in self.network(picture.permute(0, 3, 1, 2)).items()}


def export(model: FloatModel, calibration: Sequence[Path]) -> Model:
    """`calibration` holds training pictures, of which an even spread sets the int8 ranges."""
    frames = list(calibration_frames(calibration, model.description))
    samples = [{"picture": _scaled(frame)} for frame in frames]
    quantised = in_int8(ChannelsLast(model.detector), samples, DETECTOR_RANGES)
    pair_pixels(quantised.subgraphs[0])
    if model.reviewer:
        with _one_thread():
            close_ups = [sample for frame in frames for sample in _close_ups(model.detector, frame)]
        attach(quantised, REVIEWER_NAME, packed(in_int8(model.reviewer, close_ups, REVIEWER_RANGES)))
    return Model(model.description, described(quantised, model.description))


@contextmanager
def _one_thread() -> Iterator[None]:
    """One frame is too little work to share. On a busy machine the threads spin for seconds, waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _scaled(pixels: Pixels) -> NDArray[np.float32]:
    return (pixels[None] / 255).astype(np.float32)


def _close_ups(detector: Detector, frame: Pixels) -> Iterator[Sample]:
    ((corners, scores),) = candidates(detector, [frame])
    if not len(corners):
        corners, scores = np.array([[(0.4, 0.4), (0.6, 0.6)]]) * frame.shape[1::-1], np.zeros((1, 1))
    corners, scores = corners[:CLOSE_UPS_A_FRAME], scores[:CLOSE_UPS_A_FRAME]
    for centre, size, hints in zip(*centres_and_sizes(corners), hints_for(corners, scores), strict=True):
        yield {"picture": _scaled(close_up(frame, centre, size)), "hints": hints[None].astype(np.float32)}


def in_int8(network: nn.Module, samples: Sequence[Sample], fixed: dict[str, tuple[float, float]]) -> Any:
    """A `schema.ModelT`. The inputs and outputs in `fixed` get those ranges."""
    example = {name: torch.from_numpy(values) for name, values in samples[0].items()}
    converted = litert_torch.convert(network.eval(), sample_kwargs=example).model_content()

    tool = quantizer.Quantizer(bytearray(converted), recipe.static_wi8_ai8())
    # Given many pictures, the quantiser averages their extremes. That clips the rare, strong answers which
    # defects give, and more than doubles the error of a confidence; so the extremes of all are taken here.
    ranges, *others = (tool.calibrate({SIGNATURE: [sample]}, num_threads=1) for sample in samples)
    for other in others:
        for name, seen in ranges.items():
            seen.update(
                min=np.minimum(seen["min"], other[name]["min"]), max=np.maximum(seen["max"], other[name]["max"])
            )
    for name, (least, most) in fixed.items():
        measured = ranges[f"{SIGNATURE}_{name}"]
        measured.update(min=np.full_like(measured["min"], least), max=np.full_like(measured["max"], most))
    return flatbuffer_utils.read_model_from_bytearray(
        tool.quantize(ranges, enable_progress_report=False).quantized_model
    )


def pair_pixels(graph: schema.SubGraphT) -> None:
    """The same first layer, over pairs of pixels: XNNPACK works on eight channels at a time, and RGB fills three."""
    first = graph.operators[0]
    weights = graph.tensors[first.inputs[1]]
    filters, rows, columns, channels = map(int, weights.shape)
    weights.shape = [filters, rows, columns // 2, 2 * channels]
    first.builtinOptions.strideW, first.builtinOptions.padding = 1, schema.Padding.VALID
    picture = graph.tensors[graph.inputs[0]]
    picture.shape = input_shape(*map(int, picture.shape[1:3]))
