"""An int8 network as one that PyTorch can train, and back into the same file.

That needs no float weights and no converter, takes seconds, and leaves all else in the file as it is. The twin rounds
its weights and clips its activations as the file does, so what it learns is what a node will run.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from torch import Tensor, nn
from torch.nn.functional import conv2d, hardtanh, interpolate, linear, pad

from protocol.errors import SetupError

Op = schema.BuiltinOperator
WEIGHTED = Op.CONV_2D, Op.DEPTHWISE_CONV_2D, Op.FULLY_CONNECTED
TYPES = {schema.TensorType.INT8: np.int8, schema.TensorType.INT32: np.int32}
LARGEST_CODE = 127
BIAS_STEPS = 64  # of the output, in one unit of a bias's change

# From an operator's first input, and all of its inputs. Each keeps any size of batch and of picture.
PLAIN: dict[int, Callable[[Tensor, list[Tensor]], Tensor]] = {
    Op.ADD: lambda first, every: first + every[1],
    Op.SUB: lambda first, every: first - every[1],
    Op.QUANTIZE: lambda first, _: first,
    Op.CONCATENATION: lambda _, every: torch.cat(every, 1),
    Op.RESHAPE: lambda first, _: first.flatten(1),
    Op.SLICE: lambda first, every: first.narrow(1, int(every[1][1]), int(every[2][1])),
    Op.PAD: lambda first, every: pad(first, every[1].flip(0).flatten().tolist()),
    Op.RESIZE_BILINEAR: lambda first, _: interpolate(
        first.permute(0, 3, 1, 2), scale_factor=2.0, mode="bilinear"
    ).permute(0, 2, 3, 1),
}


def values_of(file: Any, tensor: Any) -> np.ndarray:
    """Of a constant in a `schema.ModelT`, as they are stored."""
    return np.frombuffer(bytes(file.buffers[tensor.buffer].data), TYPES[tensor.type]).reshape(tensor.shape).copy()


def put_values(file: Any, tensor: Any, values: np.ndarray) -> None:
    file.buffers[tensor.buffer].data = np.frombuffer(values.astype(TYPES[tensor.type]).tobytes(), np.uint8)
    tensor.shape = list(values.shape)


class Weighted(nn.Module):
    """Its parameters are changes, from zero, so weight decay draws it back to the model that it was."""

    codes: Tensor
    scales: Tensor
    bias: Tensor

    def __init__(self, file: Any, operator: Any, code: int, rng: np.random.Generator) -> None:
        super().__init__()
        tensors = file.subgraphs[0].tensors
        weights, bias = (tensors[index] for index in operator.inputs[1:])
        self._code, self._options = code, operator.builtinOptions
        self._step = float(tensors[operator.outputs[0]].quantization.scale[0])
        codes = values_of(file, weights).swapaxes(0, -1 if code == Op.DEPTHWISE_CONV_2D else 0)
        # Each starts anywhere that rounds to it, so that small changes to many weights add up and are not all lost.
        self.register_buffer("codes", torch.tensor(codes + rng.uniform(-0.49, 0.49, codes.shape)).float(), False)
        scales = np.broadcast_to(weights.quantization.scale, len(codes))
        self.register_buffer("scales", torch.tensor(scales).float(), False)
        self.register_buffer("bias", torch.tensor(values_of(file, bias) * bias.quantization.scale).float(), False)
        self.change = nn.Parameter(torch.zeros(codes.shape))
        self.gain, self.shift = (nn.Parameter(torch.zeros(len(codes))) for _ in range(2))

    def learnt(self) -> tuple[Tensor, Tensor, Tensor]:
        """Whole codes, their scale for each channel, and the bias."""
        exact = (self.codes + LARGEST_CODE * self.change).clamp(-LARGEST_CODE - 0.49, LARGEST_CODE + 0.49)
        codes = exact + (exact.round() - exact).detach()
        return codes, self.scales * self.gain.exp(), self.bias + BIAS_STEPS * self._step * self.shift

    def forward(self, features: Tensor) -> Tensor:
        codes, scales, bias = self.learnt()
        if self._code == Op.FULLY_CONNECTED:
            return linear(features, codes * scales[:, None], bias)
        weights, options = (codes * scales[:, None, None, None]).permute(0, 3, 1, 2), self._options
        margin = [side // 2 * (options.padding == schema.Padding.SAME) for side in weights.shape[2:]]
        groups = len(weights) if self._code == Op.DEPTHWISE_CONV_2D else 1
        strides = options.strideH, options.strideW
        return conv2d(features.permute(0, 3, 1, 2), weights, bias, strides, margin, groups=groups).permute(0, 2, 3, 1)

    def write(self, file: Any, operator: Any) -> None:
        source, weights, bias = (file.subgraphs[0].tensors[index] for index in operator.inputs)
        codes, scales, offsets = (each.detach().numpy() for each in self.learnt())
        put_values(file, weights, codes.round().swapaxes(0, -1 if self._code == Op.DEPTHWISE_CONV_2D else 0))
        weights.quantization.scale, bias.quantization.scale = scales, scales * source.quantization.scale[0]
        for tensor in (weights, bias):
            tensor.quantization.zeroPoint = np.zeros(len(scales), np.int64)
        put_values(file, bias, (offsets / bias.quantization.scale).round().clip(-(2**30), 2**30))


class Twin(nn.Module):
    """Named inputs in, named outputs out, with their channels last."""

    def __init__(self, content: bytes) -> None:
        super().__init__()
        self._file = file = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
        self._graph, signature, rng = file.subgraphs[0], file.signatureDefs[0], np.random.default_rng(0)
        self._steps = [(it, file.operatorCodes[it.opcodeIndex].builtinCode) for it in self._graph.operators]
        if any(code not in PLAIN and code not in WEIGHTED for _, code in self._steps):
            raise SetupError("this model was not made by `timberwatch train`, and cannot learn from the pool")
        self._inputs, self._outputs = (
            {each.name.decode(): each.tensorIndex for each in side} for side in (signature.inputs, signature.outputs)
        )
        self.layers = nn.ModuleDict(
            {str(it.outputs[0]): Weighted(file, it, code, rng) for it, code in self._steps if code in WEIGHTED}
        )
        self._constants = {
            index: self._constant(self._graph.tensors[index])
            for operator, code in self._steps
            for index in operator.inputs
            if code in PLAIN and file.buffers[self._graph.tensors[index].buffer].data is not None
        }

    def _constant(self, tensor: Any) -> Tensor:
        values = torch.from_numpy(values_of(self._file, tensor))
        if tensor.type != schema.TensorType.INT8:
            return values
        return (values.float() - int(tensor.quantization.zeroPoint[0])) * float(tensor.quantization.scale[0])

    def first_layers(self, count: int) -> tuple[str, ...]:
        """How the names of their parameters begin."""
        return tuple(f"layers.{name}." for name in list(self.layers)[:count])

    def kind_layers(self) -> tuple[str, ...]:
        """The same, of those that tell the kinds apart."""
        return tuple(f"layers.{index}." for name, index in self._outputs.items() if name in ("scores", "kinds"))

    def keep(self, share: float) -> None:
        """Of what it has learnt."""
        for change in self.parameters():
            change.data *= share

    def run(self, **inputs: Tensor) -> dict[str, Tensor]:
        known = self._constants | {self._inputs[name]: values for name, values in inputs.items()}
        for operator, code in self._steps:
            first, output = known[operator.inputs[0]], operator.outputs[0]
            if code in WEIGHTED:
                result = self.layers[str(output)](first)
            else:
                result = PLAIN[code](first, [known[index] for index in operator.inputs])
            # The range also does the work of a fused ReLU. An output is left free, so that it can be taught back.
            if hasattr(operator.builtinOptions, "fusedActivationFunction") and output not in self._outputs.values():
                limits = self._graph.tensors[output].quantization
                step, zero = float(limits.scale[0]), int(limits.zeroPoint[0])
                result = hardtanh(result, (-128 - zero) * step, (127 - zero) * step)
            known[output] = result
        return {name: known[index] for name, index in self._outputs.items()}

    def file(self) -> Any:
        """A `schema.ModelT` with what has been learnt."""
        file = deepcopy(self._file)
        for operator in self._graph.operators:
            if (name := str(operator.outputs[0])) in self.layers and isinstance(layer := self.layers[name], Weighted):
                layer.write(file, operator)
        return file


class DetectorTwin(Twin):
    def forward(self, pictures: Tensor) -> dict[str, Tensor]:
        """As `Detector`."""
        framed = pad(pictures.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        maps = self.run(picture=framed.reshape(*framed.shape[:2], -1, 6))
        return {name: cells.permute(0, 3, 1, 2) for name, cells in maps.items()}


class ReviewerTwin(Twin):
    def forward(self, picture: Tensor, hints: Tensor) -> dict[str, Tensor]:
        """As `ReviewNetwork`."""
        return self.run(picture=picture, hints=hints)
