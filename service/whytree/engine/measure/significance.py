"""P-values for a split that was chosen as the best of many.

The best of 1,000 cuts through pure noise passes a plain chi-square test about every second time. A function
here gives the chance that the *best* candidate would look as good as `table[branch, class]` does.
"""

from math import exp, expm1, lgamma, log, log1p

import numpy as np

from whytree.engine.measure.chi_square import chi_square_tail, chi_square_test
from whytree.engine.model.arrays import Floats


def best_of(p_value: float, log_n_tries: float) -> float:
    """Šidák's correction. The number of tries comes as its logarithm, since subsets are past counting."""
    return 1.0 if p_value >= 1 else -expm1(exp(min(log_n_tries, 700)) * log1p(-p_value))


def plain_p_value(table: Floats) -> float:
    return chi_square_tail(*_statistic(table))


def cut_p_value(table: Floats, n_cuts: float, n_terms: int = 1) -> float:
    """For the best threshold on a feature, or on a sum of `n_terms` whose weights were fitted too.

    Neighbouring cuts divide the rows almost alike, so where there are many the statistic is better taken as a
    continuous process, and its crossings of the level counted (Miller and Siegmund, 1982).
    """
    statistic, freedom = _statistic(table)
    if freedom == 0:
        return 1.0
    freedom *= n_terms
    single, half = chi_square_tail(statistic, freedom), max(statistic, freedom) / 2
    n_crossings = 2 * log(max(table.sum(), 2)) * exp(freedom / 2 * log(half) - half - lgamma(freedom / 2))
    return min(best_of(single, log(max(n_cuts, 1))), single - (1 - single) * expm1(-n_crossings))


def subset_p_value(table: Floats, n_categories: int) -> float:
    """For the best two sets of categories. They can be no more telling than all the categories apart."""
    statistic, freedom = _statistic(table)
    n_categories = max(min(n_categories, round(table.sum())), 2)
    by_count = best_of(chi_square_tail(statistic, freedom), log(2 ** (n_categories - 1) - 1))
    return min(by_count, chi_square_tail(statistic, freedom * (n_categories - 1)))


def _statistic(table: Floats) -> tuple[float, int]:
    """The smaller of Pearson's and the likelihood ratio's, and the degrees of freedom.

    A search favours branches of very few rows, where Pearson's is far too large: one event set apart from
    50 other rows has 51, which stands for a chance of 1 in 10¹², and the true chance is 1 in 51.
    """
    by_branch, by_class = table.sum(axis=1), table.sum(axis=0)
    filled = table > 0
    expected = np.outer(by_branch / by_class.sum(), by_class)[filled]
    likelihood_ratio = 2 * float((table[filled] * np.log(table[filled] / expected)).sum())
    freedom = (np.count_nonzero(by_branch) - 1) * (np.count_nonzero(by_class) - 1)
    return min(chi_square_test(table)[0], likelihood_ratio), int(freedom)
