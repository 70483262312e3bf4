"""Writes a model's description into its LiteRT file."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from pydantic import BaseModel

from edge_node.vision.model import METADATA_NAME, Description, Model


def attach(model: Any, name: bytes, content: bytes) -> None:
    """To the metadata of a `schema.ModelT`, in place of what it has by that name."""
    entry = next((entry for entry in model.metadata or () if entry.name == name), None)
    if entry is None:
        entry = schema.MetadataT(name=name, buffer=len(model.buffers))
        model.buffers.append(schema.BufferT())
        model.metadata = [*(model.metadata or ()), entry]
    model.buffers[entry.buffer].data = np.frombuffer(content, np.uint8)


def described(model: Any, description: BaseModel) -> bytes:
    """The file for `model`, which is a `schema.ModelT`."""
    attach(model, METADATA_NAME, description.model_dump_json().encode())
    return packed(model)


def redescribed(model: Model, description: Description) -> Model:
    return Model(description, described(flatbuffer_utils.read_model_from_bytearray(model.content), description))


def packed(model: Any) -> bytes:
    # The converter names tensors after Python classes; that is a tenth of the file, and no use to a node.
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        tensor.name = str(index).encode()
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))
