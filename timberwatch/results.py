"""The result for one picture, in words."""

from collections import Counter

from aggregator.looks import BoardSeen, PileSeen
from protocol.errors import InputError

Result = BoardSeen | PileSeen | InputError
FAILED = "failed"


def outcome(result: Result) -> str:
    if isinstance(result, InputError):
        return FAILED
    if isinstance(result, BoardSeen) and result.grade:
        return f"grade {result.grade.name}"
    return "counted" if result.usable else "not judged"


def headline(seen: BoardSeen | PileSeen) -> str:
    if not seen.usable:
        return f"not judged: {seen.reason}"
    if isinstance(seen, PileSeen):
        return f"{seen.log_count} log{'s' * (seen.log_count != 1)}"
    return f"{outcome(seen)} at best"


def describe(result: Result) -> str:
    if isinstance(result, InputError):
        return f"error: {result}"
    if isinstance(result, PileSeen):
        return _pile(result) if result.findings else headline(result)
    if result.grade is None:
        return headline(result)
    kinds = Counter(finding.kind.label for finding in result.findings)
    found = ", ".join(f"{count} x {kind}" for kind, count in kinds.items()) or "nothing"
    return f"{headline(result)} ({'. '.join(result.grade.reasons)}). Found {found}."


def _pile(seen: PileSeen) -> str:
    layers = f" in {seen.layers} layer{'s' * (seen.layers != 1)}" if seen.layers else ""
    states = (f"{count} {state.label}" for state, count in (seen.by_state or {}).items() if count)
    parts = [f"{headline(seen)}{layers}: {', '.join(states)}."]
    if sizes := sorted(end.diameter_mm for end in seen.findings if end.diameter_mm):
        parts.append(f"{sizes[0] / 10:.0f} to {sizes[-1] / 10:.0f} cm thick.")
    if volume := seen.volume:
        parts.append(
            f"{volume.cylinder_m3:.2f} m3 as cylinders, {volume.gb4814_m3:.2f} by GB 4814, {volume.jas_m3:.2f} by JAS; "
            f"{volume.doyle_board_feet:,.0f} board feet by Doyle."
        )
    return " ".join(parts)
