"""Places a report in time without trusting the node's wall clock."""

from collections.abc import Mapping

from protocol import wire_pb2 as wire

AGREEMENT_MS = 30  # a wall clock this near to the estimate is kept; any more would upset the pairing of faces
LONGEST_DELAY_MS = 60_000  # MQTT's keepalive ends a connection that stalls for longer
MOST_DRIFT = 0.001


def steadied(booted_ms: int, implied_before_ms: int, implied_ms: int, elapsed_ms: int) -> int:
    """A boot's start, given the one that a new heartbeat implies. Delay on the link only ever makes that later."""
    if implied_ms - booted_ms > LONGEST_DELAY_MS:
        return implied_ms  # our own clock was set
    if abs(implied_ms - implied_before_ms) <= min(AGREEMENT_MS, elapsed_ms / 10):
        return min(implied_ms, implied_before_ms)  # the same: a stalled link delays no two heartbeats alike
    return min(implied_ms, booted_ms + int(MOST_DRIFT * elapsed_ms))


def capture_time(
    captured: wire.Clock, booted_ms: Mapping[int, int], enrolled_ms: int, received_ms: int
) -> tuple[int, bool]:
    """The time on our clock, and whether it is uncertain. `booted_ms` holds the start of every boot that was heard."""
    if captured.boot_id in booted_ms:
        estimate = booted_ms[captured.boot_id] + captured.monotonic_ms
        agrees = abs(captured.wall_ms - estimate) <= AGREEMENT_MS
        return max(0, min(captured.wall_ms if agrees else estimate, received_ms)), False
    # A boot that was never heard is over, so it cannot have seen anything since the latest one began.
    # Nor before it was enrolled, though a board without a clock battery may say 1970.
    latest = min(max(booted_ms.values(), default=received_ms), received_ms)
    return max(0, min(max(captured.wall_ms or latest, enrolled_ms), latest)), True
