"""The commands for saw lines: their lots, rules and sorters."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from timberwatch.options import Data, Json

lots = typer.Typer(help="The lots that boards are sawn in, packed and dispatched.", no_args_is_help=True)
lines = typer.Typer(help="How a line pairs faces and sorts boards.", no_args_is_help=True)
sorters = typer.Typer(help="The equipment that is told each board's lane.", no_args_is_help=True)
rules = typer.Typer(help="Grading rules.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Lot = Annotated[str, typer.Argument(metavar="LOT", help="Its name, or its number in `lots list`.")]
Line = Annotated[str | None, typer.Option(metavar="NAME", help="Needed where there are several lines.")]
RulesName = Annotated[str, typer.Argument(metavar="NAME_OR_FILE")]
OtherRules = Annotated[str | None, typer.Option("--rules", metavar="NAME_OR_FILE", help="The grading rules.")]
Prices = Annotated[
    list[str] | None, typer.Option("--price", metavar="GRADE=PRICE", help="A cubic metre; repeat it for each grade.")
]
Grades = Annotated[list[str] | None, typer.Option("--grade", metavar="GRADE", help="Only this; may be repeated.")]
Thickness = Annotated[float | None, typer.Option(metavar="MM", help="For volume and value.")]
Pile = Annotated[str | None, typer.Option(metavar="NAME", help="That its logs come from.")]
Species = Annotated[str | None, typer.Option(metavar="NAME", help="By default the pile's.")]
LogVolume = Annotated[float | None, typer.Option(metavar="M3", help="For the yield; by default what leaves the pile.")]
Customer = Annotated[str | None, typer.Option(metavar="NAME", help="Whom it is sawn for.")]
TIMES = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]


@lots.command()
def start(
    name: Name,
    data: Data,
    line: Line = None,
    thickness_mm: Thickness = None,
    pile: Pile = None,
    species: Species = None,
    log_volume_m3: LogVolume = None,
    customer: Customer = None,
    rules: OtherRules = None,
    prices: Prices = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=TIMES, metavar='"2027-01-31 06:00"', help="In local time, if it began earlier."),
    ] = None,
) -> None:
    """Change over: end the line's running lot, and begin this one."""
    from timberwatch import lotting

    details = {"name": name, "thickness_mm": thickness_mm, "pile": pile, "species": species, "customer": customer}
    when = {"line": line, "since": since and since.astimezone(), "log_volume_m3": log_volume_m3}
    lotting.start(data, details | when, rules, prices or [])


@lots.command()
def edit(
    lot: Lot,
    data: Data,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Its new name.")] = None,
    thickness_mm: Thickness = None,
    pile: Pile = None,
    species: Species = None,
    log_volume_m3: LogVolume = None,
    customer: Customer = None,
) -> None:
    """Change what is known of a lot; "" clears a word. For its rules and prices, see `regrade`."""
    from timberwatch import lotting

    details = {"name": name, "thickness_mm": thickness_mm, "pile": pile, "species": species, "customer": customer}
    lotting.edit(data, lot, details | {"log_volume_m3": log_volume_m3})


@lots.command("list")
def list_lots(data: Data, as_json: Json = False) -> None:
    """Print the lots, newest first."""
    from timberwatch import lotting

    lotting.show_all(data, as_json)


@lots.command()
def show(lot: Lot, data: Data, as_json: Json = False) -> None:
    """Print a lot's boards, volume and value, grade by grade."""
    from timberwatch import lotting

    lotting.show(data, lot, as_json)


@lots.command()
def close(lot: Lot, data: Data) -> None:
    """End a running lot without naming the next."""
    from timberwatch import lotting

    lotting.close(data, lot)


@lots.command("pack", help="Mark a lot that has ended, or some of its grades, as packed.")
@lots.command("dispatch", help="Take a lot that has ended, or some of its grades, out of the stock.")
@lots.command("restock", help="Undo `pack` or `dispatch`.")
def move(context: typer.Context, lot: Lot, data: Data, grades: Grades = None) -> None:
    from timberwatch import lotting

    lotting.move(data, lot, context.info_name or "", grades or [])


