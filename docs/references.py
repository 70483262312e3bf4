"""Writes the references for commands and configuration, from the code: `python -m docs.references`."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer.main
from pydantic import BaseModel

from aggregator.grading.rule_set import Limit, RuleSet
from aggregator.line.settings import LineSettings
from protocol.node_file import NodeFile
from protocol.tuning import Tuning
from simulator.storm.scenario import Fault, Scenario, Watcher
from timberwatch.cli import app
from timberwatch.console import DEBUG

DOCS = Path(__file__).parent
GENERATED = "<!-- Written by `python -m docs.references`. Change the code's own descriptions, and run that. -->"

ALL_COMMANDS = """\
`timberwatch COMMAND --help` prints the same. For every command:

- `--data DIR` is the aggregator's [data folder](aggregator.md#the-data-folder). A command that takes it works whether
  or not `serve` is running, unless it says otherwise.
- `--json` prints JSON instead of words. Results go to standard output, and messages and progress to standard error.
- The exit status is 0 when it is done, 1 when some input failed and the rest was processed, and 2 for a wrong call or
  configuration."""
EXPLAINED_ABOVE = {"--data", "--json"}

ALL_FILES = """\
A node's file, a rule set and a scenario are TOML in UTF-8, within [the limits](limits.md). A mistake is reported with
its file and key. A keyword may be typed as words: `"Dead knot"`."""

# A heading, what stands under it, the model, and the keys that are left out.
TABLES: list[tuple[str, str, type[BaseModel], Iterable[str]]] = [
    (
        "## The node's file",
        "`nodes add` writes the keys that [a node](node.md) needs. Relative paths start from the file's folder.",
        NodeFile,
        Tuning.model_fields,
    ),
    (
        "### A node's settings",
        "These go in the same file, or come [from the aggregator](fleet.md#settings).",
        Tuning,
        (),
    ),
    ("## A rule set", "[Grading rules](grading.md#rules-of-your-own) has an example.", RuleSet, ()),
    ("### A limit", "Each is a `[[limit]]` table.", Limit, ()),
    ("## A line's settings", "`lines set` or the dashboard changes them for [a saw line](line.md).", LineSettings, ()),
    ("## A scenario", "For `simulate FILE`. [Storms](simulating.md#storms) has an example.", Scenario, ()),
    ("### A simulated node", "Each is a `[[nodes]]` table.", Watcher, ()),
    ("### A fault", "Each is a `[[faults]]` table.", Fault, ()),
]

# Those that stand for an option are taken from the commands.
VARIABLES = {
    DEBUG: "`1` shows where an unforeseen error came from.",
    "PGPASSWORD": "PostgreSQL's password, if its URL has none.",
    "SSL_CERT_FILE": "On a node: the certificate of a camera that has its own for `https://`.",
    "OMP_NUM_THREADS": "How many cores training uses.",
}


def pages() -> dict[Path, str]:
    parts = {"commands.md": _commands(), "configuration.md": _configuration()}
    return {DOCS / name: "\n\n".join(paragraphs) + "\n" for name, paragraphs in parts.items()}


def _commands() -> Iterator[str]:
    yield from ("# Commands", GENERATED, ALL_COMMANDS)
    sections = typer.main.get_command(app).sections()
    links = {
        title: ", ".join(f"[`{name}`](#{_leaves(name, it)[0][0].replace(' ', '-')})" for name, it in commands.items())
        for title, commands in sections.items()
    }
    yield _table(("For", "Commands"), links.items())
    for title, commands in sections.items():
        yield f"## {title}"
        for name, command in commands.items():
            for path, leaf in _leaves(name, command):
                yield from _command(path, leaf)


def _leaves(path: str, command: Any) -> list[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        return [(path, command)]
    return [leaf for name, inner in command.commands.items() for leaf in _leaves(f"{path} {name}".strip(), inner)]


def _command(path: str, command: Any) -> Iterator[str]:
    taken = [each for each in command.params if not each.hidden]
    rows = [
        (f"`{_as_typed(each)}`", " ".join(filter(None, [each.help, _range(each.min, each.max), _by_default(each)])))
        for each in taken
        if each.help and each.opts[0] not in EXPLAINED_ABOVE
    ]
    call = [_as_typed(each) for each in taken if each.required]
    call += [f"[{_as_typed(each)}]" for each in taken if not each.required and _is_in_synopsis(each)]
    call += ["[OPTIONS]"] * any(not each.required and not _is_in_synopsis(each) for each in taken)
    yield f"### {path}"
    yield f"    timberwatch {' '.join([path, *call])}"
    yield _wrapped(command.help)
    if rows:
        yield _table(("Takes", "Meaning"), rows)


def _is_in_synopsis(optional: Any) -> bool:
    return optional.param_type_name == "argument" or optional.opts[0] in EXPLAINED_ABOVE


def _as_typed(parameter: Any) -> str:
    choices = "|".join(map(str, parameter.type_descriptor.choices or ()))
    if parameter.param_type_name == "argument":
        return (parameter.metavar or choices or parameter.name.upper()) + "..." * (parameter.nargs != 1)
    if parameter.is_flag:
        return ", ".join(parameter.opts + parameter.secondary_opts)
    return f"{parameter.opts[0]} {parameter.metavar or choices or 'N'}"


def _by_default(parameter: Any) -> str:
    if parameter.default is None or parameter.default is False:
        return ""
    return f"Default: `{parameter.opts[0] if parameter.default is True else parameter.default}`."


def _range(least: float | None, most: float | None) -> str:
    """Bounds that only keep a number within its type are not worth reading."""
    return "" if least is None or most is None or most >= 2**31 else f"From {_number(least)} to {_number(most)}."


def _configuration() -> Iterator[str]:
    yield from ("# Configuration", GENERATED, ALL_FILES)
    for heading, introduction, model, left_out in TABLES:
        schema = model.model_json_schema()
        rows = [
            (f"`{key}`", _takes(schema["properties"][key], schema), _default(model, key), field.description or "")
            for key, field in model.model_fields.items()
            if key not in left_out
        ]
        yield from (heading, introduction, _table(("Key", "Takes", "Default", "Meaning"), rows))
    yield "## Environment variables"
    options = {
        each.envvar: f"Stands for `{each.opts[0]}`, whose password `ps` would show."
        for _, command in _leaves("", typer.main.get_command(app))
        for each in command.params
        if each.envvar
    }
    yield _table(("Variable", "Meaning"), [(f"`{name}`", said) for name, said in (options | VARIABLES).items()])


def _takes(schema: dict[str, Any], whole: dict[str, Any]) -> str:
    if "$ref" in schema:
        schema = whole["$defs"][schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        return " or ".join(_takes(each, whole) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{word}`" for word in schema["enum"])
    match schema.get("type"):
        case "array":
            return "list" + (f", up to {schema['maxItems']}" if "maxItems" in schema else "")
        case "integer" | "number":
            return _bounds(schema) or "number"
        case "boolean":
            return "`true`, `false`"
        case "object":
            return "table"
        case _:
            return "path" if schema.get("format") == "path" else "text"


def _bounds(schema: dict[str, Any]) -> str:
    words = {"minimum": "from", "exclusiveMinimum": "over", "maximum": "to", "exclusiveMaximum": "to under"}
    bounds = [f"{word} {_number(schema[key])}" for key, word in words.items() if abs(schema.get(key, 1e9)) < 1e9]
    return " ".join(bounds).removeprefix("from ") if len(bounds) > 1 else "".join(bounds)


def _default(model: type[BaseModel], key: str) -> str:
    if (field := model.model_fields[key]).is_required():
        return "required"
    return "" if field.default in (None, "", (), {}, Path()) else f"`{json.dumps(field.default)}`"


def _number(value: float) -> str:
    return f"{value:,.10g}"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 120)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cell.replace('|', r'\|') for cell in row)} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
