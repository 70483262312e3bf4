"""The commands that run and look after an aggregator, and their options."""

from pathlib import Path
from typing import Annotated

import typer

from protocol.errors import SetupError
from timberwatch import console
from timberwatch.options import HTTP_PORT, RULES, Data, Json, Port, Rules

rotate = typer.Typer(help="Replace keys or certificates, without a visit to any node.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE")]
AnyMqttPort = Annotated[
    int | None, typer.Option(min=0, max=65535, help="For the nodes: 1883, or 8883 with --listen.", show_default=False)
]
Address = Annotated[
    str | None,
    typer.Option(
        metavar="HOST",
        help="What nodes and browsers call this machine, for its certificate and the nodes' files. "
        "By default the --listen address, or else the machine's first.",
    ),
]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", envvar="TIMBERWATCH_DATABASE", help="PostgreSQL. The data folder remembers it."),
]


def serve(
    data: Data,
    port: Port = HTTP_PORT,
    mqtt_port: AnyMqttPort = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Serve a network, with TLS and Mosquitto: an address of this machine, or 0.0.0.0 or :: for all. "
            "Without it, everything stays on loopback.",
        ),
    ] = None,
    address: Address = None,
    database: DatabaseUrl = None,
    broker: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="TIMBERWATCH_BROKER",
            help="A broker that runs already: mqtts://USER:PASSWORD@HOST:PORT.",
        ),
    ] = None,
    broker_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What that broker's certificate is signed by.")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own for the page: its key and chain, in one PEM file.")
    ] = None,
    rules: Rules = RULES,
) -> None:
    """Run the aggregator: the broker, the database, the API and the page."""
    stop = console.stop_on_signals()
    from aggregator.addresses import Addresses
    from aggregator.serving import Serving, given_broker
    from timberwatch import hosting

    if listen is None and (address or certificate):
        raise SetupError("--address and --certificate go with --listen")
    addresses = None if listen is None else Addresses.given(listen, address)
    given = given_broker(broker, broker_ca)
    hosting.serve(data, rules, Serving(port, mqtt_port, False, addresses, database, given, certificate), stop)


def broker(
    data: Data,
    listen: Annotated[str, typer.Option(metavar="ADDRESS", help="An address of this machine, or 0.0.0.0.")],
    address: Address = None,
    mqtt_port: AnyMqttPort = None,
    database: DatabaseUrl = None,
) -> None:
    """Run Mosquitto alone, with the site's logins, for aggregators that are given it as --broker."""
    stop = console.stop_on_signals()
    from aggregator.addresses import Addresses
    from timberwatch import hosting

    hosting.broker(data, database, Addresses.given(listen, address), mqtt_port, stop)


def doctor(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A node's file.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="Or an aggregator's data folder.")] = None,
    as_json: Json = False,
) -> None:
    """Check a node or an aggregator, and name the fix for whatever is wrong."""
    from timberwatch import doctoring

    raise typer.Exit(0 if doctoring.doctor(file, data, as_json) else 1)


def backup(file: File, data: Data) -> None:
    """Write the whole site, with its keys and certificates, to one file. `serve` can go on running."""
    from timberwatch import upkeep

    upkeep.back_up(data, file)


def restore(file: File, data: Data, database: DatabaseUrl = None) -> None:
    """Go back to a backup, in a new data folder or under a running `serve`. Nodes send again what it lacks."""
    from timberwatch import upkeep

    upkeep.restore(data, file, database)


def move(data: Data, database: DatabaseUrl = None) -> None:
    """Move a site from SQLite to an empty PostgreSQL database. Stop `serve` first; the nodes keep their reports."""
    from timberwatch import upkeep

    if not database:
        raise SetupError("give --database URL")
    upkeep.move(data, database)


def retention(
    data: Data,
    reports_days: Annotated[
        str | None, typer.Option(metavar="N|forever", help="For single boards and looks at piles.")
    ] = None,
    evidence_days: Annotated[
        str | None, typer.Option(metavar="N|forever", help="For previews, snapshots and crops without a label.")
    ] = None,
) -> None:
    """Show or change how long single reports and their pictures are kept. Totals and histories always stay."""
    from timberwatch import upkeep

    upkeep.retain(data, {"reports_days": reports_days, "evidence_days": evidence_days})


UPKEEP = backup, restore, move, retention


@rotate.command()
def keys(data: Data) -> None:
    """Give every node and the aggregators new keys and broker passwords."""
    from timberwatch import upkeep

    upkeep.rotate_keys(data)


@rotate.command()
def certificates(data: Data) -> None:
    """Make a new certificate authority, and new certificates for the broker and the page."""
    from timberwatch import upkeep

    upkeep.rotate_certificates(data)
