"""100 boosted trees of 31 leaves, from unbinned rows, beside LightGBM's and XGBoost's."""

from collections.abc import Callable
from statistics import median

import numpy as np
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.tables import as_sample, numeric_table
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.threads import n_cores
from whytree.engine.train import Recipe, train

N_ROWS = 500_000
N_TEST_ROWS = 100_000
LEAST_SPEEDUP = 1.5
ACCURACY_TOLERANCE = 0.002
PARAMS = {"n_trees": 100, "max_leaves": 31, "learning_rate": 0.1, "early_stopping": False}

Predictor = Callable[[Floats], Positions]


def run(n_rounds: int) -> list[Target]:
    all_cells, all_labels = numeric_table(N_ROWS + N_TEST_ROWS)
    cells, labels = all_cells[:N_ROWS], all_labels[:N_ROWS]
    recipe = Recipe("gradient_boosting", ALGORITHMS["gradient_boosting"].resolve("classification", PARAMS))

    def whytree() -> Predictor:
        model = train(as_sample(cells, labels), recipe).model
        return lambda rows: model.decide(model.predict(np.ascontiguousarray(rows.T))[0])

    def lightgbm() -> Predictor:
        model = LGBMClassifier(
            n_estimators=100, num_leaves=31, learning_rate=0.1, n_jobs=n_cores(), verbose=-1
        )
        model.fit(cells, labels)
        return lambda rows: np.asarray(model.predict(rows))

    def xgboost() -> Predictor:
        model = XGBClassifier(
            n_estimators=100,
            max_leaves=31,
            max_depth=0,
            grow_policy="lossguide",
            learning_rate=0.1,
            n_jobs=n_cores(),
        )
        model.fit(cells, labels)
        return lambda rows: np.asarray(model.predict(rows))

    fits = race({"Whytree": whytree, "LightGBM": lightgbm, "XGBoost": xgboost}, n_rounds)
    seconds = {name: [fit.seconds for fit in rounds] for name, rounds in fits.items()}
    cpu_seconds = {name: [fit.cpu_seconds for fit in rounds] for name, rounds in fits.items()}
    accuracy = {
        name: float(np.mean(rounds[0].result(all_cells[N_ROWS:]) == all_labels[N_ROWS:]))
        for name, rounds in fits.items()
    }
    peers = [name for name in fits if name != "Whytree"]
    speedups = {name: ratios(seconds[name], seconds["Whytree"]) for name in peers}
    rows = [
        [name, spread(seconds[name]), spread(cpu_seconds[name]), f"{accuracy[name]:.4f}"] for name in fits
    ]
    for name in peers:
        cpu_speedups = ratios(cpu_seconds[name], cpu_seconds["Whytree"])
        rows.append([f"{name} / Whytree", spread(speedups[name]), spread(cpu_speedups), ""])
    print_table(["", "Seconds", "CPU seconds", "Accuracy"], rows)
    return [
        Target(
            f"at least {LEAST_SPEEDUP} times as fast as the faster of LightGBM and XGBoost",
            min(map(median, speedups.values())) >= LEAST_SPEEDUP,
        ),
        Target(
            f"accuracy within {100 * ACCURACY_TOLERANCE:g} points of the better",
            accuracy["Whytree"] >= max(accuracy.values()) - ACCURACY_TOLERANCE,
        ),
    ]
