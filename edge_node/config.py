"""The node's file. `timberwatch nodes add` writes it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from protocol.mqtt import Broker, trusting
from protocol.signing import KEY_BYTES, NODE_NAME, NODE_NAME_RULE
from protocol.tuning import Join, Tuning
from protocol.vocabulary import Subject

SLEEPERS_SLOWING = 4
PI = "pi"
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}
URL_SCHEMES = ("rtsp", "rtsps", "http", "https")
# Also one that is mistyped, so that its password is not printed as part of a path.
LIKE_A_URL = re.compile(r"(?i).*://|(rtsp|http)s?:|[^/\\:]+:[^/\\]+@")


class NodeConfig(Tuning):
    name: str = Field(description="The name that the node was enrolled under.")
    watches: Subject = Field(description="`board` on a saw line, `pile` in the yard.")
    source: str | int = Field(
        repr=False, description="A folder, a video file, a camera's number, an RTSP or HTTP(S) URL, or `pi`."
    )
    broker: str = Field(description="As `mqtts://HOST:PORT`, or `mqtt://HOST:PORT` without TLS.")
    key: str = Field(repr=False, description="Signs every message. Keep it secret.")
    authority: str | None = Field(None, repr=False, description="The certificate that the broker's is signed by.")
    login: str | None = Field(None, description="At a broker of the site's own; by default the node's name.")
    password: str | None = Field(None, repr=False, description="With `login`.")
    model: Path | None = Field(None, description="A model file to use instead of the shipped one.")
    judge: Path | None = Field(None, description="The same for the network that judges log ends.")
    sleep_command: tuple[str, ...] = Field((), description="Run to sleep, with `{seconds}` replaced.")
    state: Path = Field(Path(), description="The folder for the outbox; by default the one that this file is in.")

    @field_validator("name")
    @classmethod
    def _fits_a_topic(cls, name: str) -> str:
        if not NODE_NAME.fullmatch(name):
            raise ValueError(f"must be {NODE_NAME_RULE}")
        return name

    @field_validator("source", mode="plain")
    @classmethod
    def _path_or_camera(cls, source: object) -> str | int:
        if isinstance(source, bool) or not isinstance(source, str | int) or source == "":
            raise ValueError(f"must be a folder, a video file, a camera's number or URL, or {PI}")
        if not str(source).isprintable():
            raise ValueError("holds a control character; put a Windows path in 'single quotes'")
        if LIKE_A_URL.match(str(source)):
            return _checked_url(str(source).strip())
        return int(source) if str(source).isdecimal() and len(str(source)) < 4 else str(source)

    @field_validator("broker")
    @classmethod
    def _is_an_address(cls, broker: str) -> str:
        if Broker.at(broker).login is not None:
            raise ValueError("must not hold a login: give that as `login` and `password`")
        return broker

    @field_validator("authority")
    @classmethod
    def _is_a_certificate(cls, authority: str) -> str:
        try:
            trusting(authority)
        except (OSError, TypeError, ValueError):
            raise ValueError("must be a whole certificate, from -----BEGIN CERTIFICATE----- to its end") from None
        return authority

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.join not in (None, Join.OFF) and self.watches is Subject.PILE:
            raise ValueError("join: only a line's pictures can be joined, and this node watches a pile")
        if self.sleep and not (self.is_camera and self.joining is Join.OFF):
            raise ValueError("sleep: only a camera that looks at intervals can sleep between them")
        if self.password and not self.login:
            raise ValueError("login: is missing, though there is a password")
        return self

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
            return path.absolute().parent / Path(os.path.expanduser(relative))  # noqa: PTH111 (Path's own raises on ~unknown)

        source = config.source if config.is_camera else str(beside(str(config.source)))
        model, judge = (file and beside(file) for file in (config.model, config.judge))
        return config.model_copy(
            update={"source": source, "model": model, "judge": judge, "state": beside(config.state)}
        )

    @property
    def broker_address(self) -> Broker:
        return replace(Broker.at(self.broker, self.authority), login=self.login, password=self.password)

    @property
    def source_url(self) -> str | None:
        """It may hold a password: show `source_label` instead."""
        return self.source if isinstance(self.source, str) and LIKE_A_URL.match(self.source) else None

    @property
    def source_label(self) -> str:
        """For people. Of a URL only the host is given, since some cameras take their password in the path."""
        if self.source_url:
            url = urlsplit(self.source_url)
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        if isinstance(self.source, int):
            return f"camera {self.source}"
        return "the Pi camera" if self.source == PI else self.source

    @property
    def is_camera(self) -> bool:
        return isinstance(self.source, int) or self.source == PI or self.source_url is not None

    @property
    def is_video(self) -> bool:
        path = Path(str(self.source))
        return not self.is_camera and path.suffix.lower() not in PICTURE_SUFFIXES and path.is_file()

    @property
    def joining(self) -> Join:
        moving = self.watches is Subject.BOARD and (self.is_camera or self.is_video)
        return self.join or (Join.FRAMES if moving else Join.OFF)

    @property
    def expected_look_interval_s(self) -> float:
        if self.look_interval_s:
            return self.look_interval_s
        if self.watches is Subject.PILE:
            return 600
        if not self.is_camera:
            return 60
        return 1 if self.joining is Join.OFF else 20

    @property
    def most_slowing(self) -> float:
        """Of a pile camera's interval, while nothing changes."""
        if not self.is_camera:
            return 1
        if self.longest_look_interval_s:
            return self.longest_look_interval_s / self.expected_look_interval_s
        return SLEEPERS_SLOWING if self.sleep else 1

    @property
    def outbox_bytes(self) -> int:
        return round(1e6 * self.outbox_mb)

    @property
    def orders_path(self) -> Path:
        return self.state / f"{self.name}.orders"

    @property
    def runs_path(self) -> Path:
        return self.state / f"{self.name}.runs"

    @property
    def models_path(self) -> Path:
        return self.state / f"{self.name}.models"

    @property
    def outbox_path(self) -> Path:
        """What was found under a mistaken `watches` must not use up the pictures."""
        return self.state / f"{self.name}.{self.watches}.outbox"


def _checked_url(source: str) -> str:
    """No message repeats any of it."""
    try:
        url = urlsplit(source)
        sound = url.scheme in URL_SCHEMES and url.hostname and url.hostname.encode("idna") and url.port != 0
    except ValueError:
        sound = False
    if not sound or "@" in url.path + url.query + url.fragment or url.fragment or " " in source:
        raise ValueError(
            "a camera's URL looks like rtsp://USER:PASSWORD@HOST/PATH, or the same with http or https; "
            "in a password, write / as %2F, ? as %3F, # as %23, @ as %40 and a space as %20"
        )
    return url.geturl()
