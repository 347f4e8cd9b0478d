"""Whether a target calls for classification or regression, and why.

Only a numeric target is ambiguous. These decide, in this order: a declared type, the column's name, and
how the values are spaced and how often each occurs.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sqlalchemy.orm import Session

from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import ColumnType
from whytree.operations.core.context import Service
from whytree.operations.datasets.storing import load_frame, n_cells
from whytree.store.datasets import Dataset
from whytree.tables.binding.encoding import as_floats
from whytree.tables.names import words_of
from whytree.tables.parsing import column_of
from whytree.tables.table import Profile
from whytree.workload import MS, NS, expect

CLASSES, NUMBER = "classification", "regression"

_CODE_WORDS = frozenset(
    """branch category channel class cluster code county department dept diagnosis digit district genre group
    id kind label letter postcode reason region segment sku species state status topic type variety zip
    zipcode zone""".split()  # noqa: SIM905
)
_AMOUNT_WORDS = frozenset(
    """age amount amt balance charge cnt cost count days demand distance dollars duration eur fare fee gbp
    goals height hours income length minutes months payment pct percent points premium price profit qty
    quality quantity rate rent revenue salary sales score seconds size spend temperature total units usd
    visits volume wage weeks weight width years""".split()  # noqa: SIM905
)
_COUNTING_WORDS = frozenset(["n", "num", "number", "count", "total"])
_FOR_CLASSES = ("class_weights", "costs", "positive_class", "cutoff")

_HANDFUL = 5
_FEW = 10
_MOST_CODES = 100  # without a name that says so
_MOST_CODES_FROM_ANYWHERE = 40  # a longer run that starts above 1 is more like ages or years
_LEAST_ROWS_PER_CODE = 3


class Choice(NamedTuple):
    """`task` is None for a toss-up."""

    task: str | None
    reason: str


def choose_task(
    session: Session, dataset: Dataset, target: Profile, kind: ColumnType, settings: Mapping[str, Any]
) -> Choice:
    """`kind` is the type that the target is read as, and `settings` are a request's fields."""
    return _choice(lambda: load_frame(session, dataset, [target["name"]]), dataset, target, kind, settings)


def _choice(
    load: Callable[[], pl.DataFrame],
    dataset: Dataset,
    target: Profile,
    kind: ColumnType,
    settings: Mapping[str, Any],
) -> Choice:
    name = target["name"]
    if kind != "numeric":
        return Choice(CLASSES, f"'{name}' is {kind}.")
    algorithm = ALGORITHMS[settings.get("algorithm") or DEFAULT_ALGORITHM]
    if algorithm.tasks == (NUMBER,):
        return Choice(NUMBER, f"'{algorithm.name}' does regression only.")
    choice = _by_column(dataset, target, lambda: as_floats(column_of(load(), name).drop_nulls()))
    signs = [algorithm.name] * (algorithm.tasks == (CLASSES,))
    signs += [each for each in _FOR_CLASSES if settings.get(each) is not None]
    is_open = choice.task is None or (
        choice.task == NUMBER and target["whole"] and target["distinct"] <= _FEW
    )
    if signs and is_open:
        return Choice(CLASSES, f"'{name}' has {target['distinct']} values, and '{signs[0]}' is for classes.")
    return choice


def default_tasks(service: Service, dataset: Dataset) -> list[Choice]:
    """For each column as the target, what a request with no other settings would get."""
    with service.database.read() as session:
        # Together, because reading any one column takes fetching them all.
        codes = [
            each["name"] for each in dataset.columns if each["whole"] and each["distinct"] <= _MOST_CODES
        ]
        expect(bool(codes) * n_cells(dataset) * 10 * NS + len(codes) * (dataset.n_rows * 50 * NS + 0.3 * MS))
        load = cache(lambda: load_frame(session, dataset, codes))
        return [_choice(load, dataset, each, each["type"], {}) for each in dataset.columns]


