"""Runs a model before it is rolled out, for the answer that each node must then get from it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel

from aggregator.fleet.models import Examined, Task
from protocol.errors import SetupError


class _AnyModel(BaseModel):
    subject: Literal["board", "pile", "condition"]
    version: int


def examine(content: bytes, name: str) -> Examined:
    from edge_node.vision.known_answer import known_answer  # slow to import, and large
    from edge_node.vision.model import read_described

    with TemporaryDirectory() as scratch:
        (path := Path(scratch) / "model").write_bytes(content)
        try:
            described, _ = read_described(path, _AnyModel)
            task = Task.JUDGE if described.subject == "condition" else Task(described.subject)
            return Examined(task, described.version, content, known_answer(path, task))
        except SetupError as error:
            raise SetupError(str(error).replace(str(path), name)) from error
