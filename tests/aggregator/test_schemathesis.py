"""Requests that schemathesis makes up from the API's description, on a yard that holds some of everything.

`SCHEMATHESIS_S=600` has it go on for that long on each database, with every phase and a new seed.
"""

import json
import math
import os
import random
import re
import socket
from collections import defaultdict
from traceback import format_exception

import pytest
import schemathesis
from schemathesis.engine import events, from_schema

from aggregator.store import policies
from aggregator.store.enrolment import named
from aggregator.store.orders import orders_of
from edge_node.vision.model import SHIPPED
from protocol import wire_pb2 as wire
from tests.support.bench import RULES
from tests.support.pool import begin_lesson, crop_of, send_boards
from tests.support.yard import stock

LONG_S = int(os.environ.get("SCHEMATHESIS_S", 0))
LEFT_OUT = ["follow_events", "send_test"]  # one never ends, and the other is there to reach a service
# Or the run would shut itself and every camera out, and get only refusals from then on.
ONLY_OF = {"remove_person": "viewer", "change_person": "manager", "revoke_node": "bottom"}
OFF = {"enabled": False}
CHECKS = "not_a_server_error", "status_code_conformance", "content_type_conformance", "response_schema_conformance"
FAR_TIMES = "0001-01-01T00:00:00+14:00", "1969-12-31T23:59:59Z", "9999-12-31T23:59:59-12:00"
DEEP = '{"name": ' + "[" * 7000 + "]" * 7000 + "}"


@pytest.fixture
def connections(monkeypatch):
    """The application is called in this process, and whatever would leave it is refused and listed here."""

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise PermissionError("this test allows no connection")

    tried = []
    for name in ("connect", "connect_ex", "sendto", "sendmsg"):
        monkeypatch.setattr(socket.socket, name, refuse)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        monkeypatch.setattr(socket, name, refuse)
    return tried


def fill(bench, api):
    stock(bench, api)
    api.post("/api/v1/sorters", json={"name": "gate"}).raise_for_status()
    api.post("/api/v1/recipients", json={"url": "json://alerts.invalid/hook"}).raise_for_status()
    api.post("/api/v1/models", content=(SHIPPED / "board.tflite").read_bytes()).raise_for_status()
    api.post("/api/v1/quality-models", content=b"MOR,MOE\n50,9\n60,11\n").raise_for_status()
    api.post("/api/v1/nodes/camera/snapshot").raise_for_status()
    with bench.database.writing() as db:
        policies.add(db, RULES, with_agent=False)
        asked = orders_of(db, named(db, "camera").id).snapshot
    bench.send("camera", 30_000, snapshot=wire.Snapshot(request=asked, width=1280, height=720, jpeg=b"jpeg"))
    bench.send("top", 60, previews=[wire.Entry(sequence=1, body=b"jpeg")])
    send_boards(bench, [[crop_of()]], "top", first=100)
    begin_lesson(bench)
    bench.heartbeat("bottom", 70, dropped_through=20)
    for path in ("alerts", "gaps", "quarantine", "shifts", "downgrades"):
        assert api.get(f"/api/v1/{path}").json()["items"], path


def what_exists(api):
    """By parameter. Without these, nearly every request would end at a 404."""

    def ids(path):
        return [item["id"] for item in api.get(f"/api/v1/{path}").json()["items"]]

    rules, nodes = ["softwood", "en"], ["camera", "camera", "top", "gate", "viewer"]
    return {
        **{f"path.{what}_id": ids(f"{what}s") for what in ("pile", "board", "lot", "line", "alert", "recipient")},
        **dict.fromkeys(["path.log_id", "path.report_id"], (1, 2, 20)),
        **dict.fromkeys(["path.crop_id", "path.lesson_id"], (1,)),
        **dict.fromkeys(["path.name", "query.node"], nodes),
        **dict.fromkeys(["query.line", "body.line"], ("North",)),
        **dict.fromkeys(["query.pile", "body.pile"], ("Spruce",)),
        **dict.fromkeys(["query.grade", "body.grade"], ("1", "Reject")),
        **dict.fromkeys(["path.name_or_version", "query.rules", "query.a", "query.b", "body.rules"], rules),
        "path.model_id": ids("quality-models"),
        "path.result_id": ids("quality-results"),
        "path.policy_id": ids("policies"),
        "query.lot": ids("lots"),
        "query.since": ["2023-11-14T00:00:00Z", *FAR_TIMES],
        **dict.fromkeys(["query.until", "query.at", "body.since"], FAR_TIMES),
    }


