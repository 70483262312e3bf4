"""The yard's assumptions. Only those that were changed are stored."""

from sqlalchemy import Connection, select

from aggregator.stock.assumptions import Assumptions
from aggregator.store.tables import site


def assumed(db: Connection) -> Assumptions:
    return Assumptions(**db.execute(select(site.c.assumptions)).scalar_one())


def assume(db: Connection, changes: Assumptions) -> Assumptions:
    """Only the fields and the species that were given change. A species without days is removed."""
    changed = assumed(db).model_dump(exclude_unset=True) | changes.model_dump(exclude_unset=True)
    if "keeps_days_by_species" in changes.model_fields_set:
        given = {species.casefold(): days for species, days in changes.keeps_days_by_species.items()}
        kept = assumed(db).keeps_days_by_species | given
        changed["keeps_days_by_species"] = {species: days for species, days in kept.items() if days}
    db.execute(site.update().values(assumptions=changed))
    return assumed(db)
