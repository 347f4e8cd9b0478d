"""Gives each node of a grown regression tree a short linear formula, as M5 does.

M5 smooths a leaf's answer with those of the nodes above it while predicting. Here the formulas are fitted
from the root down, each to its rows' targets blended with the answers of its parent's formula, so that the
smoothing is inside the formula, and pruning changes none of those that remain.
"""

from math import floor, log10, sqrt

import numpy as np

from whytree.engine.learn.stepwise import stepwise
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import DAY
from whytree.engine.model.formulas import Formula, Input, Term
from whytree.engine.model.model_tree import ModelTree, rows_by_node
from whytree.engine.model.models import TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.progress import Progress

# Only a feature's heaviest categories enter terms: rare ones would fit noise and fill the rule.
_MOST_CATEGORIES = 12
_LEAST_CATEGORY_WEIGHT = 3
# Within these, an input's squares and its coefficient are floats.
_LARGEST_INPUT = 1e100
_LEAST_SPREAD = 1e-100
# Shortening a number may move the answers by this share of the formula's error, or of the target's spread.
_SHARE_OF_ERROR = 0.05
_SHARE_OF_SPREAD = 1e-6


def with_formulas(
    model: TreeModel, sample: Sample, weights: Floats, *, max_terms: int, smoothing: float, progress: Progress
) -> ModelTree:
    tree, inputs = model.tree, _inputs(sample, weights, max_terms)
    formulas: list[Formula] = []
    for node, reached in rows_by_node(tree, sample.values):
        rows = reached[weights[reached] > 0]
        parent = formulas[tree.parent[node]] if node else None
        if parent is not None and len(rows) == 0:
            formulas.append(parent._replace(squared_error=0.0))
            continue
        fitter = _Fitter(sample, weights, rows, inputs, max_terms)
        formulas.append(fitter.formula(fitter.smoothed(parent, smoothing) if parent else fitter.targets))
        progress(node / tree.n_nodes)
    return ModelTree(**model.common(), tree=tree, impurity=model.impurity, formulas=tuple(formulas))