def regrade(
    data: Data,
    lot: Annotated[
        list[str] | None, typer.Option(metavar="LOT", help="May be repeated; by default all that are not dispatched.")
    ] = None,
    rules: OtherRules = None,
    prices: Prices = None,
    remeasure: Annotated[bool, typer.Option("--remeasure", help="By each camera's present scale.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    as_json: Json = False,
) -> None:
    """Grade stored boards again, under other rules or prices, or after a scale was mended. It needs no pictures."""
    from timberwatch import lotting

    lotting.regrade_lots(data, lot or [], rules, prices or [], {"remeasure": remeasure, "dry_run": dry_run}, as_json)


@lines.command("list")
def list_lines(data: Data) -> None:
    """Print every line's cameras, sorters and settings."""
    from timberwatch import sorting

    sorting.show_lines(data)


@lines.command("set")
def set_line(
    name: Name,
    data: Data,
    lanes: Annotated[
        list[str] | None,
        typer.Option("--lane", metavar="GRADE=LANE", help="Repeat it for each grade; `none` clears all."),
    ] = None,
    default_lane: Annotated[
        int | None, typer.Option(metavar="LANE", help="For a board that was not seen whole, or has an unknown finding.")
    ] = None,
    review_lane: Annotated[
        str | None, typer.Option(metavar="LANE", help="For other boards that are marked for review, or `none`.")
    ] = None,
    face_wait_s: Annotated[
        float | None, typer.Option(metavar="S", help="How long the sorter waits for a board's second face.")
    ] = None,
    late_after_s: Annotated[
        float | None, typer.Option(metavar="S", help="The sorter is not told of a board that was seen longer ago.")
    ] = None,
    pair_by: Annotated[
        str | None, typer.Option(metavar="number|time", help="`time` ignores triggers, encoders and files' names.")
    ] = None,
    pair_within_s: Annotated[
        float | None, typer.Option(metavar="S", help="How far apart in time two faces may be seen.")
    ] = None,
    bottom_later_s: Annotated[
        float | None, typer.Option(metavar="S", help="How much later the bottom camera sees a board.")
    ] = None,
    bottom_later_encoder: Annotated[
        int | None, typer.Option(metavar="COUNTS", help="The same on the encoder's count.")
    ] = None,
) -> None:
    """Change a line's lanes, or how its faces are paired. `lines list` shows the present settings."""
    from timberwatch import sorting

    sorted_by = {"default_lane": default_lane, "face_wait_s": face_wait_s, "late_after_s": late_after_s}
    paired_by = {
        "pair_by": pair_by and pair_by.lower(),
        "pair_within_s": pair_within_s,
        "bottom_later_s": bottom_later_s,
    }
    sorting.configure(
        data, name, sorted_by | paired_by | {"bottom_later_encoder": bottom_later_encoder}, lanes, review_lane
    )


@sorters.command("add")
def add_sorter(name: Name, data: Data, line: Line = None) -> None:
    """Print a new sorter's login and topic, as JSON. They cannot be shown again."""
    from timberwatch import sorting

    sorting.add_sorter(data, name, line)


@sorters.command("remove")
def remove_sorter(name: Name, data: Data) -> None:
    """Tell a sorter nothing more."""
    from timberwatch import sorting

    sorting.remove_sorter(data, name)


@rules.command("list")
def list_rules() -> None:
    """Print the shipped rule sets, and where their limits came from."""
    from timberwatch import rule_files

    rule_files.show_shipped()


@rules.command()
def copy(name: Name, out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]) -> None:
    """Write a shipped rule set to a file, to edit it."""
    from timberwatch import rule_files

    rule_files.copy(name, out)


@rules.command()
def check(name: RulesName) -> None:
    """Name the mistakes in a rule file, or print its limits as they were understood."""
    from timberwatch import rule_files

    rule_files.check(name)
