"""The result for one picture, in words."""

from collections import Counter
from collections.abc import Collection

from aggregator.board_looks import BoardSeen, BoardsSeen
from aggregator.grading.crosscut import Crosscuts
from aggregator.looks import PileSeen
from protocol.errors import InputError

Result = BoardsSeen | PileSeen | InputError
FAILED = "failed"


def outcomes(result: Result) -> list[str]:
    if isinstance(result, InputError):
        return [FAILED]
    if isinstance(result, PileSeen):
        return ["counted" if result.usable else "not judged"]
    return [f"grade {board.grade.name}" if board.grade else "not judged" for board in result.boards or [result]]


def headline(seen: BoardSeen | PileSeen) -> str:
    if isinstance(seen, BoardsSeen) and seen.boards:
        return f"{len(seen.boards)} boards: {', '.join(map(headline, seen.boards))}"
    if isinstance(seen, BoardSeen) and seen.grade:
        return f"grade {seen.grade.name}" + " at best" * seen.grade.at_best + ", for review" * bool(seen.grade.review)
    if isinstance(seen, PileSeen) and seen.usable:
        return f"{seen.log_count} log{'s' * (seen.log_count != 1)}"
    return f"not judged: {seen.reason}"


def describe(result: Result, never_checked: Collection[str]) -> str:
    if isinstance(result, InputError):
        return f"error: {result}"
    if isinstance(result, PileSeen):
        return _pile(result) if result.findings else headline(result)
    each = [f"Board {number}: {_board(board, never_checked)}" for number, board in enumerate(result.boards, 1)]
    return " ".join(each) or _board(result, never_checked)


def _board(seen: BoardSeen, never_checked: Collection[str]) -> str:
    if (grade := seen.grade) is None:
        return headline(seen)
    kinds = Counter(finding.kind.label for finding in seen.findings)
    found = ", ".join(f"{count} x {kind}" for kind, count in kinds.items()) or "nothing"
    parts = [f"{headline(seen)} - {'. '.join(grade.reasons)}", f"Found {found}"]
    if grade.review:
        parts.append(f"Review: {'. '.join(grade.review)}")
    if seen.crosscuts:
        parts.append(_cuts(seen.crosscuts))
    parts.append(f"Not checked: {', '.join(what for what in grade.unchecked if what not in never_checked)}.")
    return ". ".join(parts)


def _cuts(cuts: Crosscuts) -> str:
    pieces = ", ".join(f"grade {piece.grade}" if piece.grade else "an offcut" for piece in cuts.pieces)
    gain = "" if cuts.gain_percent is None else f", together worth {cuts.gain_percent:.0f}% more"
    return f"Cut at {' and '.join(map(str, cuts.cuts_mm))} mm for {pieces}{gain}"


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
