"""The node's file. `timberwatch nodes add` writes it."""

import os
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from protocol.signing import KEY_BYTES, NODE_NAME, NODE_NAME_RULE
from protocol.typed_file import TypedFile
from protocol.vocabulary import Face, Subject

DEFAULT_MQTT_PORT = 1883
DAY_S = 86_400


class NodeConfig(TypedFile):
    name: str = Field(description="The name that the node was enrolled under.")
    watches: Subject = Field(description="`board` on a saw line, `pile` in the yard.")
    source: str | int = Field(description="A folder, a video file or a camera's number.")
    broker: str = Field(description="As `mqtt://HOST:PORT`.")
    key: str = Field(repr=False, description="Signs every message. Keep it secret.")
    look_interval_s: float | None = Field(
        None,
        gt=0,
        le=DAY_S,
        description="Time between a camera's looks: by default 1 on a line, 600 at a pile. From a video, "
        "by default, every frame is taken. A place's data is fresh for three intervals (60 on a line fed by files).",
    )
    face: Face = Field(Face.TOP, description="The face of the boards that this camera sees.")
    model: Path | None = Field(None, description="A model file to use instead of the shipped one.")
    judge: Path | None = Field(None, description="The same for the network that judges log ends.")
    min_confidence: float | None = Field(None, ge=0.01, lt=1, description="By default the model's own threshold.")
    preview_interval_s: float = Field(
        60, ge=0, description="The least time between two small pictures for the page. 0 sends one with every report."
    )
    heartbeat_s: float = Field(10, ge=0.1, le=3600, description="A node is down after three missed heartbeats.")
    state: Path = Field(Path(), description="The folder for the outbox; by default the one that this file is in.")
    outbox_mb: float = Field(256, ge=0.01, description="How much the outbox may hold.")

    @field_validator("name")
    @classmethod
    def _fits_a_topic(cls, name: str) -> str:
        if not NODE_NAME.fullmatch(name):
            raise ValueError(f"must be {NODE_NAME_RULE}")
        return name

    @field_validator("source", mode="plain")
    @classmethod
    def _path_or_camera(cls, source: object) -> str | int:
        if isinstance(source, bool) or not isinstance(source, str | int) or source == "" or "://" in str(source):
            raise ValueError("must be a folder, a video file or a camera's number (network cameras are not supported)")
        if not str(source).isprintable():
            raise ValueError("holds a control character; put a Windows path in 'single quotes'")
        return int(source) if str(source).isdecimal() and len(str(source)) < 4 else str(source)

    @field_validator("broker")
    @classmethod
    def _is_an_address(cls, broker: str) -> str:
        url = urlsplit(broker)
        if url.scheme != "mqtt" or not url.hostname or url.port == 0 or url.username or url.path.strip("/"):
            raise ValueError("must look like mqtt://127.0.0.1:1883")
        url.hostname.encode("idna")  # what a socket will do with it, and fail on
        return broker

    @field_validator("key")
    @classmethod
    def _is_a_key(cls, key: str) -> str:
        if len(key) != 2 * KEY_BYTES or set(key.lower()) - set("0123456789abcdef"):
            raise ValueError(f"must be the {2 * KEY_BYTES} hexadecimal digits that `nodes add` wrote")
        return key

    @classmethod
    def read(cls, path: Path) -> Self:
        """Relative paths start from the file's folder."""
        config = super().read(path)

        def beside(relative: Path | str) -> Path:
            return path.parent / Path(os.path.expanduser(relative))  # noqa: PTH111 (Path's own raises on ~unknown)

        source = str(beside(config.source)) if isinstance(config.source, str) else config.source
        model, judge = (file and beside(file) for file in (config.model, config.judge))
        return config.model_copy(
            update={"source": source, "model": model, "judge": judge, "state": beside(config.state)}
        )

    @property
    def broker_address(self) -> tuple[str, int]:
        url = urlsplit(self.broker)
        return url.hostname or "", url.port or DEFAULT_MQTT_PORT

    @property
    def expected_look_interval_s(self) -> float:
        if self.look_interval_s:
            return self.look_interval_s
        if self.watches is Subject.PILE:
            return 600
        return 1 if isinstance(self.source, int) else 60

    @property
    def outbox_path(self) -> Path:
        """What was found under a mistaken `watches` must not use up the pictures."""
        return self.state / f"{self.name}.{self.watches}.outbox"
