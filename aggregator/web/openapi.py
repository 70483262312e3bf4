"""The API's description: what FastAPI works out, with subjects, roles, errors and examples."""

import json
import re
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic.json_schema import models_json_schema

from aggregator.roles import Role
from aggregator.web import problems
from aggregator.web.routing import PREFIX
from aggregator.web.streaming import Stream
from aggregator.yard.events import EVENTS

TEXTS = Path(__file__).parent / "api_docs"
SCHEMAS, RESPONSES = "#/components/schemas/", "#/components/responses/"
BY_MODULE = re.compile(r"aggregator__([a-z]+)__\w+__")  # how pydantic tells apart two models of one name

# With the first parts of their paths.
SUBJECTS = {
    "Yard": ("Totals, the plan, settings and pictures", "yard plan settings retention backup checkup previews healthz"),
    "Piles": ("Their logs and stock, and which to saw first", "piles saw-first assumptions"),
    "Boards": ("Their defects, grades and reviews", "boards"),
    "Pool": ("Crops of doubtful defects, their labels, and the models that learn from them", "pool"),
    "Lines": ("Lots, yield, grading rules and sorters", "lines lots shifts downgrades rules sorters"),
    "Quality": ("From measured properties", "quality-models quality-results"),
    "Policies": ("Grading that is learnt from graders' grades", "policies"),
    "Nodes": ("Health, setup, models and keys", "nodes models rotate gaps quarantine marker"),
    "Availability": ("Of data, nodes and stock", "availability"),
    "Alerts": ("And where they are sent", "alerts recipients"),
    "People": ("Tokens, passwords and the record of changes", "me tokens changes"),
    "Events": ("What happens, as it happens", "events"),
    "Exports": ("Every list as CSV and xlsx", ""),
}
ERRORS = {
    400: "The body cannot be read.",
    401: "There is no token or sign-in, or it was revoked.",
    403: "The role is too low, or a cookie came without `X-Requested-With: timberwatch`.",
    404: "Something that the request names does not exist.",
    409: "A name is taken, or the present state does not allow this.",
    411: "The body came without a `Content-Length`.",
    413: "The body is too large.",
    422: "A parameter or field is unknown or not valid.",
    429: "There are too many at once. `Retry-After` says how long to wait.",
    502: "The other service could not be reached, or refused.",
    503: "The database cannot be used.",
}
# Beyond those that follow from a route's form.
OWN_ERRORS = {"send_test": [502], "set_own_password": [429], "download_backup": [409]}


def describe(app: FastAPI, routers: list[tuple[Role, APIRouter]]) -> dict[str, Any]:
    introduction = (TEXTS / "introduction.md").read_text()
    document = get_openapi(title="Timberwatch API", version=app.version, description=introduction, routes=app.routes)
    document["tags"] = [{"name": name, "description": about} for name, (about, _) in SUBJECTS.items()]
    document["paths"]["/healthz"]["get"] |= {"operationId": "check_health", "summary": "Check health", "tags": ["Yard"]}
    for role, router in routers:
        for route in router.routes:
            assert isinstance(route, APIRoute)
            for method in route.methods or ():
                _complete(document["paths"][route.path_format][method.lower()], route, role)
    schemas = document["components"]["schemas"]
    others = [(model, "serialization") for model in (problems.Problem, *EVENTS.values())]
    schemas |= models_json_schema(others, ref_template=f"{SCHEMAS}{{model}}")[1]["$defs"] | schemas  # type: ignore[arg-type]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    document["components"]["responses"] = {str(status): _error(status) for status in ERRORS}
    renamed: dict[str, Any] = json.loads(BY_MODULE.sub(lambda name: name[1].capitalize(), json.dumps(document)))
    for name, example in json.loads((TEXTS / "answers.json").read_bytes()).items():
        renamed["components"]["schemas"][name]["examples"] = [example]
    return renamed


def _complete(operation: dict[str, Any], route: APIRoute, role: Role) -> None:
    is_export = route.name.startswith("export_")
    operation["operationId"], operation["tags"] = route.name, ["Exports" if is_export else _subject(route.path)]
    operation["summary"] = route.summary or route.name.replace("_", " ").capitalize()
    operation["description"] = f"{operation.get('description', '')}\n\nRole: {role}.".strip()
    answers = operation["responses"]
    answers.pop("422", None)
    errors = {*_errors(operation, route, role), *(int(status) for status in answers if int(status) in ERRORS)}
    for status, answer in answers.items():
        if answer["description"] == "Successful Response":
            answer["description"] = HTTPStatus(int(status)).phrase
    answers |= {str(status): {"$ref": f"{RESPONSES}{status}"} for status in sorted(errors)}


def _subject(path: str) -> str:
    first = path.removeprefix(PREFIX).split("/")[1]
    return next((name for name, (_, parts) in SUBJECTS.items() if first in parts.split()), "Yard")


def _errors(operation: dict[str, Any], route: APIRoute, role: Role) -> Iterator[int]:
    writes, has_body = route.methods != {"GET"}, "requestBody" in operation
    named = {each["name"] for each in operation.get("parameters", ())} - {"limit", "cursor", "kind", "for_s"}
    yield from (401, 422, 503)
    if writes or role is not Role.VIEWER:
        yield 403
    if named or has_body:
        yield 404
    if writes:
        yield 409
    if has_body:
        yield from (400, 411, 413)
    if isinstance(route.response_class, type) and issubclass(route.response_class, Stream):
        yield 429
    yield from OWN_ERRORS.get(route.name, ())


def _error(status: int) -> dict[str, Any]:
    example = problems.Problem(title=HTTPStatus(status).phrase, status=status, detail=ERRORS[status])
    content = {"schema": {"$ref": f"{SCHEMAS}Problem"}, "example": example.model_dump()}
    return {"description": ERRORS[status], "content": {problems.MEDIA_TYPE: content}}
