"""The feed of a Raspberry Pi's own camera, through the rpicam commands."""

import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

from edge_node import clock
from edge_node.sources.mjpeg import Splitter
from edge_node.sources.reader import POLL_S, Demand, Shot
from protocol.errors import InputError

BOTH = ("--nopreview", "--verbose=0", "--quality", "90", "--output", "-")
STILL = ("rpicam-still", "--timeout", "2000", *BOTH)  # at the sensor's full size, once the exposure has settled
VIDEO = ("rpicam-vid", "--timeout", "0", "--codec", "mjpeg", "--width", "1280", "--height", "720", "--flush", *BOTH)
CHUNK_BYTES = 1 << 20
LAST_WORDS_BYTES = 200


def pi(demand: Demand) -> Iterator[Shot]:
    command = STILL if demand.single else VIDEO
    with ExitStack() as stack:
        complaints = stack.enter_context(TemporaryFile())
        try:
            program = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=complaints)
        except OSError as error:
            raise InputError(f"{command[0]} cannot be run: {error.strerror}; install rpicam-apps") from error
        stack.enter_context(program)
        stack.callback(program.kill)
        assert program.stdout
        splitter = Splitter()
        while not demand.closed.is_set():
            if not select.select([program.stdout], [], [], POLL_S)[0]:
                continue
            if not (chunk := os.read(program.stdout.fileno(), CHUNK_BYTES)):
                complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - LAST_WORDS_BYTES))
                words = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise InputError(f"{command[0]} has ended: {words or 'it gave no reason'}")
            yield from (Shot(content, clock.now()) for content in splitter.feed(chunk))
