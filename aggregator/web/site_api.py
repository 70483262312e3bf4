"""The routes for the yard's settings, its plan and its retention."""

from aggregator.upkeep.retention import Retention, retain, retention_of
from aggregator.web.access import Reading, Store
from aggregator.web.routing import routers_by_role

viewer, manager, admin = routers = routers_by_role()


@viewer.get("/retention")
def get_retention(db: Reading) -> Retention:
    return retention_of(db)


@admin.patch("/retention")
def change_retention(database: Store, changes: Retention) -> Retention:
    """What is older is deleted for good, beginning within a minute."""
    with database.writing() as db:
        return retain(db, changes)
