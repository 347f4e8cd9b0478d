"""How well the defaults rank a rare risk, on a folder of two-class tables with fixed folds."""

import csv
from collections import defaultdict
from dataclasses import replace
from statistics import fmean, geometric_mean

from benchmarks.harness import Target, print_table
from benchmarks.quality.accuracy import data_folder, folds_of, read_index
from benchmarks.tables import config
from whytree.engine.distill import distill, sized
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.sample import Sample
from whytree.engine.prune.methods import child_params, default_method
from whytree.engine.train import prune, train

_FOLDER = "risk"
_RAREST = "lending-club"


def run(_n_rounds: int) -> list[Target]:
    """Nothing is timed, so one round is all there is."""
    index, found = read_index(_FOLDER), {}
    for table, entry in index.items():
        folds = [_trained(*fold) for fold in folds_of(entry, _FOLDER)]
        found[table] = [fmean(figures) for figures in zip(*folds, strict=True)]
    areas, claims, sizes = zip(*found.values(), strict=True)
    auc, claimed, size = fmean(areas), fmean(claims), geometric_mean(sizes)
    peers = _references()
    rows = [
        [table, *_cells(*own, decimals=3), *(f"{peer[table]:.3f}" for peer in peers.values())]
        for table, own in found.items()
    ]
    rows.append(
        [
            "**Mean**",
            *_cells(auc, claimed, size, decimals=4),
            *(f"{fmean(peer.values()):.4f}" for peer in peers.values()),
        ]
    )
    print_table(["Table", "`auto`", "Claimed", "Leaves", *peers], rows)
    targets = [
        Target(f"AUC {auc:.4f} at {size:.1f} leaves; the goal is 0.830 at 20", auc >= 0.83 and size <= 20),
        Target(f"the lowest AUC is {min(areas):.3f}; the goal is 0.60", min(areas) >= 0.6),
        Target(f"versions claim {claimed - auc:+.4f}; the goal is within 0.015", abs(claimed - auc) <= 0.015),
    ]
    if _RAREST in index:
        kept = zip(*(_shrunk(*fold) for fold in folds_of(index[_RAREST], _FOLDER)), strict=True)
        for what, area in zip(
            ("pruning of a full `cart`", "distilling of boosting"), map(fmean, kept), strict=True
        ):
            targets.append(
                Target(f"on {_RAREST}, default {what} keeps AUC {area:.3f}; the goal is 0.66", area >= 0.66)
            )
    return targets


def _trained(rest: Sample, held: Sample) -> tuple[float, float, int]:
    """The AUC on the test fold, the one that the version claims, and its leaves."""
    trained = train(rest, config("auto"))
    assert trained.cross_validation is not None
    return (
        evaluate(trained.model, held)["auc"],
        trained.cross_validation["auc"],
        trained.model.size()["leaves"],
    )


def _shrunk(rest: Sample, held: Sample) -> tuple[float, float]:
    full, task = config("cart", pruning="none"), "classification"
    parent = train(rest, full).model
    pruning = replace(full, params=child_params(full.params, default_method(parent), {}, task=task))
    child = prune(parent, pruning, training=rest, validation=None).model
    teacher = train(rest, config("gradient_boosting")).model
    student = distill(teacher, rest, sized(teacher, rest, config("auto")))
    return evaluate(child, held)["auc"], evaluate(student, held)["auc"]


def _cells(auc: float, claimed: float, size: float, *, decimals: int) -> list[str]:
    return [f"{auc:.{decimals}f}", f"{claimed:.{decimals}f}", f"{size:.1f}"]


def _references() -> dict[str, dict[str, float]]:
    """Other tools' AUC, by tool and then table."""
    found: dict[str, dict[str, float]] = defaultdict(dict)
    with (data_folder() / _FOLDER / "reference.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            found[row["learner"]][row["table"]] = float(row["auc"])
    return found
