"""Which categories get a bin, where a column has more of them than there are bins.

The commonest get one each. Rarer ones whose targets clearly differ from the table's share bins with others
like them. The rest stay together: sorting those by their targets would let a tree overfit.
"""

from math import log, sqrt

import numpy as np

from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.sample import Sample

_FALSE_ALARM = 0.05  # the most chance that a column of noise has a category that stands out
_STANDARD_ERRORS = 4


def category_groups(sample: Sample, feature: int, n_bins: int) -> Positions:
    """For each category its bin, from 0 to `n_bins` - 1, or -1 for the rest. Rows of weight 0 are ignored."""
    cells = sample.values[feature]
    rows = np.flatnonzero(~np.isnan(cells) & (sample.weights > 0))
    codes = cells[rows].astype(np.intp)
    counts = np.bincount(codes, minlength=len(sample.features[feature].categories))
    by_count, bins = np.argsort(-counts, kind="stable"), np.full(len(counts), -1)
    if np.count_nonzero(counts) > n_bins:
        is_informative, keys = _signal(sample, rows, codes, counts)
        if is_informative[by_count[n_bins:]].any():
            is_informative[by_count[: n_bins // 2]] = False
            bins[is_informative] = _in_groups(keys[is_informative], n_bins // 2)
    first = bins.max() + 1
    commonest = np.sort(by_count[bins[by_count] < 0][: n_bins - first])
    bins[commonest] = first + np.arange(len(commonest))
    return bins


def _signal(sample: Sample, rows: Positions, codes: Positions, counts: Positions) -> tuple[Flags, Floats]:
    """Whether each category is informative, and a key by which like categories sort together."""
    sizes, n_present = np.maximum(counts, 1), int(np.count_nonzero(counts))
    if sample.is_regression:
        targets = sample.targets[rows] - sample.targets[rows].mean()
        targets /= np.abs(targets).max() or 1
        keys = np.bincount(codes, targets, len(counts)) / sizes
        total, between = float(targets @ targets), float(counts @ keys**2)
        surprises = counts * keys**2 / (2 * total / len(rows) or 1)
    else:
        # Only the pairs that occur, since categories times classes may be vast.
        pairs, n_rows = np.unique(codes * sample.n_classes + sample.labels[rows], return_counts=True)
        of_pair, labels = np.divmod(pairs, sample.n_classes)
        priors = np.bincount(labels, n_rows, sample.n_classes) / len(rows)
        shares = n_rows / sizes[of_pair]
        total = len(rows) * (1 - float(priors @ priors))
        between = float(n_rows @ shares) - (len(rows) - total)
        excess = sizes[of_pair] * _divergence(shares, priors[labels]) * (shares > priors[labels])
        order = np.argsort(excess, kind="stable")  # each category is left with its most surprising class
        surprises, keys = np.zeros((2, len(counts)))
        surprises[of_pair[order]], keys[of_pair[order]] = excess[order], labels[order]
        if sample.n_classes == 2:
            keys = np.bincount(of_pair, shares * labels, len(counts)).astype(np.float64)
    # By Chernoff's bound, chance gives a category a surprise of s with a probability under exp(-s).
    stands_out = surprises > log(n_present * max(sample.n_classes, 2) / _FALSE_ALARM)
    return stands_out | (counts >= _rows_needed(total, between, len(rows), n_present)), keys


def _divergence(shares: Floats, priors: Floats) -> Floats:
    """Kullback and Leibler's, of one class against all others."""
    rest, least = 1 - shares, np.finfo(float).tiny
    odds = np.maximum(rest, least) / np.maximum(1 - priors, least)
    divergence: Floats = shares * np.log(shares / priors) + rest * np.log(odds)
    return divergence


def _rows_needed(total: float, between: float, n_rows: int, n_categories: int) -> float:
    """From how many rows a category's mean is more signal than noise, by an analysis of variance.

    Many small categories may differ beyond doubt, although none would stand out alone.
    """
    if n_rows - n_categories < n_categories:
        return np.inf
    noise = max(total - between, 0) / (n_rows - n_categories)
    by_chance = noise * (1 + _STANDARD_ERRORS * sqrt(2 / (n_categories - 1) + 2 / (n_rows - n_categories)))
    signal = (between / (n_categories - 1) - by_chance) * n_categories / n_rows
    return max(noise / signal, 1) if signal > 0 else np.inf


def _in_groups(keys: Floats, most: int) -> Positions:
    """Equal keys share a group. Too many are cut at quantiles, and at the widest gaps between them."""
    distinct = np.unique(keys)
    if len(distinct) > most:
        n_spans = most // 2
        quantiles = np.quantile(keys, np.arange(1, n_spans + 1) / n_spans, method="lower")
        distinct = np.union1d(quantiles, distinct[np.argsort(np.diff(distinct), kind="stable")[-n_spans:]])
    return np.searchsorted(distinct, keys)