def _by_column(dataset: Dataset, target: Profile, load: Callable[[], Floats]) -> Choice:
    name, n_values = target["name"], target["distinct"]
    named = _by_name(words_of(name))
    is_flag = target["whole"] and n_values <= 2 and {target.get("min"), target.get("max")} <= {-1, 0, 1, 2}
    # An ARFF file declares every column, and lists the values of one that holds classes.
    is_declared = name in dataset.read_as["types"] or dataset.read_as.get("format") == "arff"
    repeats = dataset.n_rows - target["missing"] >= _LEAST_ROWS_PER_CODE * n_values
    if is_declared and not is_flag:
        return Choice(NUMBER, f"'{name}' was declared numeric.")
    if not target["whole"]:
        if named == CLASSES and repeats and n_values <= _MOST_CODES:
            return Choice(None, f"'{name}' is named like a code, but has fractions.")
        return Choice(NUMBER, f"'{name}' has fractions.")
    if named == NUMBER and not is_flag:
        return Choice(NUMBER, f"'{name}' is named like an amount.")
    if n_values <= 2:
        return Choice(CLASSES, f"'{name}' has only {'two values' if n_values == 2 else 'one value'}.")
    if named == CLASSES and (repeats or n_values <= _FEW):
        return Choice(CLASSES, f"'{name}' is named like a code, and has {n_values:,} whole values.")
    if n_values > _MOST_CODES:
        return Choice(NUMBER, f"'{name}' has {n_values:,} different numbers.")
    task, finding = _by_spacing(*np.unique(load(), return_counts=True), repeats=repeats)
    if named == CLASSES and task == NUMBER and n_values <= _MOST_CODES_FROM_ANYWHERE:
        return Choice(None, f"'{name}' is named like a code, but has {n_values} whole values {finding}.")
    return Choice(task, f"'{name}' has {n_values} whole values {finding}.")


def _by_name(words: Sequence[str]) -> str | None:
    """The last telling word decides, as in `price_class` and `class_size`, unless the name counts things."""
    words = words[: words.index("per")] if "per" in words else words
    if len(words) > 1 and words[0] in _COUNTING_WORDS:
        return NUMBER
    for word in reversed(words):
        for task, known in ((CLASSES, _CODE_WORDS), (NUMBER, _AMOUNT_WORDS)):
            if word in known or word.removesuffix("s") in known:
                return task
    return None


def _by_spacing(values: Floats, counts: Positions, *, repeats: bool) -> tuple[str | None, str]:
    """From over two whole values, ascending, and the rows of each. Also gives the end of the reason."""
    n_values, gaps = len(values), np.diff(values)
    is_run = np.mean(gaps == 1) >= 0.6
    if n_values <= _FEW and (is_run or np.abs(values).max() <= _FEW):
        return CLASSES, "close together, as codes or ratings are"
    if not repeats:
        return NUMBER, "that seldom repeat"
    if n_values <= _HANDFUL:
        return CLASSES, "that each occur again and again"
    if n_values <= _FEW:
        return None, "far apart, which may be codes or amounts"
    if not is_run:
        return NUMBER, "far apart, as amounts are"
    if _tapers(counts):
        return NUMBER, "that grow rarer towards an end, as counts do"
    if n_values > _MOST_CODES_FROM_ANYWHERE and values[0] not in (0, 1) and gaps.max() <= _HANDFUL:
        return NUMBER, "in one long range, as a measurement has"
    return None, "in a row, which may be codes or amounts"


def _tapers(counts: Positions) -> bool:
    """Neighbouring counts of something are about equally common, and thin out. Codes follow no such curve."""
    n_outer, roots = len(counts) // 5, np.sqrt(counts)
    is_thin = min(counts[:n_outer].mean(), counts[-n_outer:].mean()) < 0.4 * counts.mean()
    # Values in no order would give a ratio of about 2.
    return bool(is_thin and np.square(np.diff(roots)).mean() < roots.var())
