"""A full exact tree, from unsorted rows, beside scikit-learn's."""

from statistics import median

from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.tables import as_sample, numeric_table
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.train import Recipe, train

N_ROWS = 200_000
LEAST_SPEEDUP = 5
LEAF_TOLERANCE = 0.01


def run(n_rounds: int) -> list[Target]:
    cells, labels = numeric_table(N_ROWS)
    recipe = Recipe("cart", ALGORITHMS["cart"].resolve("classification", {"pruning": "none"}))

    def whytree_leaves() -> int:
        return train(as_sample(cells, labels), recipe).model.size()["leaves"]

    def scikit_learn_leaves() -> int:
        return int(DecisionTreeClassifier(random_state=0).fit(cells, labels).get_n_leaves())

    fits = race({"Whytree": whytree_leaves, "scikit-learn": scikit_learn_leaves}, n_rounds)
    seconds = {name: [fit.seconds for fit in rounds] for name, rounds in fits.items()}
    cpu_seconds = {name: [fit.cpu_seconds for fit in rounds] for name, rounds in fits.items()}
    n_leaves = {name: rounds[0].result for name, rounds in fits.items()}
    speedups = ratios(seconds["scikit-learn"], seconds["Whytree"])
    cpu_speedups = ratios(cpu_seconds["scikit-learn"], cpu_seconds["Whytree"])
    leaf_ratio = n_leaves["scikit-learn"] / n_leaves["Whytree"]

    rows = [[name, spread(seconds[name]), spread(cpu_seconds[name]), f"{n_leaves[name]:,}"] for name in fits]
    rows.append(["scikit-learn / Whytree", spread(speedups, 1), spread(cpu_speedups, 1), f"{leaf_ratio:.3f}"])
    print_table(["", "Seconds", "CPU seconds", "Leaves"], rows)
    return [
        Target(f"at least {LEAST_SPEEDUP} times as fast as scikit-learn", median(speedups) >= LEAST_SPEEDUP),
        Target(f"the same leaves within {LEAF_TOLERANCE:.0%}", abs(leaf_ratio - 1) <= LEAF_TOLERANCE),
    ]
