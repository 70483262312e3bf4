"""The commands for the fleet, and their options."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from protocol.errors import SetupError
from protocol.vocabulary import Face, Subject
from timberwatch import pile_commands
from timberwatch.options import Data, Json, MmPerPixel, Name, scale_from

nodes = typer.Typer(help="The camera nodes: enrol, list, change and revoke them.", no_args_is_help=True)
models = typer.Typer(help="Roll a model out to the nodes, or withdraw it.", no_args_is_help=True)

Only = Annotated[list[str] | None, typer.Option("--node", metavar="NAME", help="Only to this one; may be given again.")]


@nodes.command("add")
def add_node(
    name: Name,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The node's file to write.")],
    source: Annotated[
        str | None,
        typer.Option("--source", metavar="SOURCE", help="A folder, a video file, a camera's number or URL, or `pi`."),
    ] = None,
    line: Annotated[str | None, typer.Option(metavar="NAME", help="The saw line that it watches.")] = None,
    pile: Annotated[str | None, typer.Option(metavar="NAME", help="The pile that it watches.")] = None,
    face: Annotated[
        Face | None, typer.Option(case_sensitive=False, help="Of the boards, that it sees; by default the top.")
    ] = None,
    join: Annotated[
        str | None,
        typer.Option(
            metavar="off|frames|strips", help="How pictures make boards; by default a folder's are not joined."
        ),
    ] = None,
    mm_per_pixel: MmPerPixel = None,
    mqtt_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default the one `serve` last used.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give an enrolled node a new key, file and scale.")
    ] = False,
) -> None:
    """Enrol a node, and write the one file that it needs."""
    from aggregator.store.enrolment import Enrolment
    from timberwatch import enrolling

    if (line is None) == (pile is None):
        raise SetupError("give either --line NAME or --pile NAME")
    if pile and (face or join):
        raise SetupError("--face and --join are for a line")
    subject = Subject.PILE if line is None else Subject.BOARD
    enrolment = Enrolment(name, subject, line or pile or "", scale_from(mm_per_pixel), replace, face)
    enrolling.add_node(data, enrolment, source, join, out, mqtt_port)


@nodes.command("list")
def list_nodes(data: Data, as_json: Json = False) -> None:
    """Print each node's state, and how far it has got with its orders."""
    from timberwatch import steering

    steering.show_nodes(data, as_json)


@nodes.command("set")
def tune(
    name: Name,
    settings: Annotated[
        list[str],
        typer.Argument(
            metavar="KEY=VALUE", help="As look_interval_s=300 or sleep=true. `KEY=` leaves it to the node's file."
        ),
    ],
    data: Data,
) -> None:
    """Change a node's settings. One that is away takes them when it is back."""
    from timberwatch import steering

    steering.tune(data, name, settings)


@nodes.command()
def snapshot(
    name: Name,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JPEG to write.")],
    wait_s: Annotated[float, typer.Option(min=0, help="How long to wait for it.")] = 60,
) -> None:
    """Ask a node for a picture of what it sees."""
    from timberwatch import steering

    steering.snapshot(data, name, out, wait_s)


@nodes.command()
def revoke(name: Name, data: Data) -> None:
    """Shut a node out, at once. Its reports stay."""
    from timberwatch import steering

    steering.revoke(data, name)


nodes.command("calibrate")(pile_commands.calibrate)
nodes.command("marker")(pile_commands.marker)


@models.command("roll-out")
def roll_out(file: Annotated[Path, typer.Argument(metavar="FILE")], data: Data, only: Only = None) -> None:
    """Send a model to the nodes that it suits. Each checks it, tries it, and goes back if it fails."""
    from timberwatch import steering

    steering.roll_out(data, file, only or [])


@models.command()
def withdraw(
    task: Annotated[Literal["board", "pile", "judge"], typer.Argument(metavar="board|pile|judge")],
    data: Data,
    only: Only = None,
) -> None:
    """Have the nodes go back to the model of their own file, or the shipped one."""
    from timberwatch import steering

    steering.withdraw(data, task, only or [])
