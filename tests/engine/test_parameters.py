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
        ("id3", "classification", {"confidence": 0.1}, "goes with pruning 'rule', 'pessimistic'"),
        ("c45", "classification", {"max_dept": 3}, "Did you mean 'max_depth'"),
        ("c45", "classification", {"missing": "fractionl"}, "Did you mean 'fractional'"),
        ("c45", "classification", {"numeric": "three"}, r"must be one of 'binary', 'range', 'intervals'\.$"),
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


def shown(value):
    return "null" if value is None else str(value).lower()


def parameter_tables():
    defaults = [ALGORITHMS[name].resolve("classification", {}) for name in TREE_LEARNERS]
    growth = [["Parameter", "Meaning", "Range", *(f"`{name}`" for name in TREE_LEARNERS)]]
    for each in ALGORITHMS["c45"].parameters_for("classification"):
        growth.append(
            [
                f"`{each.name}`",
                each.meaning,
                each.range.replace("'", "`"),
                *(shown(params[each.name]) for params in defaults),
            ]
        )
    pruning = [["Pruning", "Parameter", "Meaning", "Range", "Default"]] + [
        [
            f"`{method.name}`",
            f"`{each.name}`",
            each.meaning,
            each.range.replace("'", "`"),
            shown(each.default),
        ]
        for method in METHODS.values()
        for each in method.parameters
    ]
    return "\n".join(
        "".join(f"| {' | '.join(line)} |\n" for line in (header, ["---"] * len(header), *lines))
        for header, *lines in (growth, pruning)
    )


def test_the_manual_lists_every_parameter_as_it_is():
    tables = parameter_tables()
    assert tables in (PROJECT / "docs/learners.md").read_text(), f"docs/learners.md should hold:\n{tables}"
