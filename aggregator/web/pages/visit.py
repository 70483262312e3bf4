"""Who is looking at a page, in which language, and the rendering of it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.runtime import Context, Macro

from aggregator.language.words import Words
from aggregator.roles import Role
from aggregator.store.database import now_ms
from aggregator.store.settings import Language, Settings
from aggregator.web.gate import OWN_SCRIPT
from aggregator.web.routing import PREFIX
from aggregator.yard.paging import to_time
from protocol.log_states import STATE_COLOURS
from protocol.vocabulary import COLOURS

LANGUAGE, YEAR_S = "language", 365 * 86_400  # the name of a parameter, and of the cookie that keeps it


class _Direct(Context):
    def call(self, function: Any, /, *args: Any, _loop_vars: Any = None, _block_vars: Any = None, **kwargs: Any) -> Any:
        """Jinja's own asks each function, each time, whether it wants the context. Only macros here want anything."""
        return function(self.eval_ctx, *args, **kwargs) if isinstance(function, Macro) else function(*args, **kwargs)


templates = Environment(
    loader=FileSystemLoader([Path(__file__).parents[1] / folder for folder in ("templates", "static")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def url(*parts: object, **query: object) -> str:
    """Each part stays one segment, whatever it holds. A parameter that is None is left out."""
    given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
    return "/" + "/".join(quote(str(part), safe="") for part in parts) + (f"?{given}" if given else "")


def api(*parts: object, **query: object) -> str:
    return PREFIX + url(*parts, **query)


templates.context_class = _Direct
templates.globals.update(url=url, api=api, colours=COLOURS, state_colours=STATE_COLOURS)


class Visitor:
    def __init__(self, request: Request) -> None:
        self._request, self.asked, self.now_ms = request, request.query_params, now_ms()
        self.holder = getattr(request.state, "holder", None)
        self.settings: Settings = getattr(request.state, "settings", None) or Settings()  # the database may be away

    @cached_property
    def words(self) -> Words:
        request = self._request
        for chosen in (request.query_params.get(LANGUAGE), request.cookies.get(LANGUAGE), self.settings.language):
            with suppress(ValueError):
                return Words(Language(chosen or ""), self.settings.zone, to_time(self.now_ms))
        chinese = request.headers.get("accept-language", "").lower().startswith("zh")
        return Words(Language.CHINESE if chinese else Language.ENGLISH, self.settings.zone, to_time(self.now_ms))

    def may(self, role: str) -> bool:
        return bool(self.holder and self.holder.role.includes(Role(role)))

    def here(self, **changes: object) -> str:
        """This page's address, with other parameters."""
        kept = {name: value for name, value in self._request.query_params.items() if name not in (LANGUAGE, "token")}
        return url(*filter(None, self._request.scope["path"].split("/")), **kept | changes)

    def render(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        words, request = self.words, self._request
        spoken = {name: getattr(words, name) for name in vars(Words) if not name.startswith("_")}
        known = {"_": words.label, "language": words.language, "now": words.now, "settings": self.settings}
        known |= {"holder": self.holder, "may": self.may, "here": self.here, "asked": request.query_params}
        response = HTMLResponse(templates.get_template(template).render(spoken | known | values), status)
        if LANGUAGE in request.query_params:
            response.set_cookie(LANGUAGE, words.language, YEAR_S, samesite="lax")
        return response


async def _said(request: Request) -> Callable[[str], str]:
    """The API answers in English, except to the pages' own script."""
    return Visitor(request).words.said if OWN_SCRIPT[0] in request.headers else str


async def _visitor(request: Request) -> Visitor:
    return Visitor(request)


Said = Annotated[Callable[[str], str], Depends(_said)]
Visit = Annotated[Visitor, Depends(_visitor)]
