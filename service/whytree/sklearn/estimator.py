"""What the classifier and the regressor share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import orjson
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from whytree.api.common.schemas import load
from whytree.api.registry.training_schemas import TrainSchema
from whytree.api.registry.transfer import ExportQuery
from whytree.api.serving.prediction_schemas import PredictSchema
from whytree.client.client import Client
from whytree.client.version import Version
from whytree.engine.explain.answers import Answers
from whytree.engine.model.arrays import Floats
from whytree.local.answering import answer_columns
from whytree.local.columns import columns_of, is_frame, levels_of, typed
from whytree.operations.registry.catalog import unstored_version
from whytree.operations.registry.exporting import file_of
from whytree.operations.serving.answering import Options
from whytree.operations.training.in_memory import train_table
from whytree.problems import Notice, Problem
from whytree.sklearn.fitted import Fitted
from whytree.tables.inference.table_typing import type_cells
from whytree.tables.reading import cells_from_columns
from whytree.tables.spelling import tidy
from whytree.tables.table import ReadOptions, Table

# Those of a learner's `params` that are an estimator's own, so that a grid can name them.
_OF_LEARNER = ("max_leaves", "max_depth", "min_leaf", "max_rules", "n_trees", "learning_rate")
# Here the caller holds rows out, and gives weights apart from the table.
_UNSAID = ("no_held_out_score", "weight_column", "possible_weight")
_UNEXPLAINED = Options(explain=False)
_JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS


class WhytreeWarning(UserWarning):
    """What the service would list under `warnings`."""


@dataclass(eq=False, repr=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """The parameters are the fields of `POST /train`, and None leaves one at its default."""

    _task: ClassVar[str]

    algorithm: str = "auto"
    max_leaves: int | None = None
    max_depth: int | None = None
    min_leaf: float | None = None
    max_rules: int | None = None
    n_trees: int | None = None
    learning_rate: float | None = None
    params: Mapping[str, Any] | None = None
    features: Sequence[str] | None = None
    monotone: Mapping[str, int] | None = None
    ordered: Mapping[str, Sequence[Any]] | None = None
    missing: Sequence[str] | None = None
    dictionary: Mapping[str, Any] | None = None
    validation_fraction: float | None = None
    folds: int | None = None
    weight_is_count: bool | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with the same value in `groups` are held out and drawn together."""
        self.__dict__.pop("_fitted", None)
        table = self._checked(X, y=y, reset=True)
        if table.shape[0] == 0 or table.shape[1] == 0:
            raise ValueError(f"X has the shape {table.shape}. It needs at least one row and one column.")
        check_consistent_length(table, y, groups)
        columns, request = self._columns(table), self._request(table)
        extra = {"target": self._targets(y), "weight": _weights(sample_weight, table), "group": groups}
        for field, values in extra.items():
            if values is not None:
                name = getattr(y, "name", None) if field == "target" else None
                request[field] = name = _unused((isinstance(name, str) and tidy(name)) or field, columns)
                columns[name] = typed(values, name)
        with _as_value_errors():
            asked = load(TrainSchema(), orjson.loads(orjson.dumps(request, option=_JSON, default=list)))
            self._fitted = Fitted(unstored_version(*train_table(self._table(columns, asked), asked)))
        self._is_polars = isinstance(X, pl.DataFrame)
        _warn(self.version_["warnings"])
        return self

    @property
    def version_(self) -> Mapping[str, Any]:
        """The version's document: its `fingerprint`, `metrics`, `drivers`, `warnings` and the rest."""
        check_is_fitted(self)
        return self._fitted.version.document

    @property
    def feature_importances_(self) -> Floats:
        shares = self.version_["importances"]
        return np.array([shares.get(name, 0.0) for name in self._names()])

    def rules(self, tree: int | None = None) -> Any:
        """A frame with a row for each rule: Polars' if it was fitted on one, and otherwise pandas'.

        `tree` chooses among an ensemble's trees, from 0.
        """
        check_is_fitted(self)
        with _as_value_errors():
            listed = self._fitted.rules(tree)
        return pl.DataFrame(listed, strict=False) if self._is_polars else pd.DataFrame(listed)

    def explain(self, X: Any, explain: Sequence[str] | str = (), **goal: Any) -> list[dict[str, Any]]:
        """Each row's answer, as from `/predict`. `explain` adds parts, which `desired` and `fixed` steer."""
        parts = [explain] if isinstance(explain, str) else list(explain)
        with _as_value_errors():
            asked = load(PredictSchema(), {"model": "estimator", "row": {}, "explain": parts or True, **goal})
            documents = self._answers(X, Options.of(asked)).documents()
        # Answers share their parts with the model, so the caller gets a copy.
        return list(orjson.loads(orjson.dumps(documents, option=_JSON)))

    def draw(self, tree: int | None = None) -> str:
        """The tree as SVG."""
        check_is_fitted(self)
        with _as_value_errors():
            return self._fitted.drawing(tree)

    def export(self, format: str, **options: Any) -> bytes:
        """As `json`, `sql`, `pmml` or `onnx`."""
        check_is_fitted(self)
        with _as_value_errors():
            return file_of(self._fitted.version, **load(ExportQuery(), {"format": format, **options}))

    def publish(self, model: str, client: Client | None = None) -> Version:
        """Add it to a service as a version of `model`, by default to the one at WHYTREE_URL."""
        return (client or Client()).models.import_version(model, self.export("json"))

    def _targets(self, y: Any) -> Any:
        raise NotImplementedError

    def _outputs(self, X: Any) -> Floats:
        with _as_value_errors():
            return self._answers(X, _UNEXPLAINED).outputs

    def _answers(self, X: Any, options: Options) -> Answers:
        check_is_fitted(self)
        answers, of_table = answer_columns(
            self._fitted.version, self._columns(self._checked(X, reset=False)), options
        )
        _warn([*of_table, *(each for own in answers.warnings().values() for each in own)])
        return answers

    def _checked(self, X: Any, **how: Any) -> Any:
        if not is_frame(X):
            # Rows that mix numbers and text would all become text.
            is_mixed = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            X = check_array(X, dtype=object if is_mixed else None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, skip_check_array=True, **how)
        return X

    def _names(self) -> list[str]:
        numbered = (f"x{place}" for place in range(self.n_features_in_))
        return [tidy(name) for name in getattr(self, "feature_names_in_", numbered)]

    def _columns(self, table: Any) -> dict[str, pl.Series]:
        if len(set(names := self._names()) - {""}) < len(names):
            raise ValueError("Each column needs a name of its own.")
        return {name: typed(column, name) for name, column in zip(names, columns_of(table), strict=True)}

    def _request(self, table: Any) -> dict[str, Any]:
        given = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        own = {name: given.pop(name) for name in _OF_LEARNER if name in given}
        if not isinstance(seed := given.pop("random_state", 0), int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        if not hasattr(self, "feature_names_in_"):  # without a name, nothing says that a column is an id
            given.setdefault("features", self._names())
        levels = dict(zip(self._names(), map(levels_of, columns_of(table)), strict=True))
        ordered = {
            name: levels[name] for name in given.get("features", levels) if len(levels.get(name, ())) > 1
        }
        return given | {
            "model": "estimator",
            "task": self._task,
            "seed": seed,
            "weight": None,
            "params": {**given.get("params", {}), **own},
            "ordered": {**ordered, **given.get("ordered", {})},
        }

    def _table(self, columns: dict[str, pl.Series], asked: dict[str, Any]) -> Table:
        target = asked["target"]
        types: Any = {target: "categorical"} if columns[target].dtype == pl.String else {}
        options = ReadOptions(missing=asked.get("missing", ()), types=types)
        table = type_cells(cells_from_columns(columns, options), options)
        # A column of counts is a feature like any other.
        kept = [each for each in table.warnings if each["code"] not in _UNSAID]
        return replace(table, read_as=table.read_as | {"weight": None}, warnings=kept)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        pictures = self._fitted.pictures() if hasattr(self, "_fitted") else {}
        return {"text/plain": repr(self), **pictures} if pictures else super()._repr_mimebundle_(**options)

    @property
    def _repr_html_(self) -> Any:
        """A notebook would show scikit-learn's list of parameters in place of the picture."""
        if hasattr(self, "_fitted"):
            raise AttributeError("_repr_html_")
        return super()._repr_html_


def _weights(given: Any, table: Any) -> Floats | None:
    if given is None:
        return None
    weights = check_array(
        np.full(len(table), given) if np.isscalar(given) else given, ensure_2d=False, dtype=float
    )
    if weights.shape != (len(table),) or not weights.any():
        raise ValueError("sample_weight must have one weight for each row, and not all of them zero.")
    return np.asarray(weights)


def _unused(name: str, taken: Mapping[str, object]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise ValueError(problem.detail) from None


def _warn(notices: Iterable[Notice]) -> None:
    """Once for each code and column, though a thousand rows may draw it."""
    distinct: dict[object, str] = {}
    for each in notices:
        if each["code"] not in _UNSAID:
            distinct.setdefault((each["code"], each.get("column")), each["message"])
    for message in distinct.values():
        warnings.warn(message, WhytreeWarning, stacklevel=3)
