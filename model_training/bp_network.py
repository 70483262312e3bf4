"""The judge's network: an input layer, one hidden layer and an output layer, fitted by back-propagation."""

from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray
from torch import Tensor, nn

from edge_node.vision.faces import Values
from edge_node.vision.judge import BROKEN, CRACK, INPUT_STEP, OUTPUTS, PROFILE_VALUES, SURFACE, VALUES, JudgeDescription
from model_training.metadata import described

HIDDEN, CRACK_UNITS = 256, 64
STEPS, BATCH = 6000, 256
LEARNING_RATE, DECAY, INPUT_NOISE = 0.01, 0.1, 0.1
# Odds for each output. Missed damage costs more than false damage, but saw marks pass for fine cracks.
LEANING = (1.6, 1, 2, 1, 1.4, 2, 1, 1)
DROPOUT = 0.3
GROUPS = (CRACK, SURFACE, BROKEN)
SCORE_STEP = 0.125  # so that int8 scores span chances from certain to negligible


def fit(values: Values, allowed: NDArray[np.bool_], weights: Values, version: int) -> bytes:
    """A model file. `allowed` marks the outputs that may be right for each example; `weights` are for its groups."""
    centres, gains = values.mean(0).round(5), (1 / (values.std(0) + 0.01)).round(3)
    inputs = torch.tensor(np.clip((values - centres) * gains, -127 * INPUT_STEP, 127 * INPUT_STEP), dtype=torch.float32)
    barred, counts_for = torch.tensor(~allowed), torch.tensor(weights, dtype=torch.float32)
    torch.set_num_threads(1)  # sums in another order would give other weights
    torch.manual_seed(0)
    first, second = nn.Linear(VALUES, HIDDEN), nn.Linear(HIDDEN, OUTPUTS)
    network = nn.Sequential(first, nn.ReLU(), nn.Dropout(DROPOUT), second)
    links = _links()
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=DECAY, fused=True)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(step / 100, 1 - step / STEPS)
        batch = torch.randint(len(inputs), (BATCH,))
        scores = network(inputs[batch] + INPUT_NOISE * torch.randn(BATCH, VALUES))
        right = scores.masked_fill(barred[batch], -torch.inf)
        errors = [scores[:, group].logsumexp(1) - right[:, group].logsumexp(1) for group in GROUPS]
        optimiser.zero_grad()
        torch.autograd.backward((torch.stack(errors, 1) * counts_for[batch]).mean())
        optimiser.step()
        with torch.no_grad():
            first.weight *= links[0]
            second.weight *= links[1]
    with torch.no_grad():
        second.bias.add_(torch.tensor(LEANING).log())
        hidden_step = max(float(first(inputs).max()), 1e-3) / 255
    description = JudgeDescription(version=version, centres=_short(centres), gains=_short(gains))
    return described(_int8(first, second, hidden_step), description)


def _links() -> tuple[Tensor, Tensor]:
    """The crack outputs have their own hidden units, which read only the grey-level profiles.

    Most cracks are at one site and most stain at another. Given colours, the network tells cracks by their site.
    """
    first, second = torch.ones(HIDDEN, VALUES), torch.ones(OUTPUTS, HIDDEN)
    first[:CRACK_UNITS, PROFILE_VALUES:] = second[CRACK, CRACK_UNITS:] = 0
    return first, second


def _short(numbers: Values) -> tuple[float, ...]:
    return tuple(round(number, 5) for number in numbers.tolist())


def _int8(first: nn.Linear, second: nn.Linear, hidden_step: float) -> Any:
    """Two fully connected operators are quicker to write out than the converter is to load."""
    graph = schema.SubGraphT(tensors=[], operators=[])
    code = schema.BuiltinOperator.FULLY_CONNECTED
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code, version=4)],
        subgraphs=[graph],
        buffers=[schema.BufferT()],
    )

    def tensor(content: NDArray[Any] | int, steps: list[float], zero: int = 0) -> int:
        """Constant, or one row of so many activations."""
        made = schema.TensorT(type=schema.TensorType.INT8)
        made.quantization = schema.QuantizationParametersT(scale=steps, zeroPoint=[zero] * len(steps))
        if isinstance(content, int):
            made.shape = [1, content]
        else:
            made.shape, made.buffer = list(content.shape), len(model.buffers)
            made.type = schema.TensorType.INT32 if content.dtype == np.int32 else made.type
            model.buffers.append(schema.BufferT(data=np.frombuffer(content.tobytes(), np.uint8)))
        graph.tensors.append(made)
        return len(graph.tensors) - 1

    source, step = tensor(VALUES, [INPUT_STEP]), INPUT_STEP
    graph.inputs = [source]
    activations = schema.ActivationFunctionType
    for layer, activation, next_step, zero in (
        (first, activations.RELU, hidden_step, -128),
        (second, activations.NONE, SCORE_STEP, 0),
    ):
        weights, biases = layer.weight.detach().numpy(), layer.bias.detach().numpy()
        steps = np.maximum(abs(weights).max(1), 1e-3) / 127
        codes, bias_codes = (weights / steps[:, None]).round(), (biases / (step * steps)).round()
        inputs = [source, tensor(codes.astype(np.int8), steps.tolist())]
        inputs.append(tensor(bias_codes.astype(np.int32), (step * steps).tolist()))
        source, step = tensor(len(weights), [next_step], zero), next_step
        operator = schema.OperatorT(inputs=inputs, outputs=[source])
        operator.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
        operator.builtinOptions = schema.FullyConnectedOptionsT(fusedActivationFunction=activation)
        graph.operators.append(operator)
    graph.outputs = [source]
    return model
