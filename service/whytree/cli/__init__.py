"""The `whytree` command."""

import click

from whytree.cli import answering, deciding, learning, managing, reading, service, watching


@click.group(
    commands=[
        service.serve,
        service.worker,
        service.keys,
        service.backup,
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
@click.version_option(package_name="whytree")
def main() -> None:
    """Turn a table into a decision that can be explained.

    Commands call the service at WHYTREE_URL, with the key in WHYTREE_KEY.
    """
