"""A logistic regression with one smooth curve for each feature, as a second teacher beside boosting.

Where events are few, boosting spends them on finding steps in what is really a slope. Here a number enters
by its rank, as a line with a few slight bends. The curves are fitted in turn, each by a Newton step.
"""

import numpy as np

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.sample import Sample
from whytree.engine.points._design import inverted

_N_BINS = 64
_N_SWEEPS = 12
_N_STRETCHES = 4
# How far the log-odds are expected to move over a feature's whole range, and along a stretch or a category.
_SLOPE, _BEND = 1.1, 0.27
_LONGEST_STEP = 2


def logistic(log_odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-log_odds.clip(-700, 700)))
    return probabilities


class SmoothModel:
    """Reads only the `features`, by their places in the sample."""

    def __init__(self, sample: Sample, features: Positions) -> None:
        self._features, narrow = features, sample.with_features(features)
        table = BinnedTable(narrow, n_bins=_N_BINS)
        self._meanings, self._is_nominal = table.meanings, table.is_categorical.tolist()
        weights, targets = sample.weights / sample.weights.mean(), sample.targets
        rate = np.clip(np.average(targets, weights=weights), 1e-9, 1 - 1e-9)
        self._base = float(np.log(rate / (1 - rate)))
        bins = list(table.by_feature.astype(np.intp))
        shapes = list(map(_shapes, bins, table.n_bins.tolist(), self._is_nominal))
        amounts, log_odds = [np.zeros(len(each)) for each in shapes], np.full(sample.n_rows, self._base)
        for _ in range(_N_SWEEPS):
            for cells, own, amount in zip(bins, shapes, amounts, strict=True):
                risks = logistic(log_odds)
                gradients = np.bincount(cells, weights * (risks - targets), own.shape[1])
                hessians = np.bincount(cells, weights * risks * (1 - risks), own.shape[1])
                curvature = np.einsum("ib,jb->ij", own * hessians, own) + np.eye(len(own))
                step = np.einsum("ij,j->i", inverted(curvature), (own * gradients).sum(axis=1) + amount)
                move = (own * step[:, None]).sum(axis=0)
                share = 1 / max(abs(move).max() / _LONGEST_STEP, 1)
                amount -= share * step
                log_odds -= share * move[cells]
        self._curves = [
            (own * amount[:, None]).sum(axis=0) for own, amount in zip(shapes, amounts, strict=True)
        ]

    def log_odds(self, values: Floats) -> Floats:
        total = np.full(values.shape[1], self._base)
        for feature, curve, meaning, is_nominal in zip(
            self._features, self._curves, self._meanings, self._is_nominal, strict=True
        ):
            known = np.nan_to_num(values[feature])
            bins = meaning[known.astype(np.intp)] if is_nominal else np.searchsorted(meaning, known) + 1
            total += curve[np.where(np.isnan(values[feature]), 0, bins).astype(np.intp)]
        return total


def _shapes(bins: Positions, n_bins: int, is_nominal: bool) -> Floats:
    """`[shape, bin]`, each scaled so that its amount is expected to be about 1. The first is a constant."""
    constant = np.full((1, n_bins), 10.0)
    if is_nominal:
        return np.vstack([constant, _BEND * np.eye(n_bins)])
    counts = np.bincount(bins, minlength=n_bins)[1:]
    ranks = np.append(0.5, (counts.cumsum() - counts / 2) / max(counts.sum(), 1))
    bends = (ranks * _N_STRETCHES - np.arange(_N_STRETCHES)[:, None]).clip(0, 1)
    return np.vstack([constant, _SLOPE * (ranks - 0.5), _BEND * bends, _BEND * np.eye(1, n_bins)])
