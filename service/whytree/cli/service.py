"""The commands that run the service, or work on its database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.problems import Problem
from whytree.settings import Settings

if TYPE_CHECKING:
    from whytree.operations.core.context import Service


@click.command()
@click.option("--host", help=f"The address to listen on.  [default: {Settings.host}]")
@click.option("--port", type=click.IntRange(0, 65535), help=f"The port.  [default: {Settings.port}]")
@click.option("--workers", type=click.IntRange(1), help=f"Web processes.  [default: {Settings.workers}]")
def serve(**options: Any) -> None:
    """Start the API and its job workers. Ctrl-C stops them."""
    from whytree import serve as server  # slow to import, and other commands do without it

    given = {name: value for name, value in options.items() if value is not None}
    with _problems_as_messages():
        settings = replace(Settings.from_environment(), **given)
        server.serve(settings, _announce)


def _announce(url: str, first_key: str | None) -> None:
    click.echo(f"Whytree is serving at {url} (reference: {url}/docs)")
    if first_key:
        click.echo(f"The admin key, shown only this once: {first_key}")


@click.command()
def worker() -> None:
    """Run one job worker, on the same database as `whytree serve`."""
    from whytree import serve as server

    with _problems_as_messages():
        server.work(Settings.from_environment())


@click.command()
def migrate() -> None:
    """Bring the database up to this release, as `serve` and `worker` do when they start."""
    with _stored_service():
        click.echo("The database is up to date.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database to FILE, while the service runs or not. This needs no key."""
    from whytree.store.backend.backup import back_up

    with _problems_as_messages():
        back_up(Settings.from_environment(), file)
    click.echo(f"Wrote {file}, {file.stat().st_size / 2**20:,.1f} MiB. It holds your data: guard it.")


@click.group()
def keys() -> None:
    """Make, list and revoke keys. This works on the database itself, so it needs no key."""


@keys.command("create")
@click.argument("name")
@click.option("--role", required=True, help="predict, train, audit or admin.")
def create_key(**asked: str) -> None:
    """Make a key and print it, this once."""
    from whytree.api.common.schemas import load
    from whytree.api.core.keys import KeyRequestSchema
    from whytree.operations.core import keys

    with _stored_service() as service:
        click.echo(keys.create_key(service, **load(KeyRequestSchema(), asked))["key"])


@keys.command("list")
def list_keys() -> None:
    """Print each key's role, day of making and name."""
    from whytree.operations.core import keys

    with _stored_service() as service:
        for key in keys.list_keys(service, limit=2**30, cursor=None).items:
            click.echo(f"{key.role:8} {key.created_at:%Y-%m-%d}  {key.name}")


@keys.command("revoke")
@click.argument("name")
def revoke_key(name: str) -> None:
    """Revoke a key. A running service refuses it from then on."""
    from whytree.operations.core import keys

    with _stored_service() as service:
        keys.revoke_key(service, name)


@keys.command("open")
def open_service() -> None:
    """Let a service on loopback answer without keys again, once all are revoked."""
    from whytree.operations.core import keys

    with _stored_service() as service:
        keys.open_service(service)
    click.echo("A service that listens on loopback is open: every caller on its machine is an admin.")


@contextmanager
def _stored_service() -> Iterator["Service"]:
    from whytree.jobs.processes import StopRequest
    from whytree.serve import prepare

    with _problems_as_messages():
        settings = Settings.from_environment()
        if not settings.database_url and not settings.home.exists():
            # Run in the wrong folder, the command would make a key that no service knows.
            click.echo(f"Starting a new database in '{settings.home.resolve()}' (WHYTREE_HOME).", err=True)
        yield prepare(settings, StopRequest())


@contextmanager
def _problems_as_messages() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise click.ClickException(problem.detail) from problem
