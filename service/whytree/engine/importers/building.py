"""From a `ForeignModel` and the names that its file lacks, to a model of ours with the same answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.engine.constraints import Constraints
from whytree.engine.importers.foreign import (
    ForeignFeature,
    ForeignModel,
    ForeignTree,
    admit_categories,
    need,
    quoted,
)
from whytree.engine.importers.trees import Places, check_tree, our_tree
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column, ColumnType, Label, spell
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.tree import Tree
from whytree.problems import Invalid

_TARGET_TYPES: dict[type, ColumnType] = {bool: "boolean", str: "categorical"}


class _Tests:
    """What the trees ask of one feature. `is_lossy` if an unlisted code and a gap may part ways."""

    def __init__(self) -> None:
        self.thresholds: list[float] = []
        self.codes: set[int] = set()
        self.has_subsets = self.is_lossy = False


def build(
    foreign: ForeignModel, target: str, classes: Sequence[Label], positive_class: Label | None = None
) -> Model:
    """`classes` are in the maker's order. Kernels may see the result only once it has been found sound."""
    is_sum, trees = foreign.combine == "sum", foreign.trees
    need(len(trees) == 1 if foreign.combine is None else trees, "it has the wrong number of trees")
    has_numbers = is_sum or not classes
    need(has_numbers == (foreign.impurity in ("variance", "gain")), "its leaves do not suit its target")
    for tree in trees:
        check_tree(tree, len(foreign.features), 1 if has_numbers else len(classes))
    n_listed = sum(len(codes) for tree in trees for codes in tree.subsets.values())
    admit_categories(n_tested=n_listed)
    tests = _tests_of(trees, len(foreign.features))
    admit_categories(n_distinct=sum(len(each.codes) for each in tests))
    columns, places = zip(*map(_column, foreign.features, tests), strict=True)
    n_levels = sum(len(own.thresholds) * len(codes) for own, codes in zip(tests, places, strict=True))
    admit_categories(n_tested=n_listed + n_levels)
    order = sorted(range(len(classes)), key=classes.__getitem__)
    trees, base = _with_classes_in(order, foreign)
    by_feature = dict(enumerate(places))
    ours = tuple(our_tree(tree, columns, by_feature, foreign.impurity) for tree in trees)
    kind = _TARGET_TYPES.get(type(classes[0]), "numeric") if classes else "numeric"
    column = Column(target, kind, tuple(classes[place] for place in order))
    model: Model
    if foreign.combine is None:
        model = TreeModel(features=columns, target=column, priors=(), tree=ours[0], impurity=foreign.impurity)
    else:
        weights = np.ones(len(ours)) if foreign.tree_weights is None else foreign.tree_weights
        model = EnsembleModel(
            features=columns,
            target=column,
            priors=(),
            trees=ours,
            impurity=foreign.impurity,
            combine=foreign.combine,
            base=base,
            tree_weights=weights,
        )
    if not classes:
        return model
    priors = tuple(_priors(ours, base if is_sum else None).tolist())
    # Sorted classes say nothing of which is the event. Any other order was somebody's choice.
    positive = classes[1] if positive_class is None and order == [1, 0] else positive_class
    decision_rule = Constraints(positive_class=positive).decision_rule(model.class_keys, priors)
    return replace(model, priors=priors, decision_rule=decision_rule)


def _tests_of(trees: Sequence[ForeignTree], n_features: int) -> list[_Tests]:
    found = [_Tests() for _ in range(n_features)]
    for tree in trees:
        features, thresholds = tree.feature.tolist(), tree.threshold.tolist()
        for node in np.flatnonzero(tree.left >= 0).tolist():
            own = found[features[node]]
            if node in tree.subsets:
                own.codes.update(tree.subsets[node].tolist())
                own.has_subsets, own.is_lossy = True, own.is_lossy or tree.missing_left.item(node)
            else:
                own.thresholds.append(thresholds[node])
    return found


