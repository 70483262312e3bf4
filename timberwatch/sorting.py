"""`lines` and `sorters`. They work whether or not `serve` is running, and take effect at once."""

from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import Connection

from aggregator.line.settings import LineSettings
from aggregator.store import lines, sorters
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import nodes
from protocol.errors import SetupError
from timberwatch.administering import changing, looking, put_on_record
from timberwatch.console import printable, say
from timberwatch.options import by_grade, given


def show_lines(data: Path) -> None:
    with looking(data) as db:
        every = [(line, enrolled(db, nodes.c.place_id == line.id)) for line in lines.every_line(db)]
    for line, cameras in every:
        print(printable(line.name))
        print(f"  cameras: {', '.join(f'{node.name} ({node.face})' for node in cameras) or 'none'}")
        print(f"  sorters: {', '.join(sorter.name for sorter in line.sorters) or 'none'}")
        for name, value in line.settings:
            shown = ", ".join(f"{grade}={lane}" for grade, lane in value.items()) if name == "lanes" else value
            print(printable(f"  {name}: {'by grade' if shown in (None, '') else shown}"))


def configure(
    data: Path, name: str, options: Mapping[str, object], lanes: list[str] | None, review: str | None
) -> None:
    values = {key: value for key, value in options.items() if value is not None}
    if review:
        values["review_lane"] = None if review.lower() == "none" else review
    if not (values or lanes):
        raise SetupError("give a setting to change; --help lists them")
    with changing(data) as db:
        line = lines.named(db, name)
        if lanes:
            values["lanes"] = {} if lanes == ["none"] else _with(line.settings.lanes, by_grade(lanes, "--lane", "1=2"))
        line = lines.configure(db, line, given(LineSettings, values))
        put_on_record(db, "configure_line", values, line_id=line.id)
        note_lanes(db, line)
    say(f"Changed {line.name}.")


def _with(old: Mapping[str, float], new: Mapping[str, float]) -> dict[str, float]:
    return dict({grade.casefold(): (grade, lane) for grade, lane in (*old.items(), *new.items())}.values())


def note_lanes(db: Connection, line: lines.Line) -> None:
    if lacking := lines.without_a_lane(db, line):
        say(f"note: these grades have no lane on {line.name}, and go to the default one: {', '.join(lacking)}")


def add_sorter(data: Path, name: str, line: str | None) -> None:
    with changing(data) as db:
        login = sorters.add(db, name, lines.named(db, line).id)
        put_on_record(db, "add_sorter", {"line": line} if line else {}, name=name)
    print(login.model_dump_json(indent=2))


def remove_sorter(data: Path, name: str) -> None:
    with changing(data) as db:
        if not sorters.remove(db, name):
            raise SetupError(f"there is no sorter named {name}; `timberwatch lines list` shows them")
        put_on_record(db, "remove_sorter", name=name)
