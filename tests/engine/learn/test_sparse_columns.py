"""Columns whose signal is easy to lose: a tick or a blank, and a few telling categories among many."""

from random import Random

import numpy as np
import pytest

from tests.engine.samples import fit, from_rows, predictions, rule_texts
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.learn.growth import MISSING_POLICIES
from whytree.engine.learn.rare_categories import category_groups
from whytree.engine.measure.metrics import evaluate


@pytest.mark.parametrize("tick", ["x", 1, True])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_learner_tells_a_tick_from_a_blank(algorithm, tick):
    rows = [(n % 7, tick if n % 3 else None, 10 * bool(n % 3)) for n in range(150)]
    sample = from_rows("other ticked y", rows, regression=algorithm == "model_tree")
    few = {"n_trees": 15} if ALGORITHMS[algorithm].takes("classification", "n_trees") else {}
    assert predictions(fit(sample, algorithm, **few), sample) == pytest.approx(
        [y for _, _, y in rows], abs=0.5
    )


@pytest.mark.parametrize("missing", MISSING_POLICIES)
def test_a_blank_is_a_branch_of_its_own_wherever_other_gaps_go(missing):
    sample = from_rows("ticked y", [("x", "yes")] * 6 + [(None, "no")] * 4)
    assert rule_texts(fit(sample, "c45", missing=missing)) == [
        "IF ticked is present THEN y = yes",
        "IF ticked is missing THEN y = no",
    ]


def towns(n_towns, target, **options):
    """The higher a town's number, the fewer its rows."""
    draw = Random(0)
    rows = [
        (f"t{town}", draw.random(), target(town, draw))
        for town in range(n_towns)
        for _ in range(12 + 8 * (town < n_towns - 10))
    ]
    return from_rows("town noise y", rows, **options)


@pytest.mark.parametrize("algorithm", ["compact", "auto", "gradient_boosting"])
@pytest.mark.parametrize(
    "target",
    [lambda town, _: town == 295, lambda town, _: town % 2, lambda town, _: town % 3],
    ids=["one rare town", "every other town", "three classes"],
)
def test_categories_that_decide_are_found_however_rare(algorithm, target):
    sample = towns(300, target)
    params = {"min_leaf": 5} if algorithm == "gradient_boosting" else {}
    assert evaluate(fit(sample, algorithm, **params), sample)["accuracy"] == 1


def test_rare_categories_that_set_a_number_are_found():
    sample = towns(300, lambda town, draw: 100 * (town % 4) + draw.random(), regression=True)
    assert evaluate(fit(sample, "compact"), sample)["r2"] > 0.99


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_rare_categories_of_noise_stay_together(n_classes):
    def noise(_, draw):
        return draw.randrange(n_classes) if n_classes else draw.gauss(0, 1)

    bins = category_groups(towns(300, noise, regression=not n_classes), 0, 62)
    assert np.bincount(bins + 1).tolist() == [238] + [1] * 62
