"""Small files that must be whole, and may hold keys."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp


def touch_privately(path: Path) -> None:
    if not path.exists():
        path.touch(0o600)
        _hand_over(path)


def replace_privately(path: Path, content: bytes) -> None:
    """Only the owner can read it, and a power cut leaves the old one or the new."""
    handle, draft = mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        _hand_over(Path(draft))
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":
        os.fsync(folder := os.open(path.parent, os.O_RDONLY))
        os.close(folder)


def _hand_over(path: Path) -> None:
    """What root makes in a service's folder must not lock that service out."""
    if os.name == "posix" and os.geteuid() == 0:
        folder = path.parent.stat()
        with suppress(PermissionError):
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
