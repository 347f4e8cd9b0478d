"""Pruning a large tree, its report included, beside the time that scikit-learn takes to grow it."""

from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.tables import as_sample, config, numeric_table
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.engine.prune.methods import METHODS
from whytree.engine.train import prune, train

N_TRAINING, N_VALIDATION = 160_000, 100_000
PEER = "scikit-learn grows the tree"
RULES = "`rule`, 1,000 leaves against 10,000 rows"


def _pruned(model: Model, method: str, training: Sample, validation: Sample) -> object:
    report = prune(model, config("cart", pruning=method), training=training, validation=validation).pruning()
    assert report is not None
    return f"{report['before']['leaves']:,} to {report['after']['leaves']:,}"


def run(n_rounds: int) -> list[Target]:
    cells, labels = numeric_table(N_TRAINING + N_VALIDATION)
    training, validation = (as_sample(cells[rows], labels[rows]) for rows in np.s_[:N_TRAINING, N_TRAINING:])
    full = train(training, config("cart", pruning="none")).model
    small = train(training, config("cart", pruning="none", max_leaves=1000)).model
    methods = {f"`{name}`": name for name in METHODS if name != "rule"}
    peer = DecisionTreeClassifier(random_state=0)
    contenders: dict[str, Callable[[], object]] = {
        PEER: lambda: f"{peer.fit(cells[:N_TRAINING], labels[:N_TRAINING]).get_n_leaves():,}",
        **{shown: partial(_pruned, full, name, training, validation) for shown, name in methods.items()},
        RULES: partial(_pruned, small, "rule", training, validation.take(np.arange(10_000))),
    }
    runs = race(contenders, n_rounds)
    seconds = {name: [each.seconds for each in rounds] for name, rounds in runs.items()}
    shares = {name: ratios(seconds[name], seconds[PEER]) for name in runs}
    rows = [
        [name, spread(seconds[name]), spread(shares[name], 3), str(runs[name][0].result)] for name in runs
    ]
    print_table(["", "Seconds", "Share of scikit-learn's time", "Leaves"], rows)
    return [
        *(
            Target(f"{name} in a tenth of scikit-learn's time", median(shares[name]) < 0.1)
            for name in methods
        ),
        Target(f"{RULES}, in under 10 seconds", median(seconds[RULES]) < 10),
    ]
