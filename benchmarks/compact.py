"""A compact tree on four fifths of UCI's Adult table, beside scikit-learn's forest."""

from statistics import median

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.quality.accuracy import folds_of, read_index
from benchmarks.tables import config
from whytree.engine.threads import n_cores
from whytree.engine.train import train

MOST_TIMES_THE_FOREST = 5


def run(n_rounds: int) -> list[Target]:
    sample, _ = next(folds_of(read_index()["adult"]))
    # Categories as numbers: one-hot columns would slow the forest down.
    cells, forest = np.ascontiguousarray(sample.values.T), RandomForestClassifier(n_jobs=n_cores())
    fits = race(
        {
            "Whytree": lambda: train(sample, config("compact")),
            "scikit-learn": lambda: forest.fit(cells, sample.labels),
        },
        n_rounds,
    )
    seconds = {name: [fit.seconds for fit in rounds] for name, rounds in fits.items()}
    shares = ratios(seconds["Whytree"], seconds["scikit-learn"])
    rows = [[name, spread(each)] for name, each in seconds.items()]
    print_table(["", "Seconds"], [*rows, ["Whytree / scikit-learn", spread(shares)]])
    return [
        Target(
            f"within {MOST_TIMES_THE_FOREST} times the forest's time", median(shares) <= MOST_TIMES_THE_FOREST
        )
    ]
