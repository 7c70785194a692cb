"""Alembic's entry point. `mileage.db.migrate` hands it a connection that holds the migration lock."""

from alembic import context

from mileage.db.version import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
