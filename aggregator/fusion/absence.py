"""What, short of a removal, explains the logs that a look misses."""

from dataclasses import dataclass

import numpy as np

from aggregator.fusion.state import DAY_MS, SEVERAL, Sight, discs_in
from aggregator.fusion.support import Mask, gaps_in
from protocol.discs import Discs, Indices, inside
from protocol.vocabulary import Look

RECENT_MS = 7 * DAY_MS  # an older hole in a pile is neither weather nor a passing machine
POOR_LOOK_SHARE, POOR_LOOK_GAPS = 0.08, 3
MACHINE_ENDS = 4
MACHINE_REACH = 2  # diameters


@dataclass(frozen=True)
class Absence:
    """Each array has an entry for every log that the camera knows."""

    missing: Mask
    gap: Indices  # missing logs that touch share theirs
    lone: Mask
    screened: Mask  # outside the picture, or behind what the node says stands in front
    bearing: Mask
    poor: bool  # haze and dusk take ends here and there, also where none can have gone: such a look proves nothing
    behind_machines: list[Discs]

    def by_a_machine(self, discs: Discs) -> Mask:
        """Beside or below one, a wheel may pass for an end, and a boom across an end for a break."""
        near, reach = np.zeros(len(discs), bool), MACHINE_REACH * discs[:, 2]
        for x, y, _ in (behind.T for behind in self.behind_machines):
            near |= (discs[:, 0] > x.min() - reach) & (discs[:, 0] < x.max() + reach) & (discs[:, 1] > y.min() - reach)
        return near


def explain(sights: list[Sight], cut: Mask, look: Look, at_ms: int) -> Absence:
    discs, missed_ms = discs_in(sights), np.array([sight.missed_ms for sight in sights], np.int64)
    missing, in_picture = missed_ms > 0, discs + np.array([*look.framing.sway, 0])
    gap, bearing = gaps_in(discs, ~missing, cut)
    hidden = missing & np.any([inside(in_picture, area) for area in look.framing.hidden], 0)
    holes = bearing & ~hidden & (at_ms - missed_ms < RECENT_MS)

    behind = hidden | holes
    wide = np.flatnonzero(np.bincount(gap[behind]) >= MACHINE_ENDS)
    lone = np.bincount(gap)[gap] < SEVERAL
    # A machine's bucket or boom may hide a log some way off.
    screened = hidden | ~inside(in_picture, look.frame) | (lone & bool(len(wide)))
    poor = len(set(gap[holes])) >= POOR_LOOK_GAPS and holes.sum() >= POOR_LOOK_SHARE * len(sights)
    return Absence(missing, gap, lone, screened, bearing, bool(poor), [discs[behind & (gap == each)] for each in wide])
