"""When a camera looks next: at the same moments as the others of its place, and less often while nothing changes."""

from threading import Event

from edge_node.clock import Timekeeper, monotonic_ms

QUIET_LOOKS = 3  # in a row, before the interval doubles
POLL_S = 0.2  # a wait does not count the time for which the machine was suspended


class Schedule:
    """Shared by the thread that looks and the one that sends."""

    def __init__(self, timekeeper: Timekeeper | None = None) -> None:
        self.glimpse = Event()  # set while a snapshot is wanted
        self.next_ms: int | None = None  # on the monotonic clock; None unless it is waiting for that
        self.slowing, self._quiet, self._timekeeper = 1, 0, timekeeper or Timekeeper()

    def saw(self, change: bool, most_slowing: float) -> None:
        self._quiet = 0 if change else self._quiet + 1
        if change:
            self.slowing = 1
        elif self._quiet % QUIET_LOOKS == 0 and 2 * self.slowing <= most_slowing:
            self.slowing *= 2

    def due_ms(self, last_ms: int, interval_s: float) -> int:
        usual_ms = max(1, round(1000 * interval_s))
        if (ahead_ms := self._timekeeper.ahead_ms) is None:
            return last_ms + self.slowing * usual_ms
        earliest_ms = last_ms + usual_ms // 4  # a look may have come a little before its moment
        return earliest_ms + (self._timekeeper.phase_ms - ahead_ms - earliest_ms) % (self.slowing * usual_ms)

    def wait(self, stop: Event, last_ms: int, interval_s: float, for_a_glimpse: bool = False) -> bool:
        """False if it has ended early, for a snapshot."""
        try:
            while (left_ms := (due_ms := self.due_ms(last_ms, interval_s)) - monotonic_ms()) > 0:
                if for_a_glimpse and self.glimpse.is_set():
                    return False
                self.next_ms = due_ms
                if stop.wait(min(POLL_S, left_ms / 1000)):
                    break
            return True
        finally:
            self.next_ms = None
