"""Writes a model's description into its LiteRT file."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from pydantic import BaseModel

from edge_node.vision.model import METADATA_NAME


def described(model: Any, description: BaseModel) -> bytes:
    """The file for `model`, which is a `schema.ModelT`."""
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(description.model_dump_json().encode(), np.uint8)
    entry.name, entry.buffer = METADATA_NAME, len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [*(model.metadata or ()), entry]
    # The converter names tensors after Python classes; that is a tenth of the file, and no use to a node.
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        tensor.name = str(index).encode()
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))
