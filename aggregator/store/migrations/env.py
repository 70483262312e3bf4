"""Alembic's entry point. `Database.open` passes it a connection that is in a transaction already."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
