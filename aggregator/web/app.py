"""Puts the web application together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Response
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST

from aggregator.fleet.models import Examine
from aggregator.grading.rule_set import RuleSet
from aggregator.metrics import Counters, Metrics
from aggregator.roles import Role
from aggregator.store.database import Database
from aggregator.web import problems
from aggregator.web.access import at_least
from aggregator.web.attempts import Attempts
from aggregator.web.gate import Gate
from aggregator.web.guards import Guards
from aggregator.web.pages import line, nodes, pile, policy, pool, quality, reports, signing_in, site, yard
from aggregator.web.pages.explaining import Explaining
from aggregator.web.rest import add_api

PAGES = yard, pile, line, pool, policy, quality, nodes, reports, site


def create_app(database: Database, rules: RuleSet, examine: Examine, counters: Counters) -> FastAPI:
    # FastAPI's own schema route needs no token, and its documentation page needs the internet.
    app = FastAPI(title="Timberwatch", version=version("timberwatch"), openapi_url=None)
    app.state.database, app.state.rules, app.state.examine = database, rules, examine
    app.state.attempts = Attempts()
    app.add_middleware(Gate, database)  # the last is the outermost
    app.add_middleware(Guards)
    app.add_middleware(Explaining)
    problems.answer_with_problems(app)
    add_api(app)
    app.include_router(signing_in.router, include_in_schema=False)
    for pages in PAGES:
        for router in pages.routers:
            app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", dependencies=[Depends(at_least(Role.VIEWER))], include_in_schema=False)
    def metrics() -> Response:
        return Response(Metrics(database, rules, counters).text(), media_type=CONTENT_TYPE_LATEST)

    return app
