"""What a version's later rows are expected to look like."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from whytree.engine.kinds.table import views_of
from whytree.engine.measure.metrics import Metrics
from whytree.engine.model.arrays import Floats
from whytree.engine.monitor.bins import Bins
from whytree.engine.monitor.comparison import Baseline
from whytree.engine.monitor.tally import Binning, Observed, Tally
from whytree.operations.analysis.actions import lacking_columns
from whytree.operations.core.context import Service
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.monitoring.observing import Weighed
from whytree.operations.registry.catalog import LoadedVersion
from whytree.problems import Notice, notice
from whytree.store.datasets import Dataset

_MOST_CELLS_BINNED, _LEAST_ROWS_BINNED = 3_000_000, 2000
_IN_SAMPLE = notice(
    "no_held_out_rows",
    "An ensemble answers its training rows more boldly than others, and this version has no validation set. "
    "So `prediction_psi` can be large with no drift, and its actions' expected figures are rough. The "
    "alerts allow for that.",
)
_NO_SCORE = notice(
    "no_held_out_score",
    "This version has no held-out score, so a fall in its score raises no alert. One that is trained with "
    "'folds' or a validation set has one.",
)


def baseline_of(service: Service, version: LoadedVersion, dataset: Dataset) -> tuple[Baseline, list[Notice]]:
    document, is_ensemble = version.document, views_of(version.model).ensemble is not None
    with service.database.read() as session:
        if is_own := dataset.id == document["dataset"]:
            rows = answered = Weighed.of_training(session, version, dataset)
        else:
            rows = answered = Weighed.of(session, version, dataset, "baseline")
        if is_own and is_ensemble and document["validation"]:
            answered = Weighed.of(session, version, find_dataset(session, document["validation"]), "baseline")
    held_out = document["headline"] and document["metrics"][document["headline"]["scored_on"]]
    binning, answers = _binning(service, version, rows), None
    if answered is not rows:
        binning = binning._replace(answers=_binning(service, version, answered).answers)
    elif is_own and is_ensemble and held_out and held_out.get("cutoffs"):
        bins, answers = _of_cutoffs(binning.answers, held_out)
        binning = binning._replace(answers=bins)
    of_rows = _tally(service, version, rows, binning)
    of_answers = of_rows if answered is rows else _tally(service, version, answered, binning)
    is_rough = is_ensemble and answered is rows
    answers = of_answers.answers * of_answers.certainty if answers is None else answers
    return Baseline(of_rows, of_answers, answers, held_out or None), [_IN_SAMPLE] * is_rough + [_NO_SCORE] * (
        not held_out
    )


def _observed(service: Service, version: LoadedVersion, rows: Weighed) -> Iterator[Observed]:
    return rows.observed(service, _for_dataset(version, rows.dataset))


def _for_dataset(version: LoadedVersion, dataset: Dataset) -> LoadedVersion:
    """Without its policy, if that tests a column which the dataset lacks."""
    return (
        version.under({"policy": None, "policy_columns": []})
        if lacking_columns(version, dataset)
        else version
    )


def _binning(service: Service, version: LoadedVersion, rows: Weighed) -> Binning:
    """From an even sample, if the rows are many."""
    n_columns = len(version.model.features) + len(version.model.class_keys)
    stride = ceil(np.count_nonzero(rows.weights) / max(_MOST_CELLS_BINNED // n_columns, _LEAST_ROWS_BINNED))
    sample = [
        each.take(np.arange(0, len(each.weights), stride)) for each in _observed(service, version, rows)
    ]
    return Binning.of(version.model, sample)


def _tally(service: Service, version: LoadedVersion, rows: Weighed, binning: Binning) -> Tally:
    tally = Tally(
        version.model, _for_dataset(version, rows.dataset).policy, binning, most_rows=rows.dataset.n_rows
    )
    tally.certainty = rows.certainty
    for batch in _observed(service, version, rows):
        tally.add(batch)
    return tally


def _of_cutoffs(bins: Bins, held_out: Metrics) -> tuple[Bins, Floats]:
    """Bins of about a tenth of the held-out rows' probabilities, and the rows in each."""
    cutoffs, flagged = (
        np.array([each[name] for each in held_out["cutoffs"]]) for name in ("cutoff", "flagged")
    )
    chosen = np.unique(np.abs(flagged[:, None] - np.arange(1, 10) / 10).argmin(axis=0))
    shares = -np.diff([1, *flagged[chosen], 0, 0])
    return replace(bins, edges=np.nextafter(cutoffs[chosen], -1)), shares.clip(0) * held_out["rows"]
