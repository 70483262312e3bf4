"""Puts the REST API together."""

from functools import cache

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute

from aggregator.roles import Role
from aggregator.web import (
    alert_api,
    correction_api,
    documentation,
    events_api,
    fleet_api,
    line_api,
    people_api,
    pile_api,
    policy_api,
    pool_api,
    quality_api,
    site_api,
    yard_api,
)
from aggregator.web.exports import add_exports
from aggregator.web.listeners import Listeners
from aggregator.web.openapi import describe
from aggregator.web.routing import routers_by_role

MODULES = (
    yard_api,
    site_api,
    people_api,
    fleet_api,
    line_api,
    pool_api,
    policy_api,
    quality_api,
    pile_api,
    correction_api,
    alert_api,
    events_api,
)


@cache
def _routers() -> list[tuple[Role, APIRouter]]:
    """The exports come first, or `boards/{id}` would take `boards/causes.csv`."""
    exports = dict(zip(Role, routers_by_role(), strict=True))
    own = [pair for module in MODULES for pair in zip(Role, module.routers, strict=True)]
    for role, router in own:
        for route in router.routes:
            assert isinstance(route, APIRoute)
            add_exports(exports[role], route)
    return [*exports.items(), *own]


def add_api(app: FastAPI) -> None:
    app.state.listeners = Listeners(app.state.database)
    for _, router in _routers():
        app.include_router(router)
    app.include_router(documentation.router, include_in_schema=False)
    app.openapi = cache(lambda: describe(app, _routers()))  # type: ignore[method-assign]
