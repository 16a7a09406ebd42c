"""Runs the migrations on the connection, and in the transaction, that `Database` has opened."""

from alembic import context

from kg_store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()
