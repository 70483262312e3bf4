"""Gathers from the code what a page can show in English."""

import ast
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import get_args

from fastapi.dependencies.utils import get_flat_params
from jinja2 import Environment, nodes
from pydantic import TypeAdapter

import aggregator
from aggregator.alerts.concern import AlertKind
from aggregator.fleet.progress import Stage
from aggregator.fusion import state
from aggregator.grading.rule_set import Measure
from aggregator.ingest.streams import Loss
from aggregator.language.labels import rule_names
from aggregator.line.settings import LineSettings, StockState
from aggregator.roles import Role
from aggregator.stock.calibration import Calibration
from aggregator.stock.condition import PileCondition
from aggregator.stock.risk import Age
from aggregator.store.settings import Settings
from aggregator.web.rest import MODULES
from aggregator.web.yard_api import download_backup
from aggregator.yard import lots, timelines
from aggregator.yard.logs import LogEvent
from aggregator.yard.nodes import Status
from protocol import checkup
from protocol.log_states import LogState
from protocol.tuning import Join
from protocol.vocabulary import Face, Kind, Subject

PACKAGE = Path(aggregator.__file__).parent
ENUMS = [AlertKind, state.Cause, timelines.Cause, Measure, Loss, StockState, Role]
ENUMS += [checkup.State, LogState, PileCondition, Face, Kind, Subject, Join]
LITERALS = [Stage, Status, lots.State, Age.model_fields["since"].annotation, LogEvent.model_fields["what"].annotation]
LITERALS += [kind.model_fields["method"].annotation for kind in get_args(Calibration)]
LITERALS += [LineSettings.model_fields["pair_by"].annotation]
OTHER_NAMES = ["good"]  # of a timeline
ENGLISH_AT = {"_": 0, "label": 0, "counted": 2, "word": 0, "named": 0}  # which argument of each function
WORDING_FILES = ["alerts/of_nodes.py", "alerts/of_piles.py", "doctor.py", "fleet/enrolling.py", "grading/grade.py"]
WORDING_FILES += ["grading/rank.py", "grading/reasons.py", "stock/risk.py", "yard/piles.py", "yard/troubles.py"]
MESSAGE = re.compile(r"\w+Error|Conflict|NotFound|HTTPException|problem|UnreadableReport|Check|Trouble|fault_at")


def labels() -> set[str]:
    names = [*chain(*ENUMS, *map(get_args, LITERALS)), *OTHER_NAMES, *_of_the_changes()]
    shipped = {*rule_names(), *(shift.name for shift in Settings().shifts)}
    return {*_of_the_templates(), *_of_the_pages(), *shipped, *(name.replace("_", " ") for name in names)}


def _of_the_templates() -> Iterator[str]:
    for path in (PACKAGE / "web" / "templates").rglob("*.html"):
        for call in Environment().parse(path.read_text("utf-8")).find_all(nodes.Call):
            if isinstance(call.node, nodes.Name) and (name := call.node.name) in ENGLISH_AT:
                for text in _constants(call.args[ENGLISH_AT[name]]):
                    yield text.replace("_", " ") if name in ("word", "named") else text


def _constants(node: nodes.Node | None) -> list[str]:
    """That an expression can stand for."""
    match node:
        case nodes.Const(value=str(text)):
            return [text]
        case nodes.CondExpr(expr1=one, expr2=other):
            return _constants(one) + _constants(other)
        case nodes.List(items=items) | nodes.Tuple(items=items):
            return [text for item in items for text in _constants(item)]
        case nodes.Getitem(node=nodes.Dict(items=pairs)):
            return [text for pair in pairs for text in _constants(pair.value)]
    return []


def _of_the_pages() -> Iterator[str]:
    for path in [*(PACKAGE / "web" / "pages").glob("*.py"), *(PACKAGE / "language").glob("*.py")]:
        for call in ast.walk(ast.parse(path.read_bytes())):
            name = isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2]
            if name in ("label", "counted") and isinstance(english := call.args[ENGLISH_AT[name]], ast.Constant):
                yield english.value


def _of_the_changes() -> Iterator[str]:
    """The record shows each writing route's name, and the fields that it was given. Its refusals name them too."""
    yield from (download_backup.__name__, "restore_backup", "move_database")  # the last two are only commands
    for route in (route for module in MODULES for router in module.routers for route in router.routes):
        if route.methods.isdisjoint({"POST", "PUT", "PATCH", "DELETE"}):
            continue
        yield route.name
        yield from (it.alias for it in get_flat_params(route.dependant) if it.alias not in route.param_convertors)
        if route.body_field:
            schema = TypeAdapter(route.body_field.field_info.annotation).json_schema()
            for model in (schema, *schema.get("$defs", {}).values()):
                yield from model.get("properties", ())


def messages(*patterns: str) -> Iterator[tuple[str, str]]:
    """Each run of fixed words in the errors and checks of those files, and in any function of a wording file."""
    for path in sorted(path for pattern in patterns for path in PACKAGE.glob(pattern)):
        file = str(path.relative_to(PACKAGE))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef) and file in WORDING_FILES:
                parts = node.body[bool(ast.get_docstring(node)) :]
            elif isinstance(node, ast.Call) and MESSAGE.fullmatch(ast.unparse(node.func)):
                parts = node.args
            else:
                continue
            for part in chain(*map(ast.walk, parts)):
                if isinstance(part, ast.Constant) and isinstance(part.value, str) and " " in part.value.strip():
                    yield file, part.value
