from math import inf, nan

import pytest

from tests.engine.samples import PROJECT
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.prune.methods import METHODS
from whytree.problems import Invalid

TREE_LEARNERS = ("id3", "c45", "cart", "stump")


@pytest.mark.parametrize(
    ("algorithm", "task", "params", "cause"),
    [
        ("id3", "regression", {}, "does classification only"),
        ("cart", "regression", {"criterion": "gini"}, "'gini' is for classification"),
        ("cart", "classification", {"criterion": "variance"}, "'variance' is for regression"),
        ("cart", "regression", {"pruning": "pessimistic"}, "'pessimistic' is for classification"),
        ("id3", "classification", {"confidence": 0.1}, "goes with pruning 'pessimistic'"),
        ("c45", "classification", {"max_dept": 3}, "Did you mean 'max_depth'"),
        ("c45", "classification", {"missing": "fractionl"}, "Did you mean 'fractional'"),
        ("c45", "classification", {"confidence": 0.6}, "at most 0.5"),
        ("c45", "classification", {"subtree_raising": 1}, "true or false"),
        ("stump", "classification", {"max_depth": 2}, "always has 'max_depth' 1"),
    ],
)
def test_a_setting_that_makes_no_sense_is_refused_with_its_cause(algorithm, task, params, cause):
    with pytest.raises(Invalid, match=cause):
        ALGORITHMS[algorithm].resolve(task, params)


@pytest.mark.parametrize("value", [-1, nan, inf, 10**400, "3", [], {}], ids=lambda value: str(value)[:5])
def test_no_parameter_takes_a_value_outside_its_range(value):
    for name in ALGORITHMS["c45"].resolve("classification", {}):
        with pytest.raises(Invalid, match=f"'{name}' must be"):
            ALGORITHMS["c45"].resolve("classification", {name: value})


def test_inherited_values_give_way_and_lapse():
    earlier = ALGORITHMS["c45"].resolve("classification", {"confidence": 0.1, "max_depth": 4})
    params = ALGORITHMS["c45"].resolve("classification", {"pruning": "none"}, earlier)
    assert (params["max_depth"], params["pruning"], "confidence" in params) == (4, "none", False)


def parameter_table():
    defaults = [ALGORITHMS[name].resolve("classification", {}) for name in TREE_LEARNERS]
    parameters = ALGORITHMS["c45"].parameters_for("classification") + list(METHODS["pessimistic"].parameters)
    lines = [["Parameter", "Meaning", "Range", *(f"`{name}`" for name in TREE_LEARNERS)], ["---"] * 7]
    for each in parameters:
        values = [str(params.get(each.name, "")).lower() for params in defaults]
        if each.default is None:
            values = [value.replace("none", "no limit") for value in values]
        lines.append([f"`{each.name}`", each.meaning, each.range.replace("'", "`"), *values])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def test_the_manual_lists_every_parameter_as_it_is():
    table = parameter_table()
    assert table in (PROJECT / "docs/learners.md").read_text(), f"docs/learners.md should hold:\n{table}"