def read_everything(schema, known):
    """Each route that reads, with only the parameters that it needs. Gives the refusals."""
    statuses = {}
    for operation in (found.ok() for found in schema.get_all_operations() if found.ok().method.upper() == "GET"):
        path = {each.name: known[f"path.{each.name}"][0] for each in operation.path_parameters}
        query = {each.name: known[f"query.{each.name}"][0] for each in operation.query if each.is_required}
        case = operation.Case(path_parameters=path, query=query, headers=dict(schema.config.headers))
        statuses[operation.label] = case.call_and_validate().status_code
    return {label: status for label, status in statuses.items() if status != 200}


def configured(api, known):
    return schemathesis.Config.from_dict(
        {
            "seed": random.getrandbits(32) if LONG_S else 0,
            "headers": {"Authorization": api.headers["Authorization"]},
            "checks": OFF | {name: {"enabled": True} for name in CHECKS},
            "generation": {"max-examples": 30 if LONG_S else 4, "database": "none", "no-shrink": True},
            "phases": {name: {"enabled": bool(LONG_S)} for name in ("coverage", "stateful")},
            "dictionaries": {key: {"values": list(values)} for key, values in known.items()},
            "parameters": {key: {"dictionary": key, "probability": 0.25 if "query" in key else 0.8} for key in known},
            "operations": [
                {"include-operation-id": name, "parameters": {"path.name": whom}, "phases": {"stateful": OFF}}
                for name, whom in ONLY_OF.items()
            ],
            "auth": {"auto-signup": False},
            "analysis": {"constants": OFF},
            "cache": OFF,
            "suppress-health-check": ["all"],
            "continue-on-failure": True,
        }
        | ({"max-time": LONG_S} if LONG_S else {})
    )


@pytest.mark.timeout(300 + 2 * LONG_S)
@pytest.mark.parametrize("data", ["sqlite", "postgresql"] if LONG_S else ["sqlite"], indirect=True)
def test_no_request_gets_a_server_error_or_an_answer_that_is_not_described(bench, api, connections):
    fill(bench, api)
    known = what_exists(api)
    schema = schemathesis.openapi.from_asgi(
        "/api/v1/openapi.json", api.app, config=configured(api, known), headers=api.headers
    ).exclude(operation_id=LEFT_OUT)
    assert read_everything(schema, known) == {}
    faults, statuses = {}, defaultdict(list)
    for event in from_schema(schema).execute():
        if isinstance(event, events.NonFatalError):
            faults[event.label, type(event.value)] = f"{event.label}: {''.join(format_exception(event.value))[-2000:]}"
        elif isinstance(event, events.ScenarioFinished):
            for key, asked in event.recorder.interactions.items():
                label = event.recorder.cases[key].value.operation.label
                statuses[label].append(asked.response and asked.response.status_code)
                for found in filter(None, (check.failure_info for check in event.recorder.checks.get(key, ()))):
                    faults[label, type(found.failure)] = f"{label}: {found.failure}\n{found.code_sample[:1500]}"
    never = sorted(label for label, got in statuses.items() if not {200, 201, 202, 204} & set(got))
    print(f"Seed {schema.config.seed}: {sum(map(len, statuses.values()))} requests to {len(statuses)} operations.")
    print("Always refused:", *never, sep="\n  ")
    assert not faults, "\n\n".join(faults.values())
    assert set(read_everything(schema, known).values()) <= {404}
    assert connections == []
    assert len(statuses) == sum(map(len, api.app.openapi()["paths"].values())) - len(LEFT_OUT)
    assert len(never) < len(statuses) / 4


def spoilt(value):
    """With one part at a time replaced by something that Python's JSON reads, and schemathesis never writes."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: each} for each in spoilt(part))
        yield value | {"\ud800": 1}
    elif isinstance(value, list):
        yield from ([each, *value[1:]] for each in spoilt(value[0]))
    else:
        yield from ["a\ud800", "a\x00"] if isinstance(value, str) else [math.nan, math.inf, 10**400]


@pytest.mark.parametrize("data", ["postgresql"], indirect=True)  # it holds less than SQLite does
def test_examples_with_half_a_character_or_no_number_in_them_get_no_server_error(bench, api, connections):
    fill(bench, api)
    description, known, sent = api.app.openapi(), what_exists(api) | {"path.move": ["pack"]}, 0
    for form, methods in description["paths"].items():
        for method, operation in methods.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            for name in set(re.findall(r"schemas/([\w-]+)", str(body))):
                path = form.format_map({key.removeprefix("path."): values[0] for key, values in known.items()})
                example = description["components"]["schemas"][name]["examples"][0]
                for content in [*map(json.dumps, spoilt(example)), DEEP]:
                    answer = api.request(method, path, content=content, headers={"Content-Type": "application/json"})
                    assert answer.status_code < 500, (path, content)
                    sent += 1
    assert sent > 200 and connections == []