def _column(feature: ForeignFeature, tests: _Tests) -> tuple[Column, Places]:
    name, has_gaps = feature.name, feature.has_gaps
    if feature.categories is None and feature.codes is None and not tests.has_subsets:
        low, high = _range(feature, np.array(tests.thresholds))
        return Column(name, "numeric", has_gaps=has_gaps, low=low, high=high), {}
    if feature.categories is None:
        need(not tests.thresholds, f"it tests {quoted(name)} both as a number and as a category")
        if tests.is_lossy:
            raise lacking_names(name, "The file lists only some of its codes, and the others are not gaps")
        labels = {code: str(code) for code in sorted(tests.codes.union(feature.codes or ()))}
    else:
        labels = dict(enumerate(map(spell, feature.categories)))
        if not tests.codes <= labels.keys():
            cause = f"The model tests its code {max(tests.codes)}, but {len(labels)} categories are listed"
            raise lacking_names(name, cause)
    is_ordinal = bool(tests.thresholds)
    codes = sorted(labels, key=None if is_ordinal else labels.__getitem__)
    need(codes or not (is_ordinal or tests.has_subsets), f"{quoted(name)} has no categories")
    categories = tuple(labels[code] for code in codes)
    column = Column(name, "categorical", categories, has_gaps, is_ordinal=is_ordinal)
    return column, {code: place for place, code in enumerate(codes)}


def lacking_names(name: str | None, cause: str) -> Invalid:
    whose = "each categorical column" if name is None else f"'{name}'"
    detail = (
        f"The categories of {whose} are needed. {cause}. Give them all in 'categories', in the order of "
        "their codes: from pandas, that is list(frame[column].cat.categories)."
    )
    return Invalid("categories_needed", detail, field="categories")


def _range(feature: ForeignFeature, thresholds: Floats) -> tuple[float, float]:
    """The training range if the file has it, and else one that reaches both sides of every threshold."""
    if feature.range is not None and np.isfinite(feature.range).all() and feature.range[0] < feature.range[1]:
        return feature.range
    cuts = np.unique(thresholds[abs(thresholds) < 1e300])
    if len(cuts) < 2 and ((cuts >= 0) & (cuts < 1)).all():
        return 0.0, 1.0
    return float(cuts[0]), float(np.nextafter(cuts[-1], np.inf))


def _with_classes_in(order: list[int], foreign: ForeignModel) -> tuple[list[ForeignTree], Floats]:
    """The trees and the base, for classes that are sorted as ours are."""
    trees, base, n_scores = foreign.trees, foreign.base, len(foreign.base)
    if not order:
        return trees, base
    if foreign.combine != "sum":
        return [replace(tree, value=tree.value[:, order]) for tree in trees], base
    fits = n_scores == len(order) or (n_scores, len(order)) == (1, 2)
    need(fits and len(trees) % n_scores == 0, "its trees do not suit its classes")
    if len(order) > 2:
        starts = range(0, len(trees), n_scores)
        return [trees[start + place] for start in starts for place in order], base[order]
    # Two classes have one score: the log-odds of our second.
    signs = np.array([-1.0, 1.0] if order == [0, 1] else [1.0, -1.0])[-n_scores:]
    signed = [replace(tree, value=tree.value * signs[at % n_scores]) for at, tree in enumerate(trees)]
    return signed, np.array([(base * signs).sum()])


def _priors(trees: Sequence[Tree], base: Floats | None) -> Floats:
    """A booster does not store its classes' shares, but starts from them."""
    if base is None:
        shares = sum(tree.stats[0] for tree in trees) + np.zeros(1)
    else:
        scores = base + [tree.output[0, 0] for tree in trees[: len(base)]]
        scores = np.append(0, scores) if len(scores) == 1 else scores
        shares = np.exp((scores - scores.max()).clip(-50))
    need(np.isfinite(shares).all() and shares.min() >= 0 < shares.sum(), "its leaves hold no proper numbers")
    return np.asarray(shares / shares.sum())
