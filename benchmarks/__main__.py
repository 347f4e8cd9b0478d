"""The table of benchmarks, and the command that runs them."""

import os
import platform
import sys
from collections.abc import Callable
from importlib.metadata import version

import click

from benchmarks import compact, default_training, loading, pruning, reading, scaling, training
from benchmarks.harness import Target
from benchmarks.http import (
    bounds,
    cluster,
    endurance,
    footprint,
    growth,
    latency,
    monitoring,
    recording,
    scoring,
    serving,
    train_call,
)
from benchmarks.quality import cards, ranking
from whytree.engine.threads import n_cores

BENCHMARKS: dict[str, Callable[[int], list[Target]]] = {
    "ranking": ranking.run,
    "cards": cards.run,
    "default-training": default_training.run,
    "full-tree": training.full_tree,
    "forest": training.forest,
    "boosting": training.boosting,
    "flights": training.mixed_table,
    "flights-forest": training.mixed_forest,
    "scaling": scaling.run,
    "loading": loading.run,
    "compact": compact.run,
    "pruning": pruning.run,
    "reading": reading.run,
    "train-call": train_call.run,
    "scoring": scoring.run,
    "serving": serving.run,
    "latency": latency.run,
    "footprint": footprint.run,
    "endurance": endurance.run,
    "recording": recording.run,
    "monitoring": monitoring.run,
    "cluster": cluster.run,
    "bounds": bounds.run,
    "growth": growth.run,
    "cold-callers": bounds.cold_callers,
}
ON_REAL_TABLES = ("ranking", "cards", "default-training", "compact", "loading")
PACKAGES = ("whytree", "numpy", "scikit-learn", "lightgbm", "xgboost-cpu", "ydf")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--rounds", "n_rounds", type=click.IntRange(1), default=5, show_default=True)
def main(names: tuple[str, ...], n_rounds: int) -> None:
    """Run the named benchmarks, or all of them. Exits with 1 if a target is missed."""
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    print(f"{platform.system()} {platform.machine()}, {n_cores()} cores, Python {platform.python_version()}")
    print(f"{versions}; median (lowest to highest) of {n_rounds} rounds")
    all_met = True
    for name in names or BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        if not names and name in ON_REAL_TABLES and not os.environ.get("WHYTREE_TEST_DATA"):
            print("Skipped: WHYTREE_TEST_DATA names no folder of real tables.")
            continue
        targets = BENCHMARKS[name](n_rounds)
        print()
        for target in targets:
            print(f"{'Met' if target.is_met else 'MISSED'}: {target.claim}")
            all_met &= target.is_met
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
