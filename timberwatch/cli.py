"""The commands and their options. What they do lies in the modules beside this one."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from aggregator.roles import Role
from protocol.errors import SetupError, UserError
from protocol.signing import MQTT_PORT
from timberwatch import (
    console,
    evaluate_command,
    line_commands,
    node_commands,
    pile_commands,
    policy_commands,
    pool_commands,
    quality_commands,
    service_commands,
    train_commands,
)
from timberwatch.listing import Listing, Section, as_far_as_named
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
    Name,
    Outline,
    Port,
    Rules,
    Shown,
    Threads,
    threads_from,
)

app = typer.Typer(
    cls=Listing,
    help="Watches timber: finds defects, grades boards, and says which pile to saw first.",
    epilog="New here? Run `timberwatch demo`. Each command has a --help of its own.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
tokens = typer.Typer(help="Who may use the page and the API.", no_args_is_help=True)


def _add(section: Section, *commands: Callable[..., None], **groups: typer.Typer) -> None:
    for command in commands:
        app.command(rich_help_panel=section)(command)
    for name, group in groups.items():
        app.add_typer(group, name=name, cls=Listing, rich_help_panel=section)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import

        print(f"timberwatch {version('timberwatch')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def demo(
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="Use these pictures of boards or piles.")] = None,
    port: Port = HTTP_PORT,
    mqtt_port: MqttPort = MQTT_PORT,
) -> None:
    """Run a small simulated yard, and print a link to its page."""
    stop = console.stop_on_signals()
    from timberwatch import simulating

    simulating.demo(images, port, mqtt_port, stop)


def inspect(
    subject: Shown,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", readable=False, help="Pictures, or folders with their subfolders.")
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
    unknowns: Annotated[bool, typer.Option(help="On boards, report what is neither sound nor a known defect.")] = True,
    distance: Distance = None,
    corners: Corners = None,
    marker_mm: MarkerMm = None,
    polygon: Outline = None,
    log_length_m: LogLength = None,
) -> None:
    """Grade boards, or count, judge and measure log ends, in pictures."""
    gc.disable()  # imports leave little garbage, and searching for it takes a tenth of their time
    from timberwatch.inspecting import Inspection, Networks
    from timberwatch.measuring import Measuring

    gc.freeze()
    gc.enable()
    measuring = Measuring(mm_per_pixel, distance, corners, marker_mm, polygon)
    inspection = Inspection(
        Networks(subject, model, judge, min_confidence, unknowns), rules, measuring, log_length_m, annotate
    )
    raise typer.Exit(0 if inspection.run(paths, threads_from(threads), as_json) else 1)


def node(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Written by `nodes add`.")],
    once: Annotated[bool, typer.Option("--once", help="Stop when all that is there now has been delivered.")] = False,
) -> None:
    """Run a camera node."""
    stop = console.stop_on_signals()
    from edge_node.config import NodeConfig
    from edge_node.node import Node
    from edge_node.sources.choose import source_for
    from edge_node.uplink.exchange import Mismatch

    config = NodeConfig.read(file)
    source_for(config, file)  # names a wrong one before anything starts
    watcher = Node(config, lambda tuned: source_for(tuned, file))
    console.say(f"{config.name}: watching {config.source_label}")
    try:
        outcome = watcher.run(stop, once)
    except Mismatch as error:
        raise SetupError(f"{file}: {error}") from error
    console.say(
        f"{config.name}: {outcome.reported} reported, {outcome.failed} failed, {outcome.waiting} waiting to be sent"
    )
    raise typer.Exit(int(once and bool(outcome.failed or outcome.waiting or not outcome.exhausted)))


def simulate(
    scenario: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO",
            help="`yard`: a saw line and three piles. `season`: months of four piles. `link`: a day of lost messages. "
            "`storm`, the short `squall`, or a file like them: real processes under faults.",
        ),
    ],
    as_json: Json = False,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same timber and faults.")] = 0,
    boards: Annotated[int, typer.Option(min=1, max=100_000, help="In the yard.")] = 200,
    days: Annotated[int, typer.Option(min=30, max=365, help="Of the season.")] = 90,
    hours: Annotated[int, typer.Option(min=4, max=24 * 30, help="Of the link.")] = 24,
    database: Annotated[
        Literal["sqlite", "postgresql"] | None, typer.Option(help="For a storm, which starts a server of its own.")
    ] = None,
) -> None:
    """Run simulated timber through the nodes and the aggregator, and score the result against the truth."""
    stop = console.stop_on_signals()
    from timberwatch import simulating

    if scenario not in ("yard", "season", "link"):
        raise typer.Exit(0 if simulating.scored_storm(scenario, database, seed, as_json, stop) else 1)
    if database:
        raise SetupError("--database is for a storm")
    if scenario == "yard":
        simulating.scored_yard(seed, boards, as_json, stop)
    elif scenario == "season":
        simulating.scored_season(seed, days, as_json, stop)
    else:
        simulating.scored_link(seed, hours, as_json, stop)


_add(Section.TRYING, demo, inspect, simulate, rules=line_commands.rules, quality=quality_commands.quality)
_add(Section.RUNNING, service_commands.serve, node, service_commands.doctor, service_commands.broker)
_add(Section.RUNNING, tokens=tokens, nodes=node_commands.nodes, alerts=pile_commands.alerts)
_add(Section.WORKING, line_commands.regrade, piles=pile_commands.piles, lots=line_commands.lots)
_add(Section.WORKING, lines=line_commands.lines, sorters=line_commands.sorters, policy=policy_commands.policy)
_add(Section.LEARNING, evaluate_command.evaluate, train_commands.export)
_add(Section.LEARNING, train=train_commands.train, pool=pool_commands.pool, models=node_commands.models)
_add(Section.UPKEEP, *service_commands.UPKEEP, rotate=service_commands.rotate)


@tokens.command("add")
def add_token(name: Name, role: Annotated[Role, typer.Option(help="What its holder may do.")], data: Data) -> None:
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


def main() -> None:
    # Work is spread over whole pictures. The libraries' own thread pools would only spin, and cost CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    atexit.register(gc.freeze)  # or the exit searches all that was imported for garbage
    console.show_log()
    try:
        as_far_as_named(app, sys.argv[1:])(prog_name="timberwatch")
    except UserError as error:
        console.say(f"error: {error}")
        sys.exit(2 if isinstance(error, SetupError) else 1)
    except Exception as error:
        if os.environ.get(console.DEBUG):
            raise
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EROFS):
            console.say(f"error: the disk cannot be written: {error.strerror}. `timberwatch doctor` names the folder.")
            sys.exit(1)
        console.say(f"error: {type(error).__name__}: {error}\nSet {console.DEBUG}=1 to see where this came from.")
        sys.exit(1)
