"""The source that a node's file names."""

from functools import partial
from pathlib import Path

from edge_node.config import NodeConfig
from edge_node.sources import capture
from edge_node.sources.base import Source
from edge_node.sources.camera import Camera
from edge_node.sources.folder import Folder
from edge_node.sources.pi import pi
from edge_node.sources.reader import Feed
from edge_node.sources.video import Video
from edge_node.sources.web import web
from protocol.errors import SetupError
from protocol.tuning import Join


def source_for(config: NodeConfig, config_file: Path) -> Source:
    joined = config.joining is not Join.OFF
    if config.is_camera:
        interval_s = config.expected_look_interval_s
        return Camera(
            config.source_label, _feed(config), None if joined else interval_s, once_s=interval_s, sparing=config.sleep
        )
    path = Path(str(config.source))
    if not path.exists():
        raise SetupError(f"{config_file}: source: {path} does not exist")
    if config.is_video:
        return Video(path, None if joined else config.look_interval_s)
    outbox = (Path(f"{config.outbox_path}{suffix}") for suffix in ("", "-wal", ".damaged"))
    return Folder(
        path, (config_file, config.orders_path, config.runs_path, config.models_path, *outbox), in_sequence=joined
    )


def _feed(config: NodeConfig) -> Feed:
    if url := config.source_url:
        return partial(capture.rtsp if url.startswith("rtsp") else web, url)
    return partial(capture.local, config.source) if isinstance(config.source, int) else pi
