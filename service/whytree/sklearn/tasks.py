"""The classifier and the regressor."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from whytree.engine.model.arrays import Floats, Positions
from whytree.local.columns import typed
from whytree.sklearn.estimator import Estimator
from whytree.tables.binding.rows import CategoryCodes
from whytree.tables.parsing import column_of, to_text
from whytree.tables.reading import cells_from_columns
from whytree.tables.table import ReadOptions


@dataclass(eq=False, repr=False)
class WhytreeClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Learns classes, by default with one small tree. The parameters are the fields of `POST /train`."""

    _task = "classification"

    positive_class: Any = None
    cutoff: float | None = None
    class_weights: str | Mapping[Any, float] | None = None
    costs: Mapping[Any, Mapping[Any, float]] | None = None

    def predict_proba(self, X: Any) -> Floats:
        outputs = self._outputs(X)
        probabilities = np.zeros((len(outputs), len(self.classes_)))
        probabilities[:, self._places()] = outputs
        return probabilities

    def predict(self, X: Any) -> Any:
        """The likeliest class, unless `cutoff`, `costs` or `class_weights` choose another."""
        outputs = self._outputs(X)
        return self.classes_[self._places()[self._fitted.version.model.decide(outputs)]]

    def _targets(self, y: Any) -> Any:
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise ValueError("Input y contains NaN. Leave out the rows that have no class.")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        cells = cells_from_columns({"y": typed(self.classes_, "y")}, ReadOptions()).frame
        self._class_texts = to_text(column_of(cells, "y")).to_list()
        if len(set(self._class_texts) - {None}) < len(self.classes_):
            raise ValueError("A class is blank or '?', or two differ only in spaces around them. Rename it.")
        return y

    def _places(self) -> Positions:
        """Where each of the model's classes stands in `classes_`. It lacks one whose rows have no weight."""
        codes = CategoryCodes(self._fitted.version.model.target).exact
        places = {codes[text]: place for place, text in enumerate(self._class_texts) if text in codes}
        return np.array([places[code] for code in codes.values()])


@dataclass(eq=False, repr=False)
class WhytreeRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Learns a number, by default with one small tree. The parameters are the fields of `POST /train`."""

    _task = "regression"

    def predict(self, X: Any) -> Floats:
        return self._outputs(X)[:, 0]

    def _targets(self, y: Any) -> Any:
        y = column_or_1d(y, dtype=np.float64, warn=True)
        assert_all_finite(y, input_name="y")
        return y
