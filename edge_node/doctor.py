"""Checks a node, whether or not it is running. Nothing is reported, and no picture is used up."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from threading import Event

from edge_node.config import NodeConfig
from edge_node.node import pipeline_for
from edge_node.picture import Pixels
from edge_node.remote.steering import Steering
from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.choose import source_for
from edge_node.uplink.health import temperature_c
from edge_node.vision.known_answer import known_answer
from edge_node.vision.model import SHIPPED
from protocol.checkup import CLOCK_TOLERANCE_S, HOT_C, SET_THE_CLOCK, Check, State, broker_fault, disk_check
from protocol.errors import UserError
from protocol.mqtt import Connection
from protocol.probe import connects, round_trip
from protocol.signing import down_topic
from protocol.tuning import Join
from protocol.vocabulary import Subject, Unusable

FOR_THE_VIEW = {
    Unusable.TOO_DARK: "Add light, or check again by day.",
    Unusable.BLOWN_OUT: "Shade the lens, or shorten the exposure.",
    Unusable.BLURRED: "Clean and focus the lens; on a line, shorten the exposure.",
    Unusable.COVERED: "Take off the lens cap, and clear whatever is in front of it.",
    Unusable.NO_BOARD: "Lay a board under the camera, and check again.",
    Unusable.TOO_SMALL: "Move the camera closer, or raise its resolution.",
    Unusable.TOO_COARSE: "Move the camera closer, or raise its resolution.",
}


def check_node(own: NodeConfig, file: Path) -> Iterator[Check]:
    steering = Steering(own, only_looking=True)
    config = steering.config.model_copy(update=steering.models.files)
    pixels = yield from _camera(config, file)
    yield from _vision(config, pixels)
    yield disk_check(config.state, 10, 100 + config.outbox_mb)
    if (degrees := temperature_c()) is not None:
        state = State.WARNING if degrees >= HOT_C else State.OK
        yield Check("temperature", state, f"{degrees:.0f} °C", "Give it shade or air." * (degrees >= HOT_C))
    yield from _network(steering)


def _camera(config: NodeConfig, file: Path) -> Generator[Check, None, Pixels | None]:
    try:
        with closing(item for item in source_for(config, file).frames(Run(Event(), True, lambda _: None))) as items:
            first = next(items, None)
            if isinstance(first, Failure):  # a folder may hold a stray file
                first = next((item for item in items if isinstance(item, Frame)), first)
    except UserError as error:
        yield Check("camera", State.FAILED, str(error), f"Mend `source` in {file}.")
        return None
    if isinstance(first, Failure):
        fix = "Check its cable or address, and `source`. Stop the node first: most cameras serve one program at a time."
        yield Check("camera", State.FAILED, f"{first.name}: {first.cause}", fix if config.is_camera else "Replace it.")
    elif first is None:
        yield Check("camera", State.WARNING, f"{config.source_label} has no picture yet", "Put one there to check it.")
    else:
        height, width = first.pixels.shape[:2]
        yield Check("camera", State.OK, f"{config.source_label} gives {width} x {height} pixels")
        return first.pixels
    return None


def _vision(config: NodeConfig, pixels: Pixels | None) -> Iterator[Check]:
    try:
        pipeline = pipeline_for(config)
        known_answer(path := config.model or SHIPPED / f"{config.watches}.tflite", config.watches)
    except UserError as error:
        fix = "Mend or remove `model` and `judge` in the node's file; without them, install Timberwatch again."
        yield Check("model", State.FAILED, str(error), fix)
        return
    which = (
        "the shipped one"
        if not config.model
        else "the rolled-out one"
        if path.parent == config.models_path
        else path.name
    )
    yield Check("model", State.OK, f"{which} runs")
    if pixels is None or config.joining is Join.STRIPS:
        yield Check("view", State.UNKNOWN, "it takes a whole picture")
        return
    pipeline(pixels)  # the first run sets the network up
    started, look = time.perf_counter(), pipeline(pixels)
    took = f"{1000 * (time.perf_counter() - started):.0f} ms"
    if look.unusable:
        yield Check("view", State.WARNING, look.unusable, FOR_THE_VIEW.get(look.unusable, "Look at a snapshot."))
    elif config.watches is Subject.BOARD:
        yield Check("view", State.OK, f"{len(look.findings)} defects in {took}")
    elif look.findings:
        widths = sorted(end.box.width for end in look.findings)
        yield Check("view", State.OK, f"{len(widths)} log ends of about {widths[len(widths) // 2]} pixels, in {took}")
    else:
        yield Check("view", State.WARNING, "no log ends", "Point the camera at the pile's face, or move it closer.")


def _network(steering: Steering) -> Iterator[Check]:
    config, broker, echo = steering.config, steering.broker, None
    with Connection(broker, config.name, steering.passwords, down_topic(config.name)) as connection:
        if not connects(connection):
            ours = "It was revoked, or its file replaced: `timberwatch nodes add --replace` makes a new one."
            theirs = f"At the broker, add the login {config.login} with the password in the node's file."
            yield broker_fault(broker, connection.trouble, theirs if config.login else ours)
            yield Check("round trip", State.UNKNOWN, "it takes the broker")
        else:
            yield Check("broker", State.OK, f"logged in at {broker.url}")
            if (echo := round_trip(connection, config.name, steering.keys[0])) is None:
                fix = "Run `timberwatch doctor --data DIR` on the aggregator. If that is well, `nodes add --replace`."
                yield Check("round trip", State.FAILED, "the aggregator does not answer", fix)
            elif (enrolled := Subject.PILE if echo.answer.pile else Subject.BOARD) is not config.watches:
                yield Check(
                    "round trip", State.FAILED, f"it is enrolled for a {enrolled}", f'Set watches = "{enrolled}".'
                )
            else:
                yield Check("round trip", State.OK, f"to the database and back in {echo.took_ms} ms")
    if echo is None:
        yield Check("clock", State.UNKNOWN, "it takes the aggregator's")
    elif abs(offset_s := echo.clock_offset_ms / 1000) <= CLOCK_TOLERANCE_S:
        yield Check("clock", State.OK, f"within {abs(offset_s):.1f} s of the aggregator's")
    else:
        found = f"{abs(offset_s):,.0f} s {'ahead of' if offset_s > 0 else 'behind'} the aggregator's"
        why = "Reports are placed without it, unless the node starts and stops again while the link is down."
        yield Check("clock", State.WARNING, found, f"{why} {SET_THE_CLOCK}")
