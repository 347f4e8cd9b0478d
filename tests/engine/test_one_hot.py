"""One-hot columns are recognised, and counterfactuals change them together."""

from random import Random

import pytest

from tests.engine.samples import fit, from_rows, rows_of
from whytree.engine.explain.answers import Answerer
from whytree.engine.explain.part import CounterfactualGoal
from whytree.engine.kinds.stored import dumps, loads
from whytree.engine.measure.one_hot import with_one_hot_groups
from whytree.tables.binding.rows import RowBinder


def homes(names, cells=(0, 1)):
    """Four kinds of home, of which `names` has a column for all or for the first three."""
    draw, n_columns, rows = Random(0), len(names.split()), []
    for _ in range(400):
        home, age = draw.randrange(4), draw.randrange(20, 70)
        flags = [cells[home == kind] for kind in range(n_columns)]
        rows.append((int(draw.random() < 0.3), *flags, age, age > (30, 60, 45, 80)[home]))
    return from_rows(f"has_phone {names} age y", rows)


@pytest.mark.parametrize("cells", [(0, 1), (False, True), ("No", "Yes")])
@pytest.mark.parametrize(
    "names",
    [
        "home_own home_rent home_with_parents home_other",
        "own rent parents other",
        "home=a home=b home=c",
        "own rent parents",
    ],
)
def test_every_counterfactual_keeps_a_group_valid(names, cells):
    sample, members = homes(names, cells), names.split()
    model = loads(dumps(fit(sample, "cart")))
    assert [each.name for each in model.features if each.one_hot_group] == members
    answerer, rows, n_moved = Answerer(model), rows_of(sample)[:60], 0
    answers = answerer.answers(sample.values[:, :60].copy(), {}, explain=["counterfactuals"]).documents()
    for row, answer in zip(rows, answers, strict=True):
        for offer in answer["explanation"]["counterfactuals"]:
            moved = row | offer["changes"]
            assert sum(moved[name] == cells[1] for name in members) in ((1,) if len(members) == 4 else (0, 1))
            (again,) = answerer.answers(
                RowBinder(model.features).bind([moved]).values, {}, explain=False
            ).documents()
            assert again["prediction"] == offer["prediction"] != answer["prediction"]
            n_moved += "age" not in offer["changes"]
    assert n_moved > 20


def test_a_fixed_member_is_neither_set_nor_cleared():
    sample = homes("own rent parents other")
    answerer = Answerer(fit(sample, "cart"))
    answers = answerer.answers(
        sample.values, {}, explain=["counterfactuals"], goal=CounterfactualGoal(fixed=["rent"])
    ).documents()
    changed = {
        name
        for each in answers
        for offer in each["explanation"]["counterfactuals"]
        for name in offer["changes"]
    }
    assert changed == {"own", "parents", "other", "age"}


def test_rare_flags_that_happen_not_to_meet_are_no_group():
    rows = [(int(n == 3), int(n == 9), n % 2, n % 3 == 0) for n in range(200)]
    assert not any(
        each.one_hot_group for each in with_one_hot_groups(from_rows("fraud vip odd y", rows)).features
    )
