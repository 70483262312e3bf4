"""What is wrong in a table, by row and column."""

from protocol.errors import InputError

MAX_FAULTS = 10

Fault = tuple[int, str]  # A row's number and the message.


def refuse(faults: list[Fault]) -> None:
    if faults:
        more = f" (and {len(faults) - MAX_FAULTS} more faults)" if len(faults) > MAX_FAULTS else ""
        raise InputError("\n".join(message for _, message in sorted(faults)[:MAX_FAULTS]) + more)


def letter(index: int) -> str:
    return (letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def fault_at(row_number: int, index: int, cause: str) -> Fault:
    return row_number, f"row {row_number}, column {letter(index)}: {cause}"
