"""Small files that must be whole, and may hold keys."""

import os
from pathlib import Path
from tempfile import mkstemp


def replace_privately(path: Path, content: bytes) -> None:
    """Only the owner can read it, and a power cut leaves the old one or the new."""
    handle, draft = mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":
        os.fsync(folder := os.open(path.parent, os.O_RDONLY))
        os.close(folder)
