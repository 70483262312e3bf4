from aggregator.web.routing import routers_by_role

viewer, manager, admin = routers = routers_by_role()
