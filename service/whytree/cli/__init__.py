"""The `whytree` command."""

from importlib.util import find_spec

import click

from whytree.cli import answering, deciding, learning, managing, reading, watching

_HAS_SERVICE = find_spec("whytree.serve") is not None
_OF_SERVICE = ("serve", "worker", "migrate", "keys", "backup")


def _service_command(name: str) -> click.Command:
    """The package `whytree-client` has no service, so there the command only says so."""
    if _HAS_SERVICE:
        from whytree.cli import service

        command: click.Command = getattr(service, name)
        return command

    @click.command(
        name, hidden=True, add_help_option=False, context_settings={"ignore_unknown_options": True}
    )
    @click.argument("words", nargs=-1)
    def lacking(words: object) -> None:
        raise click.ClickException(
            f"'{name}' needs the service, and this is the client alone. Uninstall whytree-client, and "
            "install Whytree whole."
        )

    return lacking


@click.group(
    commands=[
        *map(_service_command, _OF_SERVICE),
        learning.train,
        learning.compare,
        learning.prune,
        learning.distill,
        deciding.splits,
        deciding.edit,
        deciding.policy,
        learning.evaluate,
        deciding.diff,
        answering.predict,
        answering.score,
        reading.rules,
        reading.tree,
        reading.schema,
        reading.export,
        managing.import_version,
        managing.promote,
        watching.decisions,
        watching.decision,
        watching.outcomes,
        watching.monitor,
        watching.report,
        managing.models,
        managing.datasets,
        managing.upload,
        managing.retype,
        managing.append,
        managing.split,
        managing.jobs,
    ]
)
@click.version_option(package_name="whytree" if _HAS_SERVICE else "whytree-client")
def main() -> None:
    """Turn a table into a decision that can be explained.

    Commands call the service at WHYTREE_URL, with the key in WHYTREE_KEY.
    """
