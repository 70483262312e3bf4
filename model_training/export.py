"""Float weights -> an int8 LiteRT file that carries its own description."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import litert_torch
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import quantizer, recipe
from numpy.typing import NDArray
from torch import Tensor, nn

from edge_node import picture
from edge_node.vision.model import Description, input_shape
from model_training.metadata import described
from model_training.network import Detector
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Subject

CALIBRATION_PICTURES = 96
SIGNATURE = "serving_default"

# The input's range makes a pixel's code its value - 128. The scores' spends its 256 steps on 0.25% to 98%.
FIXED_RANGES = {
    "picture": (0.0, 1.0),
    "scores_output": (-6.0, 4.0),
    "boxes_output": (-2.0, 4.5),
}


class ChannelsLast(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        return {name: cells.permute(0, 2, 3, 1) for name, cells in self.detector(picture.permute(0, 3, 1, 2)).items()}


def export(weights: Path, description: Description, calibration: Sequence[Path]) -> bytes:
    """`calibration` holds training pictures, of which an even spread sets the int8 ranges."""
    detector = Detector.load(weights, len(description.kinds), outlines=description.subject is Subject.BOARD)
    samples = [{"picture": sample} for sample in _samples(calibration, description)]
    example = {"picture": torch.from_numpy(samples[0]["picture"])}
    converted = litert_torch.convert(ChannelsLast(detector).eval(), sample_kwargs=example).model_content()

    tool = quantizer.Quantizer(bytearray(converted), recipe.static_wi8_ai8())
    # Given many pictures, the quantiser averages their extremes. That clips the rare, strong answers which
    # defects give, and more than doubles the error of a confidence; so the extremes of all are taken here.
    ranges, *others = (tool.calibrate({SIGNATURE: [sample]}, num_threads=1) for sample in samples)
    for other in others:
        for name, seen in ranges.items():
            seen.update(
                min=np.minimum(seen["min"], other[name]["min"]), max=np.maximum(seen["max"], other[name]["max"])
            )
    for name, (least, most) in FIXED_RANGES.items():
        measured = ranges[f"{SIGNATURE}_{name}"]
        measured.update(min=np.full_like(measured["min"], least), max=np.full_like(measured["max"], most))
    quantised = tool.quantize(ranges, enable_progress_report=False).quantized_model
    model = flatbuffer_utils.read_model_from_bytearray(quantised)
    _pair_pixels(model.subgraphs[0], description)
    return described(model, description)


def _pair_pixels(graph: schema.SubGraphT, description: Description) -> None:
    """The same first layer, over pairs of pixels: XNNPACK works on eight channels at a time, and RGB fills three."""
    first = graph.operators[0]
    weights = graph.tensors[first.inputs[1]]
    filters, rows, columns, channels = map(int, weights.shape)
    weights.shape = [filters, rows, columns // 2, 2 * channels]
    first.builtinOptions.strideW, first.builtinOptions.padding = 1, schema.Padding.VALID
    graph.tensors[graph.inputs[0]].shape = input_shape(description.height, description.width)


def _samples(paths: Sequence[Path], description: Description) -> Iterator[NDArray[np.float32]]:
    for index in np.unique(np.linspace(0, len(paths) - 1, CALIBRATION_PICTURES).astype(int)):
        try:
            pixels = picture.load(paths[index])
        except InputError as error:
            raise SetupError(f"{paths[index]}: {error}") from error
        yield (picture.resize(pixels, description.width, description.height)[None] / 255).astype(np.float32)
