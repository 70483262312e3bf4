"""What a model's networks answer to a fixed pattern. An int8 file can load somewhere and still answer wrongly."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from edge_node.vision.judge import Judge
from edge_node.vision.model import SIDE_STEP, Model, trial_run
from protocol.vocabulary import Subject

SIDE = 3 * SIDE_STEP
SAMPLES = 64  # of each output
TOLERANCE = 0.1  # of an output's spread, plus a step: processors round differently


def known_answer(path: Path, task: str) -> list[float]:
    """`task` is a subject, or `judge`. In steps of each output's own."""
    if task == "judge":
        Judge.load(path)
        networks = [Interpreter(model_path=str(path))]
    else:
        model = Model.load(Subject(task), path)
        networks = [
            model.interpreter(SIDE, SIDE),
            *([Interpreter(model_content=model.reviewer)] if model.reviewer else []),
            *([sound.interpreter(SIDE, SIDE)] if (sound := model.sound) else []),
        ]
    with trial_run(path):
        return [value for network in networks for value in answer_of(network)]


def answer_of(network: Interpreter) -> list[float]:
    network.allocate_tensors()
    for each in network.get_input_details():
        at = np.arange(np.prod(each["shape"]))
        waves = abs(at * 7 // 6 % 120 - 60) + abs(at // 53 % 90 - 45) - 50  # whole numbers, the same on every machine
        network.set_tensor(each["index"], waves.reshape(each["shape"]).astype(each["dtype"]))
    network.invoke()
    outputs = (network.get_tensor(each["index"]).ravel() for each in network.get_output_details())
    return [float(output[at * 7919 % len(output)]) for output in outputs for at in range(SAMPLES)]


def agrees(answer: Sequence[float], known: Sequence[float]) -> bool:
    if len(answer) != len(known):
        return False
    here, there = (np.reshape(list(values), (-1, SAMPLES)) for values in (answer, known))
    return bool((abs(here - there).mean(1) <= 1 + TOLERANCE * there.std(1)).all())
