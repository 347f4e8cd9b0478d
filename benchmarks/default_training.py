"""The time of `auto`, its cross-validation included, beside that of `gradient_boosting`."""

from functools import partial
from statistics import median

from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.quality.accuracy import folds_of, read_index
from benchmarks.tables import config, numeric_sample
from whytree.engine.model.sample import joined
from whytree.engine.train import train

_LEARNERS = ("auto", "gradient_boosting")


def run(n_rounds: int) -> list[Target]:
    adult = joined(next(folds_of(read_index()["adult"])))
    rows, targets = [], []
    for name, sample, most in (("Adult", adult, 10), ("a million rows", numeric_sample(1_000_000), 5)):
        fits = race({each: partial(train, sample, config(each)) for each in _LEARNERS}, n_rounds)
        ours, boosting = ([fit.seconds for fit in fits[each]] for each in _LEARNERS)
        shares = ratios(ours, boosting)
        rows.append([name, *map(spread, (ours, boosting, shares))])
        targets.append(Target(f"within {most} times boosting's time on {name}", median(shares) <= most))
    print_table(["Table", "`auto`, seconds", "`gradient_boosting`", "Ratio"], rows)
    return targets
