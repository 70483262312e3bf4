"""The source that a node's file names."""

from pathlib import Path

from edge_node.config import NodeConfig
from edge_node.sources.base import Source
from edge_node.sources.camera import Camera
from edge_node.sources.folder import Folder
from edge_node.sources.video import Video
from protocol.errors import SetupError

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}


def source_for(config: NodeConfig, config_file: Path) -> Source:
    if isinstance(config.source, int):
        return Camera(config.source, config.expected_look_interval_s)
    path = Path(config.source)
    if not path.exists():
        raise SetupError(f"{config_file}: source: {path} does not exist")
    if path.is_dir() or path.suffix.lower() in PICTURE_SUFFIXES:
        return Folder(path, ignore=(config_file, config.outbox_path, Path(f"{config.outbox_path}-wal")))
    return Video(path, config.look_interval_s)