def _inputs(sample: Sample, weights: Floats, max_terms: int) -> list[Input]:
    """Numbers, dates and times, and sets of categories with similar residuals from a fit to those."""
    rows, inputs = np.flatnonzero(weights), []
    for feature, column in enumerate(sample.features):
        if column.is_ordered and max(-column.low, column.high) <= _LARGEST_INPUT:
            inputs.append(Input(feature, float(column.low // DAY * DAY) if column.is_temporal else None))
    fitter = _Fitter(sample, weights, rows, inputs, max_terms)
    residuals = fitter.targets - fitter.formula(fitter.targets).apply(sample.values, rows)
    for feature, column in enumerate(sample.features):
        if column.categories:
            sets = _category_sets(sample.values[feature, rows], residuals, weights[rows])
            inputs += [Input(feature, categories=each) for each in sets]
    return sorted(inputs, key=lambda each: each.feature)


def _category_sets(cells: Floats, residuals: Floats, weights: Floats) -> list[tuple[int, ...]]:
    """Runs from either end of the categories, ranked by mean residual. Those left out count as the middle."""
    known = ~np.isnan(cells)
    codes = cells[known].astype(np.intp)
    held, summed = np.bincount(codes, weights[known]), np.bincount(codes, (weights * residuals)[known])
    heavy = np.argsort(-held, kind="stable")[:_MOST_CATEGORIES]
    heavy = heavy[held[heavy] >= _LEAST_CATEGORY_WEIGHT]
    ranked = heavy[np.argsort(summed[heavy] / held[heavy], kind="stable")].tolist()
    lengths = range(1, (len(ranked) + 1) // 2 + 1)
    return [tuple(sorted(run)) for n in lengths for run in (ranked[-n:], ranked[:n])]


class _Fitter:
    """One node's rows, with their inputs standardised. A missing input stands at the others' mean."""

    def __init__(
        self, sample: Sample, weights: Floats, rows: Positions, inputs: list[Input], max_terms: int
    ) -> None:
        self._values, self._rows, self._inputs, self._max_terms = sample.values, rows, inputs, max_terms
        self.targets: Floats = sample.targets[rows]
        self._weight = float(weights[rows].sum())
        self._shares: Floats = weights[rows] / self._weight
        self._roots = np.sqrt(self._shares)
        self._standard = np.zeros((len(inputs), len(rows)))
        for place, each in enumerate(inputs):
            self._standard[place] = each.read(sample.values, rows)
        table, gaps = self._standard, np.isnan(self._standard)
        # Measured from its least value, a constant input is exactly 0.
        least = np.nan_to_num(np.fmin.reduce(table, axis=1))
        table -= least[:, None]
        table[gaps] = 0
        known = np.einsum("ir,r->i", ~gaps, self._shares)
        above = np.einsum("ir,r->i", table, self._shares) / np.where(known > 0, known, 1)
        table -= above[:, None]
        table[gaps] = 0
        table *= self._roots
        self._means, self._spreads = least + above, np.sqrt(np.einsum("ir,ir->i", table, table))
        table /= np.where(self._spreads > _LEAST_SPREAD, self._spreads, np.inf)[:, None]

    def smoothed(self, parent: Formula, smoothing: float) -> Floats:
        """The parent counts as `smoothing` rows, or fewer as far as a formula of the node's own beats it."""
        inherited = parent.apply(self._values, self._rows)
        theirs, ours = self._mean(np.square(inherited - self.targets)), self._fit(self.targets)[1] ** 2
        trust = smoothing * (min(ours / theirs, 1) if theirs > 0 else 1)
        return self.targets + (inherited - self.targets) * (trust / (trust + self._weight))

    def formula(self, smoothed: Floats) -> Formula:
        """Fits the `smoothed` targets. The rounded formula's error is measured on the true ones."""
        coefficients, error = self._fit(smoothed)
        slack = max(_SHARE_OF_ERROR * error, _SHARE_OF_SPREAD * self._spread(smoothed))
        terms = tuple(
            term for place in sorted(coefficients) if (term := self._term(place, coefficients[place], slack))
        )
        rest = smoothed - Formula(0.0, terms).apply(self._values, self._rows)
        formula = Formula(_shortened(self._mean(rest), slack), terms)
        residuals = formula.apply(self._values, self._rows) - self.targets
        return formula._replace(squared_error=self._weight * self._mean(np.square(residuals)))

    def _fit(self, smoothed: Floats) -> tuple[dict[int, float], float]:
        """The coefficients by input, and the typical error to expect of them."""
        if (spread := self._spread(smoothed)) == 0:
            return {}, 0.0
        standard = (smoothed - self._mean(smoothed)) * self._roots / spread
        chosen, slopes, noise = stepwise(self._standard, standard, self._weight, self._max_terms)
        coefficients = slopes * spread / self._spreads[chosen]
        return dict(zip(chosen, coefficients.tolist(), strict=True)), spread * sqrt(noise)

    def _term(self, place: int, exact: float, slack: float) -> Term | None:
        source, mean, spread = self._inputs[place], self._means.item(place), self._spreads.item(place)
        if (coefficient := _shortened(exact, slack / spread)) == 0:
            return None
        if_missing = _shortened(mean, min(slack / abs(coefficient), spread))
        return Term(source, coefficient, if_missing if source.categories is None else 0.0, mean, spread)

    def _mean(self, numbers: Floats) -> float:
        return float(numbers[0] + np.einsum("r,r->", self._shares, numbers - numbers[0]))

    def _spread(self, numbers: Floats) -> float:
        return sqrt(self._mean(np.square(numbers - self._mean(numbers))))


def _shortened(number: float, slack: float) -> float:
    """Rounded to the largest power of ten within `slack`."""
    return round(number, -floor(log10(slack))) + 0.0 if slack > 0 else number
