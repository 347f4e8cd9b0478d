"""Synthetic rows, and the tree that learns from a teacher's answers."""

import numpy as np

from tests.engine.samples import config_for, fit, random_sample
from whytree.engine.distill import distill
from whytree.engine.measure.synthetic import synthetic_rows


def test_synthetic_rows_are_new_but_made_of_real_cells_whatever_the_order_of_rows():
    sample = random_sample(0, n_rows=80, kinds="nnnncc", gaps=0.1)
    values, _ = synthetic_rows(sample, 400, seed=1)
    made, real = np.nan_to_num(values, nan=-99), np.nan_to_num(sample.values, nan=-99)
    assert all(set(ours) <= set(theirs) for ours, theirs in zip(made, real, strict=True))
    assert len(set(map(tuple, made.T)) - set(map(tuple, real.T))) > 150
    np.testing.assert_array_equal(synthetic_rows(sample.take(np.arange(80)[::-1]), 400, seed=1)[0], values)


def test_a_student_tests_only_what_its_teacher_does():
    sample = random_sample(1, n_rows=80, kinds="nnnn")
    teacher = fit(sample, "bagging", n_trees=1, max_depth=1)
    (tested,) = teacher.used_features()
    sample.values[:] = sample.values[tested]
    assert tested > 0  # a tie goes to the first column
    student = distill(teacher, sample, config_for(sample, "auto", max_leaves=8))
    assert student.used_features() == {tested}
    assert student.size()["leaves"] == 2
