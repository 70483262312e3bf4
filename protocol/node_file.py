"""The node's file, which the aggregator writes and the node reads. Nothing here looks at a disk."""

import re
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from protocol.mqtt import Broker, trusting
from protocol.signing import KEY_BYTES, NODE_NAME, NODE_NAME_RULE
from protocol.tuning import Join, Tuning, misfit
from protocol.vocabulary import Subject

PI = "pi"
URL_SCHEMES = ("rtsp", "rtsps", "http", "https")
# Also one that is mistyped, so that its password is not printed as part of a path.
LIKE_A_URL = re.compile(r"(?i).*://|(rtsp|http)s?:|[^/\\:]+:[^/\\]+@")


class NodeFile(Tuning):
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

    @field_validator("model", "judge", "state")
    @classmethod
    def _has_no_escapes[Place](cls, path: Place) -> Place:
        """In double quotes, the \\t of D:\\timber is a tab."""
        if not str(path).isprintable():
            raise ValueError("holds a control character; put a Windows path in 'single quotes'")
        return path

    @field_validator("source", mode="plain")
    @classmethod
    def _path_or_camera(cls, source: object) -> str | int:
        if isinstance(source, bool) or not isinstance(source, str | int) or source == "":
            raise ValueError(f"must be a folder, a video file, a camera's number or URL, or {PI}")
        if LIKE_A_URL.match(str(cls._has_no_escapes(source))):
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
        except OSError, TypeError, ValueError:
            raise ValueError("must be a whole certificate, from -----BEGIN CERTIFICATE----- to its end") from None
        return authority

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if fault := misfit(self, self.watches):
            raise ValueError(fault)
        if self.sleep and not (self.is_camera and (self.watches is Subject.PILE or self.join is Join.OFF)):
            raise ValueError("sleep: only a camera that looks at intervals can sleep between them")
        if self.password and not self.login:
            raise ValueError("login: is missing, though there is a password")
        return self

    @field_validator("key")
    @classmethod
    def _is_a_key(cls, key: str) -> str:
        if len(key) != 2 * KEY_BYTES or set(key.lower()) - set("0123456789abcdef"):
            raise ValueError(f"must be the {2 * KEY_BYTES} hexadecimal digits that it was enrolled with")
        return key

    @property
    def source_url(self) -> str | None:
        """It may hold a password: show `source_label` instead."""
        return self.source if isinstance(self.source, str) and LIKE_A_URL.match(self.source) else None

    @property
    def is_camera(self) -> bool:
        return isinstance(self.source, int) or self.source == PI or self.source_url is not None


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
