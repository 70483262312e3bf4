"""Gives a problem to a person as a page, or to a page's script in that person's language."""

import json

from fastapi import Request, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aggregator.web.gate import OWN_SCRIPT, is_a_page
from aggregator.web.pages.signing_in import sign_in_form
from aggregator.web.pages.visit import Visitor
from aggregator.web.problems import MEDIA_TYPE, problem


class Explaining:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (is_a_page(request := Request(scope)) or OWN_SCRIPT[0] in request.headers):
            await self._app(scope, receive, send)
            return
        held: list[Headers] = []

        async def send_explained(message: Message) -> None:
            if (headers := Headers(raw=message.get("headers", []))).get("content-type") == MEDIA_TYPE:
                held.append(headers)
            elif held:
                document = json.loads(message["body"])
                answer = _explained(request, document["status"], document["detail"])
                answer.headers.update({name: value for name, value in held[0].items() if name not in answer.headers})
                await answer(scope, receive, send)
            else:
                await send(message)

        await self._app(scope, receive, send_explained)


def _explained(request: Request, status: int, detail: str) -> Response:
    visitor = Visitor(request)
    if not is_a_page(request):
        return problem(status, visitor.words.said(detail))
    if visitor.holder is None or request.scope["path"] == "/signin":
        return sign_in_form(visitor, status, detail)
    return visitor.render("problem.html", status, status=status, detail=detail)
