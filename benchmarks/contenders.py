"""Each library's way from a table in memory to a model. Reshaping the table for it happens off the clock."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import ydf
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from benchmarks.tables import config
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.sample import Sample
from whytree.engine.threads import n_cores
from whytree.engine.train import train


class Learnt(NamedTuple):
    predict: Callable[[Sample], Positions]
    count_leaves: Callable[[], int] | None = None


Contender = Callable[[], Learnt]


def whytree(sample: Sample, algorithm: str, **params: Any) -> Contender:
    def fit() -> Learnt:
        model = train(sample, config(algorithm, **params)).model
        return Learnt(
            lambda rows: model.decide(model.predict(rows.values)[0]), lambda: model.size()["leaves"]
        )

    return fit


def scikit_learn_tree(sample: Sample) -> Contender:
    tree = DecisionTreeClassifier(random_state=0)
    return _estimator(sample, tree, tree.get_n_leaves)


def scikit_learn_forest(sample: Sample) -> Contender:
    forest = RandomForestClassifier(100, n_jobs=n_cores(), random_state=0)
    return _estimator(sample, forest, lambda: sum(tree.get_n_leaves() for tree in forest.estimators_))


def lightgbm(sample: Sample) -> Contender:
    model = LGBMClassifier(n_estimators=100, num_leaves=31, learning_rate=0.1, n_jobs=n_cores(), verbose=-1)
    categorical = [place for place, feature in enumerate(sample.features) if feature.categories]
    return _estimator(sample, model, categorical_feature=categorical)


def xgboost(sample: Sample) -> Contender:
    model = XGBClassifier(
        n_estimators=100,
        max_leaves=31,
        max_depth=0,
        grow_policy="lossguide",
        learning_rate=0.1,
        n_jobs=n_cores(),
        enable_categorical=True,
        feature_types=["c" if feature.categories else "q" for feature in sample.features],
    )
    return _estimator(sample, model)


def ydf_tree(sample: Sample) -> Contender:
    return _ydf(sample, ydf.CartLearner, validation_ratio=0.0, sorting_strategy="PRESORT")


def ydf_forest(sample: Sample) -> Contender:
    return _ydf(sample, ydf.RandomForestLearner, num_trees=100, compute_oob_performances=False)


def ydf_boosted_prediction(sample: Sample, rows: Sample) -> Callable[[], object]:
    """It is given the rows in single precision, as it keeps them, and picks its own fastest engine."""
    learner = ydf.GradientBoostedTreesLearner(
        label="label",
        num_trees=100,
        growing_strategy="BEST_FIRST_GLOBAL",
        max_num_nodes=31,
        max_depth=-1,
        early_stopping="NONE",
        validation_ratio=0.0,
    )
    model = learner.train(_by_name(sample) | {"label": sample.labels}, verbose=0)
    columns = {name: cells.astype(np.float32) for name, cells in _by_name(rows).items()}
    model.predict({name: cells[:1] for name, cells in columns.items()})  # which builds that engine
    return lambda: model.predict(columns, num_threads=n_cores())


def _by_row(sample: Sample) -> Floats:
    return np.ascontiguousarray(sample.values.T)


def _estimator(
    sample: Sample, model: Any, count_leaves: Callable[[], int] | None = None, **options: Any
) -> Contender:
    cells, labels = _by_row(sample), sample.labels

    def fit() -> Learnt:
        model.fit(cells, labels, **options)
        return Learnt(lambda rows: model.predict(_by_row(rows)), count_leaves)

    return fit


def _by_name(sample: Sample) -> dict[str, Any]:
    """YDF takes categories as text, with "" for a gap."""
    return {
        feature.name: np.array([*feature.categories, ""])[np.nan_to_num(cells, nan=-1).astype(int)]
        if feature.categories
        else cells
        for feature, cells in zip(sample.features, sample.values, strict=True)
    }


def _ydf(sample: Sample, learner: Any, **params: Any) -> Contender:
    columns = _by_name(sample) | {"label": sample.labels}

    def fit() -> Learnt:
        settings = {"label": "label", "max_depth": -1, "min_examples": 1, "num_threads": n_cores()}
        model = learner(**settings, **params).train(columns, verbose=0)
        return Learnt(
            lambda rows: model.predict_class(_by_name(rows)).astype(int),
            lambda: (model.num_nodes() + model.num_trees()) // 2,
        )

    return fit
