"""A node's settings as the aggregator gives them: those of its file, each of which may be left to that."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ConfigDict, Field, create_model, model_validator

from protocol.node_file import NodeFile
from protocol.tuning import Tuning
from protocol.typed_file import TypedFile

ON_THE_NODE = NodeFile.model_fields.keys() - Tuning.model_fields.keys()

if TYPE_CHECKING:
    _Nullable = Tuning
else:
    _Nullable = create_model(
        "_Nullable",
        __base__=TypedFile,
        **{
            name: (Annotated[field.annotation | None, Field(description=field.description), *field.metadata], None)
            for name, field in Tuning.model_fields.items()
        },
    )


class Settings(_Nullable):
    """Null leaves one to the node's own file."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"look_interval_s": 300, "sleep": None}]})

    @model_validator(mode="before")
    @classmethod
    def _none_that_could_cut_it_off(cls, values: Any) -> Any:
        if isinstance(values, dict) and (own := sorted(values.keys() & ON_THE_NODE)):
            raise ValueError(f"{own[0]}: can be changed only in the node's own file")
        return values


UNTUNED = Settings()
