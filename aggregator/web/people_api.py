"""The routes for people: their tokens, roles and passwords, and the record of what they changed."""

from datetime import datetime
from typing import Annotated

from fastapi import HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from aggregator.roles import Role
from aggregator.store import passwords, tokens
from aggregator.store.names import plain
from aggregator.store.passwords import Password
from aggregator.web.access import Holder, Reading, Store, cookie_name
from aggregator.web.routing import Paged, routers_by_role
from aggregator.yard import changes
from aggregator.yard.paging import Page, sliced, to_time

viewer, manager, admin = routers = routers_by_role()


def _like(**example: object) -> ConfigDict:
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [example]})  # type: ignore[list-item]


class Person(BaseModel):
    """Or a script. Each has one token."""

    name: str
    role: Role
    has_password: bool
    created_at: datetime


class NewPerson(BaseModel):
    model_config = _like(name="Night shift", role="viewer")

    name: str
    role: Role
    password: Password | None = Field(default=None, repr=False, description="Without one, they sign in with the token.")


class PersonChanges(BaseModel):
    model_config = _like(role="manager")

    role: Role | None = None
    password: Password | None = Field(
        default=None, repr=False, description="Signs them out everywhere. Null takes it away."
    )


class OwnPassword(BaseModel):
    model_config = _like(password="spruce pine and larch")

    old_password: str = Field(default="", repr=False, max_length=passwords.LONGEST, description="If there is one.")
    password: Password = Field(repr=False)


class NewToken(BaseModel):
    token: str = Field(repr=False, description="Shown this once.")


class PeopleQuery(Paged):
    role: Role | None = None


class ChangeQuery(Paged, changes.Selection):
    pass


@viewer.get("/me")
def get_me(holder: Holder) -> Person:
    """Whose token or sign-in this is."""
    created_at = to_time(holder.created_ms)
    return Person(name=holder.name, role=holder.role, has_password=bool(holder.password), created_at=created_at)


@viewer.put("/me/password", status_code=204)
def set_own_password(request: Request, database: Store, holder: Holder, new: OwnPassword) -> None:
    """Signs you out everywhere else. A wrong `old_password` counts as a failed sign-in."""
    if holder.password and not request.app.state.attempts.attempt(
        request.client and request.client.host,
        plain(holder.name),
        lambda: passwords.matches(new.old_password, holder.password),
    ):
        raise HTTPException(422, "old_password: that is not your present password")
    hashed = passwords.hashed(new.password)
    with database.writing() as db:
        tokens.give_password(db, holder, hashed, but=request.cookies.get(cookie_name(request), ""))


@admin.get("/tokens")
def list_people(db: Reading, query: Annotated[PeopleQuery, Query()]) -> Page[Person]:
    """By name."""
    chosen = [get_me(holder) for holder in tokens.holders(db) if query.role in (None, holder.role)]
    return sliced(chosen, query.limit, query.cursor)


@admin.post("/tokens", status_code=201)
def add_person(database: Store, new: NewPerson) -> NewToken:
    """Or a script."""
    hashed = passwords.hashed(new.password) if new.password else None
    with database.writing() as db:
        return NewToken(token=tokens.add(db, new.name, new.role, hashed))


@admin.patch("/tokens/{name:path}")
def change_person(database: Store, name: str, changed: PersonChanges) -> Person:
    """A field that is left out stays as it is. The last admin stays one."""
    hashed = passwords.hashed(changed.password) if changed.password else None
    with database.writing() as db:
        holder = tokens.named(db, name)
        if "password" in changed.model_fields_set:
            tokens.give_password(db, holder, hashed)
        tokens.give_role(db, holder, changed.role or holder.role)
        tokens.keep_an_admin(db)
        return get_me(tokens.named(db, name))


@admin.delete("/tokens/{name:path}", status_code=204)
def remove_person(database: Store, name: str) -> None:
    """Their token, password and sign-ins end at once. The last admin cannot be removed."""
    with database.writing() as db:
        tokens.revoke(db, tokens.named(db, name))
        tokens.keep_an_admin(db)


@manager.get("/changes")
def list_changes(db: Reading, query: Annotated[ChangeQuery, Query()]) -> Page[changes.Change]:
    """Who changed what, here or at the command line. Newest first."""
    return changes.list_changes(db, query, query.limit, query.cursor)
