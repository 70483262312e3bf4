"""A model file: an int8 LiteRT network, with its description in the file's own metadata."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Literal, Self

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from pydantic import BaseModel, Field, ValidationError

from protocol.errors import SetupError
from protocol.signing import MAX_MODEL_BYTES
from protocol.vocabulary import Kind, Subject

SHIPPED = Path(__file__).parents[1] / "models"
METADATA_NAME = b"timberwatch"
REVIEWER_NAME = b"timberwatch.reviewer"  # a whole LiteRT file inside the detector's
SOUND_NAME = b"timberwatch.sound"  # and so is the autoencoder of sound wood

SIDE_STEP = 32  # the sides of an input are multiples of the network's deepest stride

_SILENCING = RLock()

Cut = Literal["fixed", "otsu"]


class Description(BaseModel, frozen=True):
    format: Literal[1] = 1
    subject: Subject
    version: int = Field(ge=1, lt=2**32)
    kinds: tuple[Kind, ...] = Field(min_length=1, description="In the order of the score channels.")
    threshold: float = Field(gt=0, lt=1, description="The least confidence that is reported by default.")
    width: int = Field(gt=0, multiple_of=SIDE_STEP, description="Of the frames that the network learned from.")
    height: int = Field(gt=0, multiple_of=SIDE_STEP)
    timber_px: int = Field(gt=0, description="The board width, or log diameter, that the network reads best.")
    outline_cut: Cut = Field(
        default="fixed", description="How outlines are cut: at a fixed level, or by Otsu's method."
    )


class SoundDescription(BaseModel, frozen=True):
    format: Literal[1] = Field(default=1, description="Changes whenever the prepared picture does.")
    threshold: float = Field(ge=0.5, le=1, description="An unknown finding has a confidence above this.")


@dataclass(frozen=True)
class SoundModel:
    """The autoencoder."""

    description: SoundDescription
    content: bytes

    def interpreter(self, height: int, width: int) -> Interpreter:
        return _sized(self.content, height, width)


@dataclass(frozen=True)
class Model:
    description: Description
    content: bytes

    @classmethod
    def load(cls, subject: Subject, path: Path | None = None) -> Self:
        """The model in `path`, or the shipped one for `subject`."""
        path = path or SHIPPED / f"{subject}.tflite"
        description, content = read_described(path, Description)
        if description.subject is not subject:
            raise SetupError(f"{path}: this model is for a {description.subject}, not a {subject}")
        model = cls(description, content)
        with trial_run(path):
            model.interpreter(SIDE_STEP, SIDE_STEP)
            if model.reviewer:
                Interpreter(model_content=model.reviewer).allocate_tensors()
            if sound := model.sound:
                sound.interpreter(SIDE_STEP, SIDE_STEP)
        return model

    @property
    def reviewer(self) -> bytes:
        """The second network, which a board model may have. Empty if there is none."""
        return metadata(self.content, REVIEWER_NAME)

    @property
    def sound(self) -> SoundModel | None:
        """The autoencoder, which a board model may have."""
        if not (content := metadata(self.content, SOUND_NAME)):
            return None
        Interpreter(model_content=content)  # verifies the offsets that reading the metadata follows
        return SoundModel(SoundDescription.model_validate_json(metadata(content)), content)

    def interpreter(self, height: int, width: int) -> Interpreter:
        return _sized(self.content, height, width)


def _sized(file: bytes, height: int, width: int) -> Interpreter:
    """The network, ready to run on one thread at this input size.

    It is fully convolutional, so only the constant target sizes of its upsampling steps tie it to
    one size. XNNPACK needs those constant, so they are rewritten here instead of being inputs.
    """
    content = bytearray(file)
    root = schema.Model.GetRootAs(content)
    graph = root.Subgraphs(0)
    built_height = graph.Tensors(graph.Inputs(0)).Shape(1) - 2  # less the border
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        if root.OperatorCodes(operator.OpcodeIndex()).BuiltinCode() == schema.BuiltinOperator.RESIZE_BILINEAR:
            stride = built_height // graph.Tensors(operator.Outputs(0)).Shape(1)
            size = root.Buffers(graph.Tensors(operator.Inputs(1)).Buffer()).DataAsNumpy().view(np.int32)
            size[:] = height // stride, width // stride
    interpreter = Interpreter(model_content=bytes(content), num_threads=1)
    interpreter.resize_tensor_input(graph.Inputs(0), input_shape(height, width))
    interpreter.allocate_tensors()
    return interpreter


def input_shape(height: int, width: int) -> list[int]:
    """A network takes its picture with a black border of one pixel, and two pixels side by side as one."""
    return [1, height + 2, width // 2 + 1, 6]


def read_described[Described: BaseModel](path: Path, kind: type[Described]) -> tuple[Described, bytes]:
    """The description and the content of any model file."""
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise SetupError(f"{path}: a model file may have {MAX_MODEL_BYTES // 10**6} MB at most")
        content = path.read_bytes()
        Interpreter(model_content=content)  # verifies the offsets that reading the metadata follows
        return kind.model_validate_json(metadata(content)), content
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        if wrong := [
            fault["input"] for fault in error.errors() if fault["loc"] == ("subject",) and fault["type"] != "missing"
        ]:
            raise SetupError(f"{path}: this model is for another task ({wrong[0]!s:.40})") from error
        raise SetupError(f"{path}: has no description that this version of Timberwatch can read") from error
    except ValueError as error:
        raise SetupError(f"{path}: not a model file, or a damaged one") from error


@contextmanager
def trial_run(path: Path) -> Iterator[None]:
    """Round the first use of a model, so that a bad one fails at the start."""
    try:
        with without_native_messages():
            yield
    except (RuntimeError, ValueError, IndexError) as error:
        raise SetupError(f"{path}: LiteRT cannot run this model: {error}") from error


@contextmanager
def without_native_messages() -> Iterator[None]:
    """LiteRT announces XNNPACK on standard error the first time, and has no setting against that."""
    with _SILENCING, ExitStack() as undo:
        for handler in logging.getLogger().handlers:  # another thread's line waits, or it would vanish too
            handler.acquire()
            undo.callback(handler.release)
        undo.callback(os.close, kept := os.dup(2))
        undo.callback(os.dup2, kept, 2)
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield


def metadata(content: bytes, name: bytes = METADATA_NAME) -> bytes:
    root = schema.Model.GetRootAs(content)
    for entry in map(root.Metadata, range(root.MetadataLength())):
        if entry.Name() == name:
            return bytes(root.Buffers(entry.Buffer()).DataAsNumpy())
    return b""
