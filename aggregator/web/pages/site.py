"""The pages for people, settings and upkeep."""

from fastapi import Response

from aggregator.store.passwords import SHORTEST
from aggregator.store.settings import time_zones
from aggregator.web import alert_api, people_api, site_api, yard_api
from aggregator.web.access import Store
from aggregator.web.pages.desk import ROWS, AtDesk, filters_of, pages_by_role
from aggregator.web.routing import Paged
from protocol.checkup import State

TONES = {State.OK: "good", State.WARNING: "warn", State.FAILED: "bad", State.UNKNOWN: "none"}

viewer, manager, admin = routers = pages_by_role()


@admin.get("/people")
def people(desk: AtDesk) -> Response:
    page = people_api.list_people(desk.db, desk.query(people_api.PeopleQuery, "cursor", limit=ROWS))
    return desk.render("people/people.html", people=page, shortest=SHORTEST)


@manager.get("/changes")
def changes(desk: AtDesk) -> Response:
    query = desk.query(people_api.ChangeQuery, "by", "search", "cursor", limit=ROWS, **desk.dates())
    page = people_api.list_changes(desk.db, query)
    return desk.render("people/changes.html", changes=page, filters=filters_of(query))


@viewer.get("/account")
def account(desk: AtDesk) -> Response:
    return desk.render("people/account.html", shortest=SHORTEST)


@viewer.get("/settings")
def settings(desk: AtDesk) -> Response:
    return desk.render("settings/yard.html", zones=time_zones().values())


@viewer.get("/assumptions")
def assumptions(desk: AtDesk) -> Response:
    return desk.render("settings/assumptions.html")


@admin.get("/upkeep")
def upkeep(desk: AtDesk) -> Response:
    recipients = alert_api.list_recipients(desk.db, Paged())
    return desk.render("settings/upkeep.html", recipients=recipients, retention=site_api.get_retention(desk.db))


@admin.get("/checkup")
def checkup(desk: AtDesk, database: Store) -> Response:
    return desk.render("settings/checkup.html", checkup=yard_api.check_up(database), tones=TONES)
