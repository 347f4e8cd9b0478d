"""How near a scorecard comes to boosting, on the tables of risks and those of numbers."""

from statistics import fmean, geometric_mean
from typing import NamedTuple

from benchmarks.harness import Target, print_table
from benchmarks.quality.accuracy import Learner, folds_of, measure, overall, read_index, shown
from benchmarks.tables import config
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.sample import Sample
from whytree.engine.train import train

_FOLDER = "risk"
_HEADER = ["AUC", "Claimed", "Rules", "With 10 rules", "Boosting", "Brier", "Boosting's Brier"]


class _Figures(NamedTuple):
    auc: float
    claimed: float
    n_rules: float
    short_auc: float
    boosted_auc: float
    brier: float
    boosted_brier: float

    def cells(self, decimals: int) -> list[str]:
        return [f"{each:.{1 if name == 'n_rules' else decimals}f}" for name, each in self._asdict().items()]


def run(_n_rounds: int) -> list[Target]:
    """Nothing is timed, so one round is all there is."""
    found = {}
    for table, entry in read_index(_FOLDER).items():
        folds = [_figures(*fold) for fold in folds_of(entry, _FOLDER)]
        found[table] = _Figures(*map(fmean, zip(*folds, strict=True)))
    mean = _Figures(*map(fmean, zip(*found.values(), strict=True)))
    mean = mean._replace(n_rules=geometric_mean(each.n_rules for each in found.values()))
    rows = [[table, *each.cells(3)] for table, each in found.items()]
    print_table(["Table", *_HEADER], [*rows, ["**Mean**", *mean.cells(4)]])
    print()
    numbers = measure([Learner("scorecard")], "regression")["scorecard"]
    fit, excess = overall(numbers), mean.brier / mean.boosted_brier - 1
    print_table(["", *numbers, "**Mean**"], [["R² (rules)", *map(shown, numbers.values()), shown(fit)]])
    return [
        Target(
            f"AUC {mean.auc:.4f} at {mean.n_rules:.1f} rules; the goal is 0.848 at 25",
            mean.auc >= 0.848 and mean.n_rules <= 25,
        ),
        Target(f"AUC {mean.short_auc:.4f} with 10 rules; the goal is 0.836", mean.short_auc >= 0.836),
        Target(f"a Brier score {excess:.1%} above boosting's; the goal is 3%", excess <= 0.03),
        Target(f"R² {shown(fit)}; the goal is 0.80 at 40", fit.score >= 0.8 and (fit.size or 0) <= 40),
    ]


def _figures(rest: Sample, held: Sample) -> _Figures:
    trained = train(rest, config("scorecard"), needs_score=True)
    assert trained.cross_validation is not None
    others = (
        train(rest, each).model for each in (config("scorecard", max_rules=10), config("gradient_boosting"))
    )
    card, short, boosted = (evaluate(model, held) for model in (trained.model, *others))
    return _Figures(
        card["auc"],
        trained.cross_validation["auc"],
        trained.model.size()["rules"],
        short["auc"],
        boosted["auc"],
        card["brier"],
        boosted["brier"],
    )
