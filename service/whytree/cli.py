"""The `whytree` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from whytree.problems import Problem
from whytree.settings import Settings


@click.group()
@click.version_option(package_name="whytree")
def main() -> None:
    """Turn a table into a decision that can be explained."""


@main.command()
@click.option("--host", help=f"The address to listen on.  [default: {Settings.host}]")
@click.option("--port", type=click.IntRange(0, 65535), help=f"The port.  [default: {Settings.port}]")
@click.option("--workers", type=click.IntRange(1), help=f"Web processes.  [default: {Settings.workers}]")
def serve(**options: Any) -> None:
    """Start the API and its job workers. Ctrl-C stops them."""
    from whytree import serve as server  # slow to import, and other commands do without it

    given = {name: value for name, value in options.items() if value is not None}
    with _problems_as_messages():
        settings = replace(Settings.from_environment(), **given)
        server.serve(settings, lambda url: click.echo(f"Whytree is serving at {url} (reference: {url}/docs)"))


@main.command()
def worker() -> None:
    """Run one job worker, on the same database as `whytree serve`."""
    from whytree import serve as server

    with _problems_as_messages():
        server.work(Settings.from_environment())


@contextmanager
def _problems_as_messages() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise click.ClickException(problem.detail) from problem
