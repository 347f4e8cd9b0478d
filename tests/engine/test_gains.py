from collections import Counter
from itertools import pairwise
from math import log2, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whytree.engine.measure.gains import column_gain
from whytree.engine.model.columns import DAY, Column

NUMBER = Column("x", "numeric")


def measure(column, cells, classes):
    return column_gain(column, np.array(cells, dtype=float), np.array(classes))


def bits(labels):
    return -sum(n * log2(n / len(labels)) for n in Counter(labels).values())


def test_candidates_lie_at_the_class_boundaries():
    found = measure(NUMBER, [40, 48, 60, 72, 80, 90], [0, 0, 1, 1, 1, 0])
    assert [candidate.threshold for candidate in found.candidates] == [54, 85]
    assert [candidate.gain for candidate in found.candidates] == pytest.approx([0.4591, 0.1909], abs=1e-4)
    assert found.gain == found.candidates[0].gain


def test_missing_values_count_as_in_c45():
    """Quinlan's example: the weather table with one Overcast day's outlook unknown."""
    outlook = [0] * 5 + [1] * 3 + [2] * 5 + [nan]
    play = [1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 1]
    found = measure(Column("Outlook", "categorical", ("a", "b", "c")), outlook, play)
    assert (found.gain, found.split_info, found.gain_ratio) == pytest.approx((0.199, 1.809, 0.110), abs=1e-3)


@pytest.mark.parametrize("cells", [[1, 1], [nan, nan]])
def test_a_column_that_cannot_split_has_no_gain_and_no_ratio(cells):
    found = measure(NUMBER, cells, [0, 1])
    assert (found.gain, found.gain_ratio, found.p_value, found.candidates) == (0, None, None, ())


def test_a_threshold_between_days_is_a_day():
    found = measure(Column("d", "date", step=DAY), [0, 3 * DAY], [0, 1])
    assert found.candidates[0].threshold in (DAY, 2 * DAY)


@given(st.lists(st.tuples(st.none() | st.integers(0, 30), st.integers(0, 3)), min_size=1, max_size=60))
def test_candidates_agree_with_trying_every_cut(rows):
    known = [(x, label) for x, label in rows if x is not None]
    gains = {}
    for low, high in pairwise(sorted({x for x, _ in known})):
        left, right = [c for x, c in known if x <= low], [c for x, c in known if x > low]
        gains[(low + high) / 2] = (bits(left + right) - bits(left) - bits(right)) / len(rows)
    found = measure(NUMBER, [nan if x is None else x for x, _ in rows], [label for _, label in rows])
    assert found.gain == pytest.approx(max(gains.values(), default=0), abs=1e-9)
    assert len(found.candidates) <= 20
    for candidate in found.candidates:
        assert candidate.gain == pytest.approx(gains[candidate.threshold], abs=1e-9)


@pytest.mark.parametrize(
    ("n_rows", "n_values", "shares"),
    [(1000, 10**6, [0.5, 0.5]), (2000, 10**6, [0.97, 0.03]), (300, 8, [0.5, 0.3, 0.2])],
)
def test_about_one_noise_column_in_twenty_is_significant(n_rows, n_values, shares):
    random = np.random.default_rng(0)
    classes = random.choice(len(shares), n_rows, p=shares)
    found = [measure(NUMBER, random.integers(n_values, size=n_rows), classes).p_value for _ in range(400)]
    assert 0.005 <= np.mean(np.array(found) < 0.05) <= 0.075


def test_a_faint_real_signal_is_still_significant():
    random = np.random.default_rng(0)
    cells = random.random(2000)
    assert measure(NUMBER, cells, (random.random(2000) < 0.1 + 0.1 * (cells > 0.6)) * 1).p_value < 0.001
