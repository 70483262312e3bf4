"""The routes for people: their tokens and passwords, and the record of what they changed."""

from datetime import datetime

from pydantic import BaseModel, Field

from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.web.access import Reading, Store
from aggregator.web.routing import found, routers_by_role
from aggregator.yard.paging import Page, to_time, whole

viewer, manager, admin = routers = routers_by_role()


class TokenRequest(BaseModel, extra="forbid"):
    name: str
    role: Role


class TokenRecord(TokenRequest):
    created_at: datetime


class NewToken(BaseModel):
    token: str = Field(description="Shown this once.")


@admin.get("/tokens")
def list_tokens(db: Reading) -> Page[TokenRecord]:
    records = [
        TokenRecord(name=held.name, role=held.role, created_at=to_time(held.created_ms)) for held in tokens.holders(db)
    ]
    return whole(records)


@admin.post("/tokens", status_code=201)
def add_token(database: Store, wanted: TokenRequest) -> NewToken:
    with database.writing() as db:
        return NewToken(token=tokens.add(db, wanted.name, wanted.role))


@admin.delete("/tokens/{name:path}", status_code=204)
def revoke_token(database: Store, name: str) -> None:
    with database.writing() as db:
        found(tokens.revoke(db, name), "token")
