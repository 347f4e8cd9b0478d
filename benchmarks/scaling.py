"""What ten times the rows cost in time and memory."""

import pickle
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Target, alternate, print_table, ratios, spread
from benchmarks.lone_fit import fit_alone
from benchmarks.tables import BOOSTING, FULL_TREE, as_sample, config, numeric_table

_SIZES = (200_000, 2_000_000)
# With the most that the larger table may cost, in times of the smaller one.
_LEARNERS = (("cart", FULL_TREE, 20), ("gradient_boosting", BOOSTING, 12))
_MB = 1e6


def run(n_rounds: int) -> list[Target]:
    cells, labels = numeric_table(_SIZES[1])
    most_memory, rows, targets = 3 * cells.nbytes + 150 * _MB, [], []
    with TemporaryDirectory() as folder:
        paths = {str(n_rows): Path(folder, str(n_rows)) for n_rows in _SIZES}
        for n_rows, path in zip(_SIZES, paths.values(), strict=True):
            path.write_bytes(pickle.dumps(as_sample(cells[:n_rows], labels[:n_rows]), protocol=5))
        for algorithm, params, most in _LEARNERS:
            work = {
                size: partial(fit_alone, path, config(algorithm, **params)) for size, path in paths.items()
            }
            fits = alternate(work, n_rounds)
            small, large = ([seconds for seconds, _ in each] for each in fits.values())
            peak = max(peak for each in fits.values() for _, peak in each)
            growth = ratios(large, small)
            rows.append(
                [f"`{algorithm}`", spread(small), spread(large), spread(growth, 1), f"{peak / _MB:,.0f}"]
            )
            targets += [
                Target(f"`{algorithm}` takes at most {most} times as long", median(growth) <= most),
                Target(
                    f"`{algorithm}` peaks at no more than {most_memory / _MB:,.0f} MB", peak <= most_memory
                ),
            ]
    print_table(["", *(f"Seconds for {n_rows:,} rows" for n_rows in _SIZES), "Times", "Peak MB"], rows)
    return targets
