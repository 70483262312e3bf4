"""What a node keeps of its orders across a restart. It has a file of its own, so that it outlives a damaged outbox."""

import logging
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from protocol.errors import SetupError
from protocol.private_file import replace_privately

log = logging.getLogger(__name__)


class Slot(BaseModel):
    """For one of a node's networks. Models are named by their SHA-256."""

    proven: str | None = None  # None for the node's own
    rollout: int = 0  # the latest that has been checked
    on_trial: str | None = None
    starts: int = 0  # of that trial, without a clean stop or a look
    looks: int = 0
    fault: str = ""  # why it was rolled back


class Kept(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    format: Literal[1] = 1
    enrolment: int  # from the key in the node's file: a new file starts afresh
    orders: bytes = b""
    settings: str = "{}"  # the latest that could be followed
    keys: list[bytes] = []  # the present one and the one before, once they have been rotated
    key_salt: bytes = b""
    authority: str | None = None
    slots: dict[str, Slot] = {}

    @classmethod
    def read(cls, path: Path, enrolment: int) -> Self:
        try:
            kept = cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls(enrolment=enrolment)
        except OSError as error:
            raise SetupError(f"{path}: {error.strerror}") from error
        except ValidationError as error:
            if any(fault["loc"] == ("format",) for fault in error.errors()):
                raise SetupError(f"{path}: written by a later version of Timberwatch; upgrade this one") from None
            log.error("%s is damaged. If this node's key was ever rotated, it now needs `nodes add --replace`", path)
            return cls(enrolment=enrolment)
        return kept if kept.enrolment == enrolment else cls(enrolment=enrolment)

    def write(self, path: Path) -> None:
        replace_privately(path, self.model_dump_json().encode())
