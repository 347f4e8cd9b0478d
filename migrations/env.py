"""Run by Alembic, on the connection that `whytree.store.backend.migrate` hands over."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    render_as_batch=True,
    # On PostgreSQL, Huey keeps tables of its own beside ours.
    include_name=lambda name, *_: not str(name).startswith("huey_"),
)
context.run_migrations()
