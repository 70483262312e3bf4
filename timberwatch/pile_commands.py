"""The commands for piles, their cameras and alerts."""

from pathlib import Path
from typing import Annotated

import typer

from protocol.errors import SetupError
from timberwatch.console import say
from timberwatch.options import Corners, Data, Distance, LogLength, MarkerMm, MmPerPixel, Outline

piles = typer.Typer(help="What is known of the piles.", no_args_is_help=True)
alerts = typer.Typer(help="Where alerts are sent.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, max=2**31, help="As `alerts list` shows it.")]


@piles.command("import")
def import_piles(file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or xlsx.")], data: Data) -> None:
    """Add or update piles from a table: pile, place, species, log length, felled, arrived, price, being sawn."""
    from timberwatch import stocking

    stocking.import_piles(data, file)


@piles.command("list")
def list_piles(data: Data) -> None:
    """Print every pile's id, stock and cameras."""
    from timberwatch import stocking

    stocking.show_piles(data)


def calibrate(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A node that has had a usable look at its pile.")],
    data: Data,
    distance: Distance = None,
    corners: Corners = None,
    marker_mm: MarkerMm = None,
    polygon: Outline = None,
    mm_per_pixel: MmPerPixel = None,
    log_length_m: LogLength = None,
    left_mm: Annotated[
        float, typer.Option(metavar="MM", help="With several cameras: how far along the face what you measured starts.")
    ] = 0,
    bottom_mm: Annotated[float, typer.Option(metavar="MM", help="And how far above the ground.")] = 0,
) -> None:
    """Give a pile's camera its scale, or limit it to a polygon. Its past looks are counted again."""
    from timberwatch import stocking
    from timberwatch.measuring import Measuring

    measuring = Measuring(mm_per_pixel, distance, corners, marker_mm, polygon)
    stocking.calibrate(data, name, measuring, left_mm, bottom_mm, log_length_m)


def marker(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The SVG file to write.")] = Path("marker.svg"),
) -> None:
    """Write the marker to print and hang on a pile for its calibration."""
    from protocol.marker import marker_svg

    if out.suffix.lower() != ".svg":
        raise SetupError(f"--out {out}: the name must end in .svg")
    try:
        out.write_text(marker_svg(), "utf-8")
    except OSError as error:
        raise SetupError(f"--out {out}: {error.strerror}") from error
    say(f"Wrote {out}. Open it in a browser, print it, and measure the side of its black square.")


@alerts.command("add")
def add_recipient(url: Annotated[str, typer.Argument(metavar="URL", help="An Apprise address.")], data: Data) -> None:
    """Send alerts to this address too: e-mail, a chat, a phone or a web hook."""
    from timberwatch import stocking

    stocking.add_recipient(data, url)


@alerts.command("list")
def list_recipients(data: Data) -> None:
    """Print every recipient's number, without its password."""
    from timberwatch import stocking

    stocking.list_recipients(data)


@alerts.command("test")
def try_recipient(number: Number, data: Data) -> None:
    """Send a recipient a message now."""
    from timberwatch import stocking

    stocking.try_recipient(data, number)


@alerts.command("remove")
def remove_recipient(number: Number, data: Data) -> None:
    """Send a recipient nothing more."""
    from timberwatch import stocking

    stocking.remove_recipient(data, number)
