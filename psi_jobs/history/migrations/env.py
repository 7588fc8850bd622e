from alembic import context

from psi_jobs.history.tables import VERSION_TABLE

# The caller holds the lock and the transaction.
history = context.config.attributes["history"]
context.configure(connection=history.connection, version_table=VERSION_TABLE)
context.run_migrations()
