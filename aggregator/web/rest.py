"""Puts the REST API together."""

from typing import Any

from fastapi import Depends, FastAPI

from aggregator.roles import Role
from aggregator.web import alert_api, fleet_api, line_api, people_api, pile_api, problems, site_api, yard_api
from aggregator.web.access import at_least
from aggregator.web.routing import PREFIX

MODULES = yard_api, site_api, people_api, fleet_api, line_api, pile_api, alert_api


def add_api(app: FastAPI) -> None:
    for module in MODULES:
        for router in module.routers:
            app.include_router(router, responses={"4XX": problems.DESCRIBED})

    @app.get(f"{PREFIX}/openapi.json", dependencies=[Depends(at_least(Role.VIEWER))], include_in_schema=False)
    def get_schema() -> Any:
        return app.openapi()
