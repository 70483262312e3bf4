"""What a node makes of its file, on its own machine."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from protocol.mqtt import Broker
from protocol.node_file import PI, NodeFile
from protocol.tuning import Join
from protocol.vocabulary import Subject

SLEEPERS_SLOWING = 4
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}


class NodeConfig(NodeFile):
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
    def source_label(self) -> str:
        """For people. Of a URL only the host is given, since some cameras take their password in the path."""
        if self.source_url:
            url = urlsplit(self.source_url)
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        if isinstance(self.source, int):
            return f"camera {self.source}"
        return "the Pi camera" if self.source == PI else self.source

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
