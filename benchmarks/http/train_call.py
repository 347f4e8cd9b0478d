"""What POST /train adds to the fit: the queue, loading, scoring, and storing the version with its rules."""

from functools import partial
from statistics import median

from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.http.load import whytree
from benchmarks.tables import numeric_frame

# The rows and the parameters of each `cart` tree.
TREES = {
    "Small": (1_000, {}),
    "Pruned": (20_000, {}),
    "Full": (160_000, {"pruning": "none"}),
}


def run(n_rounds: int) -> list[Target]:
    with whytree() as ours:
        contenders = {}
        for name, (n_rows, params) in TREES.items():
            ours.store(name, numeric_frame(n_rows))
            contenders[name] = partial(ours.train, name, name, algorithm="cart", params=params)
        results = race(contenders, n_rounds)
    rows, times = [], {}
    for name, rounds in results.items():
        calls = [each.seconds for each in rounds]
        fits = [each.result["timings"]["fit_seconds"] for each in rounds]
        times[name], n_leaves = ratios(calls, fits), rounds[0].result["size"]["leaves"]
        rows.append(
            [f"{TREES[name][0]:,}", f"{n_leaves:,}", spread(fits), spread(calls), spread(times[name], 1)]
        )
    print_table(["Rows", "Leaves", "The fit, seconds", "The call, seconds", "Times the fit"], rows)
    return [Target("a tree of 10,000 leaves in at most twice the fit", median(times["Full"]) <= 2)]
