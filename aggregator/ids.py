"""What can be a row's id. A database fails on a larger number, where it should find nothing."""

from typing import Annotated

from pydantic import Field

ID_LIMIT = 2**63

OptionalId = Annotated[int | None, Field(ge=0, lt=ID_LIMIT)]
