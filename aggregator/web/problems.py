"""Every error answer is an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import DataError, DBAPIError
from starlette.exceptions import HTTPException

from aggregator.store.database import UNAVAILABLE, cause_of
from aggregator.store.names import Conflict, NotFound
from aggregator.web.plain_words import in_plain_words
from protocol.errors import UserError

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail.encode(errors="replace").decode())
    return JSONResponse(document.model_dump(), status, headers, MEDIA_TYPE)


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, in_plain_words(error.errors(), error.body))

    @app.exception_handler(UserError)
    def mistaken(_: Request, error: UserError) -> JSONResponse:
        return problem(409 if isinstance(error, Conflict) else 404 if isinstance(error, NotFound) else 422, str(error))

    @app.exception_handler(DataError)
    def unstorable(_: Request, error: DataError) -> JSONResponse:
        return problem(422, f"The database cannot hold that: {cause_of(error)}")

    def unavailable(request: Request, error: Exception) -> JSONResponse:
        # The cause may name the database's host and user.
        known = hasattr(request.state, "holder") and isinstance(error, DBAPIError) and f": {cause_of(error)}"
        return problem(503, f"The database cannot be used{known or '.'}")

    for kind in UNAVAILABLE:
        app.add_exception_handler(kind, unavailable)

    @app.exception_handler(Exception)
    def failed(_: Request, __: Exception) -> JSONResponse:
        return problem(500, "This is a fault in Timberwatch; the aggregator's output names it.")
