import logging
from threading import Thread

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from edge_node.vision.known_answer import agrees, known_answer
from edge_node.vision.model import SHIPPED, without_native_messages

TASKS = "board", "pile", "judge"


@pytest.mark.parametrize("task", TASKS)
def test_other_kernels_give_the_known_answer_though_they_round_otherwise(task, monkeypatch):
    known = known_answer(SHIPPED / f"{task}.tflite", task)

    def by_the_book(**options):
        return Interpreter(**options, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)

    for module in ("model", "known_answer"):
        monkeypatch.setattr(f"edge_node.vision.{module}.Interpreter", by_the_book)
    assert agrees(known_answer(SHIPPED / f"{task}.tflite", task), known)


@pytest.mark.parametrize("task", TASKS)
def test_spoilt_weights_do_not(task, tmp_path):
    content = (SHIPPED / f"{task}.tflite").read_bytes()
    network = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    network.allocate_tensors()
    tensors = (network.get_tensor(each["index"]) for each in network.get_tensor_details() if each["dtype"] is np.int8)
    weights = next(each for each in tensors if each.size > 400 and each.any() and each.tobytes() in content)
    (spoilt := tmp_path / "spoilt").write_bytes(content.replace(weights.tobytes(), weights.tobytes()[::-1]))
    assert not agrees(known_answer(spoilt, task), known_answer(SHIPPED / f"{task}.tflite", task))


def test_another_threads_message_is_not_swallowed_while_a_model_is_tried(capfd, monkeypatch):
    with open(2, "w", closefd=False) as stderr:
        monkeypatch.setattr(logging.getLogger(), "handlers", [logging.StreamHandler(stderr)])
        with without_native_messages():
            (other := Thread(target=logging.error, args=["cannot reach the broker"])).start()
            other.join(0.2)
        other.join()
    assert "cannot reach the broker" in capfd.readouterr().err
