"""Whether what an imported file says of how it was made is true of the model in it."""

from collections.abc import Mapping
from itertools import chain, pairwise
from math import isfinite
from typing import Any

import numpy as np

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.constraints import Constraints
from whytree.engine.kinds.soundness import require
from whytree.engine.kinds.table import views_of
from whytree.engine.measure.metrics import Metrics
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.scorecard import Scale
from whytree.engine.parameters import Params

# Each with its columns that are shares.
_TABLES = {
    "gains": ("share_of_rows", "share_of_events"),
    "calibration": ("predicted", "observed"),
    "cutoffs": ("cutoff", "flagged"),
}
_N_PROBES = 200
_MOST_VALUES_TRIED = 64
_MOST_PROBE_CELLS = 200_000


def check_provenance(provenance: Mapping[str, Any], params: Params, model: Model) -> None:
    """`params` are the file's own, with the defaults filled in."""
    features = [each.name for each in model.features]
    for field in ("weight", "group"):
        is_own_column = provenance[field] not in [*features, model.target.name]
        require(is_own_column, f"making.{field}", "must be neither a feature nor the target")
    require(set(provenance["ignore"]).isdisjoint(features), "making.ignore", "must name no feature")
    # A person's edits may take a tree past the limits that it was grown to.
    unlimited = dict.fromkeys(("max_depth", "max_leaves") if provenance["edits"] else ())
    if provenance["algorithm"] in ALGORITHMS:
        _check_structure(provenance["algorithm"], params | unlimited, model)
    _check_decision_rule(Constraints.among(provenance), model)
    _check_monotone(Constraints.among(provenance), model)


def check_scores(by_rows: Mapping[str, Metrics], model: Model) -> None:
    """Nothing here can confirm the figures, but they must be of the kind that this model has."""
    for rows, metrics in by_rows.items():
        field, n_classes = f"making.scores.metrics.{rows}", len(model.class_keys)
        own = (
            ("auc", "accuracy", "baseline", "per_class", "confusion") if n_classes else ("rmse", "mae", "r2")
        )
        require(
            metrics.keys() >= set(own) and metrics["rows"] > 0, field, "lacks figures of this model's task"
        )
        require(n_classes == 2 or metrics.keys().isdisjoint(_TABLES), field, "has tables for two classes")
        shares = [metrics.get(name) for name in ("auc", "accuracy", "baseline")]
        shares += [
            each[name] for table in _TABLES for each in metrics.get(table, ()) for name in _TABLES[table]
        ]
        require(all(-1e-9 <= (each or 0) <= 1 + 1e-9 for each in shares), field, "has a share beyond 0 to 1")
        require(metrics.get("rmse", 0) >= 0, field, "has an error below 0")
        require(
            all(len(ends) == 2 for ends in metrics.get("intervals", {}).values()), field, "has odd intervals"
        )
        if n_classes:
            matrix = metrics["confusion"]["matrix"]
            fits = metrics["per_class"].keys() == set(model.class_keys)
            fits = fits and {len(matrix), *map(len, matrix)} == {n_classes}
            require(fits, field, "is about other classes")


def _check_structure(algorithm: str, params: Params, model: Model) -> None:
    ensemble, trees = views_of(model).ensemble, model.trees
    is_boosted = ensemble is not None and ensemble.combine == "sum"
    fits = bool(ensemble) == ("n_trees" in params)
    fits = fits and is_boosted == (algorithm == "gradient_boosting")
    fits = fits and bool(model.formulas) == (algorithm == "model_tree")
    fits = fits and bool(views_of(model).card) == ("max_rules" in params)
    require(fits, "making.algorithm", "does not make this kind of model")
    sizes = {
        "max_depth": max((int(tree.depth.max()) for tree in trees), default=0),
        "max_leaves": max((tree.n_leaves for tree in trees), default=0),
        "max_rules": model.size()["rules"],
        "max_conditions": model.size()["depth"],
        # Boosting may grow a tree for each class in every round.
        "n_trees": len(trees) // (max(len(model.class_keys), 1) if is_boosted else 1),
    }
    for name, size in sizes.items():
        is_kept = params.get(name) is None or size <= params[name]
        require(is_kept, f"making.params.{name}", f"is below the model's {size}")
    if (card := views_of(model).card) and card.scale:
        require(card.scale == Scale.of(params), "making.params", "must have the scale of the model")
    if ensemble and "voting" in params:
        is_true = ensemble.combine == ("vote" if params["voting"] == "hard" else "average")
        require(is_true, "making.params.voting", "is not how the model combines its trees")


def _check_decision_rule(constraints: Constraints, model: Model) -> None:
    given, applied = constraints.decision_rule(model.class_keys, model.priors), model.decision_rule
    n_classes = len(model.class_keys)
    agreement = {
        "cutoff": given.cutoff == applied.cutoff,
        "positive_class": constraints.positive_class is None or given.positive == model.positive_class,
        "costs": not n_classes or np.array_equal(given.cost_table(n_classes), applied.cost_table(n_classes)),
        "class_weights": np.allclose(given.class_weights or 1, applied.class_weights or 1, rtol=1e-6, atol=0),
    }
    for name, agrees in agreement.items():
        require(agrees, f"making.{name}", "is not what the model's 'policy' applies")


def _check_monotone(constraints: Constraints, model: Model) -> None:
    """Looks for a counterexample among made-up rows, so it never refuses a model that is monotone."""
    directions = constraints.directions(model.features, model.positive_class if model.class_keys else None)
    if not directions.any():
        return
    tested, thresholds = _thresholds(model)
    values = [
        _probe_values(column, thresholds[tested == place]) for place, column in enumerate(model.features)
    ]
    random, n_rows = np.random.default_rng(0), max(min(_N_PROBES, _MOST_PROBE_CELLS // len(values)), 1)
    rows = np.array([random.choice(each, n_rows) for each in values])
    for place in sorted(model.used_features().intersection(np.flatnonzero(directions).tolist())):
        probes, outputs = rows.copy(), []
        for value in np.sort(random.permutation(values[place])[:_MOST_VALUES_TRIED]):
            probes[place] = value
            outputs.append(model.predict(probes)[0][:, -1] * directions[place])
        slack = 1e-9 * np.abs(outputs).max()
        holds = all((higher >= lower - slack).all() for lower, higher in pairwise(outputs))
        require(holds, "making.monotone", f"does not hold of '{model.features[place].name}'")


def _thresholds(model: Model) -> tuple[Floats, Floats]:
    """Each test's feature and threshold."""
    if card := views_of(model).card:
        ends = [(each.feature, end) for each in chain(*card.premises) for end in (each.low, each.high)]
        tested, thresholds = np.array([each for each in ends if isfinite(each[1])]).reshape(-1, 2).T
        return tested, thresholds
    require(bool(model.trees), "making.monotone", "cannot hold of a rule list")
    nodes = np.concatenate([tree.nodes[~tree.is_leaf] for tree in model.trees])
    return nodes["feature"], nodes["threshold"]


def _probe_values(column: Column, thresholds: Floats) -> Floats:
    """Each of a feature's categories, or a number on either side of each of its thresholds."""
    if column.categories:
        return np.arange(len(column.categories), dtype=np.float64)
    cuts = np.unique(thresholds)
    return np.append(cuts, np.nextafter(cuts.max(initial=0), np.inf))
