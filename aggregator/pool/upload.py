"""A zip file of sound boards, from the request that brings it to the end of its lesson."""

import lzma
import shutil
import zlib
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile, is_zipfile

from protocol.errors import InputError

MAX_ZIP_BYTES, MAX_UNPACKED_BYTES = 1_000_000_000, 2_000_000_000
MAX_FILES, LONGEST_NAME = 10_000, 250
KEPT_FREE_BYTES = 200_000_000  # for the reports, whose database shares the disk
PREFIX, FILE_NAME = ".upload-", "boards.zip"


def check_room(data: Path, size: int) -> None:
    if shutil.disk_usage(data).free < (needed := size + KEPT_FREE_BYTES):
        raise InputError(f"this takes {needed // 10**6} MB free on the aggregator's disk; send fewer pictures")


def check_zipped(file: IO[bytes]) -> None:
    if not is_zipfile(file):
        raise InputError("this is not a zip file; put the pictures into one folder, and compress that")


def folder_of(data: Path, lesson_id: int) -> Path:
    return data / f"{PREFIX}{lesson_id}"


def keep(data: Path, lesson_id: int, file: IO[bytes]) -> None:
    """There is one lesson at a time, so any other upload was left by a power cut."""
    for stale in data.glob(f"{PREFIX}*"):
        shutil.rmtree(stale, ignore_errors=True)
    (folder := folder_of(data, lesson_id)).mkdir(0o700)
    file.seek(0)
    with (folder / FILE_NAME).open("wb") as kept:
        shutil.copyfileobj(file, kept)


def discard(data: Path, lesson_id: int) -> None:
    shutil.rmtree(folder_of(data, lesson_id), ignore_errors=True)


def unpacked(data: Path, lesson_id: int) -> Path:
    """`zipfile` keeps every name within the folder, makes no link, and gives no file more than its stated size."""
    folder = folder_of(data, lesson_id)
    (pictures := folder / "pictures").mkdir()
    try:
        with ZipFile(folder / FILE_NAME) as archive:
            entries = archive.infolist()
            size = sum(entry.file_size for entry in entries)
            if len(entries) > MAX_FILES or size > MAX_UNPACKED_BYTES:
                most = MAX_UNPACKED_BYTES // 10**6
                raise InputError(f"a zip file may hold {MAX_FILES} files and {most} MB; a few hundred pictures will do")
            if any(len(entry.filename) > LONGEST_NAME for entry in entries):
                raise InputError(f"a name in the zip file may have {LONGEST_NAME} characters, with its folders")
            if any(entry.flag_bits & 1 for entry in entries):
                raise InputError("the zip file has a password; make one without")
            check_room(data, size)
            archive.extractall(pictures)
    except (BadZipFile, NotImplementedError, EOFError, ValueError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"the zip file cannot be unpacked ({cause}); make it again") from error
    return pictures
