"""Reasons and counterfactuals, against trying every row that a small tree can tell apart."""

from itertools import permutations, product

import numpy as np
import pytest

from tests.conditions import holds
from tests.engine.samples import fit, from_frame, random_sample, rows_of
from tests.tables.files import table_from_rows
from whytree.engine.explain.answers import Answerer
from whytree.engine.explain.part import CounterfactualGoal
from whytree.tables.binding.rows import RowBinder
from whytree.tables.table import ReadOptions

CASES = [
    ("cart", {}),
    ("id3", {}),
    ("c45", {"pruning": "none"}),
    ("c45", {"missing": "learned", "categorical": "subset"}),
    ("cart", {"numeric": "intervals", "missing": "probabilistic"}),
]


def ask(model, rows, part, **goal):
    bound = RowBinder(model.features).bind(rows)
    return (
        Answerer(model)
        .answers(bound.values, bound.unseen, explain=[part], goal=CounterfactualGoal(**goal))
        .documents()
    )


def world(seed, algorithm, params):
    """A tree, some rows, and every row on the columns' own grids, with its class."""
    sample = random_sample(
        seed, n_rows=90, n_classes=2 + seed % 2, kinds="ncb" if seed % 3 else "dcb", gaps=0.15
    )
    rounded = [
        {name: round(cell, 1) if name == "n0" and cell else cell for name, cell in row.items()}
        for row in rows_of(sample)
    ]
    table = table_from_rows(
        [row | {"y": y} for row, y in zip(rounded, sample.targets.tolist(), strict=True)], ReadOptions()
    )
    sample = from_frame(table.frame, "y")
    model = fit(sample, algorithm, **params)
    choices = []
    for column in model.features:
        steps = (
            np.arange(column.low, column.high + column.step / 2, column.step).round(6)
            if column.is_ordered
            else ()
        )
        choices.append([None, *map(column.show, steps), *column.categories])
    every = [
        dict(zip([column.name for column in model.features], row, strict=True)) for row in product(*choices)
    ]
    labels = model.labels(model.predict(RowBinder(model.features).bind(every).values)[0])
    return model, rows_of(sample)[:12], list(zip(every, labels, strict=True))


@pytest.mark.parametrize(("algorithm", "params"), CASES)
@pytest.mark.parametrize("seed", range(4))
def test_a_reason_forces_the_class_and_none_of_it_can_go(seed, algorithm, params):
    model, rows, every = world(seed, algorithm, params)
    for row, answer in zip(rows, ask(model, rows, "reason"), strict=True):
        if (reason := answer["explanation"]["reason"]) is None:
            assert "branches" in answer["explanation"]
            assert answer["warnings"][0]["code"] == "reason_not_offered"
            continue
        assert all(holds(condition, row) for condition in reason)
        failed = {
            tuple(place for place, condition in enumerate(reason) if not holds(condition, other))
            for other, label in every
            if label != answer["prediction"]
        }
        assert () not in failed
        assert {(place,) for place in range(len(reason))} <= failed


@pytest.mark.parametrize(("algorithm", "params"), CASES)
@pytest.mark.parametrize("seed", range(4))
def test_the_first_counterfactual_is_the_nearest_and_all_of_them_work(seed, algorithm, params):
    model, rows, every = world(seed, algorithm, params)
    fixed = [model.features[1].name] if seed % 2 else []
    binder, spreads = RowBinder(model.features), [column.spread for column in model.features]

    def effort(row, others):
        """For each other row, the number of changes and their size."""
        start, cells = binder.bind([row]).values, binder.bind(others).values
        changed = (cells != start) & ~(np.isnan(cells) & np.isnan(start))
        sizes = [
            np.abs(cells[j] - start[j]) / spread
            if spread and not np.isnan(start[j])
            else np.ones(len(others))
            for j, spread in enumerate(spreads)
        ]
        return list(zip(changed.sum(axis=0), np.where(changed, sizes, 0).sum(axis=0).round(9), strict=True))

    for row, answer in zip(rows, ask(model, rows, "counterfactuals", desired="0", fixed=fixed), strict=True):
        if (offers := answer["explanation"]["counterfactuals"]) is None:
            assert (model.tree.nodes["missing_branch"] == -1).any()
            assert None in row.values()
            continue
        allowed = [
            other
            for other, label in every
            if label == 0
            and all(other[n] == row[n] or (other[n] is not None and n not in fixed) for n in row)
        ]
        assert bool(offers) == bool(allowed) == (answer["warnings"] == [])
        if offers:
            moved = [row | offer["changes"] for offer in offers]
            assert all(each in allowed for each in moved)
            assert effort(row, moved) == sorted(effort(row, moved))
            assert effort(row, moved)[0] == pytest.approx(min(effort(row, allowed)))
            rules = [each["explanation"]["rule"] for each in ask(model, moved, "path")]
            assert rules == [offer["rule"] for offer in offers]
            changed = [offer["changes"].keys() for offer in offers]
            assert not any(one <= other for one, other in permutations(changed, 2))
            fewer = [each | {n: row[n]} for each, names in zip(moved, changed, strict=True) for n in names]
            assert all(each["prediction"] != 0 for each in (ask(model, fewer, "path") if fewer else ()))


@pytest.mark.parametrize(
    ("low", "high", "up", "down"),
    [
        (10, 20, 16, 15),
        (10, 21, 16, 15),
        (1.25, 1.5, 1.38, 1.37),
        ("2024-01-01", "2024-01-04", "2024-01-03", "2024-01-02"),
    ],
)
def test_a_step_across_a_threshold_has_the_columns_precision(low, high, up, down):
    frame = table_from_rows([{"x": low, "y": "a"}, {"x": high, "y": "b"}], ReadOptions()).frame
    model = fit(from_frame(frame, "y"), "cart")
    answers = ask(model, [{"x": low}, {"x": high}], "counterfactuals")
    assert [answer["explanation"]["counterfactuals"][0]["changes"]["x"] for answer in answers] == [up, down]
