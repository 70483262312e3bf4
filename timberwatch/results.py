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
    if isinstance(result, PileSeen) or result.grade is None:
        return headline(result)
    kinds = Counter(finding.kind.label for finding in result.findings)
    found = ", ".join(f"{count} x {kind}" for kind, count in kinds.items()) or "nothing"
    return f"{headline(result)} ({'. '.join(result.grade.reasons)}). Found {found}."
