"""What `auto` and `scorecard` cost, their cross-validation included, beside `gradient_boosting`."""

import pickle
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Target, alternate, print_table, ratios, spread
from benchmarks.lone_fit import fit_alone
from benchmarks.quality.accuracy import folds_of, read_index
from benchmarks.tables import config, numeric_sample
from whytree.engine.model.sample import joined

_PEER = "gradient_boosting"
_LEARNERS = ("auto", "scorecard", _PEER)
_ADULT, _MILLION = "Adult", "A million rows"
# The most that a learner may take, in times of what boosting does.
_GOALS = {
    (_ADULT, "auto", "time"): 10,
    (_MILLION, "auto", "time"): 5,
    (_ADULT, "scorecard", "time"): 15,
    (_MILLION, "scorecard", "memory"): 2,
}


def run(n_rounds: int) -> list[Target]:
    samples = {_ADULT: joined(next(folds_of(read_index()["adult"]))), _MILLION: numeric_sample(1_000_000)}
    rows, shares = [], {}
    for table, sample in samples.items():
        with TemporaryDirectory() as folder:
            (path := Path(folder, "sample")).write_bytes(pickle.dumps(sample, protocol=5))
            fits = alternate({each: partial(fit_alone, path, config(each)) for each in _LEARNERS}, n_rounds)
        costs = {
            "time": {name: [seconds for seconds, _ in each] for name, each in fits.items()},
            "memory": {name: [peak / 1e6 for _, peak in each] for name, each in fits.items()},
        }
        for learner in _LEARNERS:
            rows.append([table, f"`{learner}`"])
            for cost, found in costs.items():
                shares[table, learner, cost] = ratios(found[learner], found[_PEER])
                rows[-1] += [
                    spread(found[learner], int(cost == "time")),
                    spread(shares[table, learner, cost]),
                ]
    print_table(["Table", "Learner", "Seconds", "Times boosting's", "Peak MB", "Times boosting's"], rows)
    return [
        Target(
            "{}: `{}` within {most} times boosting's {}".format(*key, most=most), median(shares[key]) <= most
        )
        for key, most in _GOALS.items()
    ]
