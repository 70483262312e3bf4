"""The commands and their options. What they do lies in the modules beside this one."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from aggregator.roles import Role
from protocol.errors import SetupError, UserError
from protocol.signing import MQTT_PORT
from protocol.vocabulary import Face, Subject
from timberwatch import console, evaluate_command, line_commands, pile_commands, train_commands
from timberwatch.options import (
    HTTP_PORT,
    RULES,
    Corners,
    Data,
    Distance,
    Json,
    LogLength,
    MarkerMm,
    MinConfidence,
    MmPerPixel,
    ModelFile,
    MqttPort,
    Outline,
    Port,
    Rules,
    Threads,
    scale_from,
    threads_from,
)

app = typer.Typer(
    help="Watches timber: finds defects, grades boards, and says which pile to saw first.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
tokens = typer.Typer(help="Who may use the page and the API.", no_args_is_help=True)
nodes = typer.Typer(help="The camera nodes that may report.", no_args_is_help=True)
app.add_typer(tokens, name="tokens")
app.add_typer(train_commands.train, name="train")
app.add_typer(nodes, name="nodes")
app.add_typer(line_commands.lines, name="lines")
app.add_typer(line_commands.lots, name="lots")
app.add_typer(line_commands.rules, name="rules")
app.add_typer(line_commands.sorters, name="sorters")
app.add_typer(pile_commands.piles, name="piles")
app.add_typer(pile_commands.alerts, name="alerts")

Name = Annotated[str, typer.Argument(metavar="NAME")]


class Scenario(StrEnum):
    YARD = "yard"
    SEASON = "season"


@app.command()
def demo(
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="Use these pictures of boards or piles.")] = None,
    port: Port = HTTP_PORT,
    mqtt_port: MqttPort = MQTT_PORT,
) -> None:
    """Run a small simulated yard, and print a link to its page."""
    stop = console.stop_on_signals()
    from timberwatch import simulating

    simulating.demo(images, port, mqtt_port, stop)


@app.command()
def inspect(
    subject: Annotated[Subject, typer.Argument(help="What the pictures show.")],
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", readable=False, help="Pictures, or folders of them.")
    ],
    as_json: Json = False,
    annotate: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw the findings on copies in here.")] = None,
    min_confidence: MinConfidence = None,
    threads: Threads = None,
    mm_per_pixel: MmPerPixel = None,
    rules: Rules = RULES,
    model: ModelFile = None,
    judge: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of the shipped judge of log ends.")
    ] = None,
    distance: Distance = None,
    corners: Corners = None,
    marker_mm: MarkerMm = None,
    polygon: Outline = None,
    log_length_m: LogLength = None,
) -> None:
    """Grade boards, or count, judge and measure log ends, in pictures."""
    from timberwatch.inspecting import Inspection, Networks
    from timberwatch.measuring import Measuring

    measuring = Measuring(mm_per_pixel, distance, corners, marker_mm, polygon)
    inspection = Inspection(Networks(subject, model, judge, min_confidence), rules, measuring, log_length_m, annotate)
    raise typer.Exit(0 if inspection.run(paths, threads_from(threads), as_json) else 1)


@app.command()
def serve(data: Data, port: Port = HTTP_PORT, mqtt_port: MqttPort = MQTT_PORT, rules: Rules = RULES) -> None:
    """Run the aggregator: the broker, the database, the API and the page."""
    stop = console.stop_on_signals()
    from aggregator.grading.rule_set import RuleSet
    from aggregator.service import running

    with running(data, RuleSet.named(rules), stop, port, mqtt_port) as aggregator:
        print(
            f"Timberwatch is at {aggregator.url}, and nodes report to {aggregator.broker}. Ctrl-C stops it.", flush=True
        )
        stop.wait()


@app.command()
def node(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Written by `nodes add`.")],
    once: Annotated[bool, typer.Option("--once", help="Stop when all that is there now has been delivered.")] = False,
) -> None:
    """Run a camera node."""
    stop = console.stop_on_signals()
    from edge_node.config import NodeConfig
    from edge_node.node import Node
    from edge_node.sources.choose import source_for
    from edge_node.uplink import Mismatch

    config = NodeConfig.read(file)
    watcher = Node(config, source_for(config, file))
    console.say(f"{config.name}: watching {config.source_label}")
    try:
        outcome = watcher.run(stop, once)
    except Mismatch as error:
        raise SetupError(f"{file}: {error}") from error
    console.say(
        f"{config.name}: {outcome.reported} reported, {outcome.failed} failed, {outcome.waiting} waiting to be sent"
    )
    raise typer.Exit(int(once and bool(outcome.failed or outcome.waiting or not outcome.exhausted)))


@app.command()
def simulate(
    scenario: Annotated[
        Scenario, typer.Argument(help="`yard`: a saw line and three piles. `season`: months of four piles.")
    ],
    as_json: Json = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    boards: Annotated[int, typer.Option(min=1, max=100_000, help="In the yard.")] = 200,
    days: Annotated[int, typer.Option(min=30, max=365, help="Of the season.")] = 90,
) -> None:
    """Run rendered timber through the nodes and the aggregator, and score the result against the truth."""
    stop = console.stop_on_signals()
    from timberwatch import simulating

    if scenario is Scenario.YARD:
        simulating.scored_yard(seed, boards, as_json, stop)
    else:
        simulating.scored_season(seed, days, as_json, stop)


app.command()(evaluate_command.evaluate)
app.command()(line_commands.regrade)
app.command()(train_commands.export)


@tokens.command("add")
def add_token(name: Name, role: Annotated[Role, typer.Option()], data: Data) -> None:
    """Print a new token. It cannot be shown again."""
    from timberwatch import administering

    administering.add_token(data, name, role)


@tokens.command("list")
def list_tokens(data: Data) -> None:
    """Print every token's role and name."""
    from timberwatch import administering

    administering.list_tokens(data)


@tokens.command("revoke")
def revoke_token(name: Name, data: Data) -> None:
    """End a token, and the sign-ins made with it, at once."""
    from timberwatch import administering

    administering.revoke_token(data, name)


@nodes.command("add")
def add_node(
    name: Name,
    data: Data,
    source: Annotated[str, typer.Option(help="A folder, a video file or a camera's number.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The node's file to write.")],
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
    from timberwatch import administering

    if (line is None) == (pile is None):
        raise SetupError("give either --line NAME or --pile NAME")
    if pile and (face or join):
        raise SetupError("--face and --join are for a line")
    subject = Subject.PILE if line is None else Subject.BOARD
    enrolment = Enrolment(name, subject, line or pile or "", scale_from(mm_per_pixel), replace, face)
    administering.add_node(data, enrolment, source, join, out, mqtt_port)


nodes.command("calibrate")(pile_commands.calibrate)
nodes.command("marker")(pile_commands.marker)


def main() -> None:
    # Work is spread over whole pictures. The libraries' own thread pools would only spin, and cost CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    console.show_log()
    try:
        app(prog_name="timberwatch")
    except UserError as error:
        console.say(f"error: {error}")
        sys.exit(2 if isinstance(error, SetupError) else 1)
    except Exception as error:
        if os.environ.get(console.DEBUG):
            raise
        console.say(f"error: {type(error).__name__}: {error}\nSet {console.DEBUG}=1 to see where this came from.")
        sys.exit(1)
