"""Gives an int8 board model a channel for a kind that it does not know yet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert.tools import flatbuffer_utils

from edge_node.vision.model import REVIEWER_NAME, Model
from model_training.metadata import attach, described, packed
from model_training.refining.twin import put_values, values_of
from protocol.vocabulary import Kind

HANDICAP = 1.0  # as a logit


def widened(model: Model, kind: Kind, like: Kind) -> Model:
    """The new kind starts as a fainter copy of a known one, so until it is taught it is never the one reported."""
    kinds = model.description.kinds
    from_the_end = kinds.index(like) - len(kinds)
    file = _widened(model.content, (b"scores", b"mask"), from_the_end)
    if model.reviewer:
        attach(file, REVIEWER_NAME, packed(_widened(model.reviewer, (b"kinds",), from_the_end)))
    description = model.description.model_copy(update={"kinds": (*kinds, kind)})
    return Model(description, described(file, description))


def _widened(content: bytes, outputs: Sequence[bytes], copied: int) -> Any:
    file = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
    graph, wanted = file.subgraphs[0], {it.tensorIndex for it in file.signatureDefs[0].outputs if it.name in outputs}
    for operator in (it for it in graph.operators if it.outputs[0] in wanted):
        _, weights, bias, output = (graph.tensors[index] for index in (*operator.inputs, *operator.outputs))
        rows = [*range(weights.shape[0]), copied]
        for tensor in (weights, bias):
            values, limits = values_of(file, tensor)[rows], tensor.quantization
            limits.scale, limits.zeroPoint = (np.asarray(each)[rows] for each in (limits.scale, limits.zeroPoint))
            if tensor is bias:
                values[-1] -= round(HANDICAP / limits.scale[-1])
            put_values(file, tensor, values)
        output.shape = [*output.shape[:-1], len(rows)]
    return file
