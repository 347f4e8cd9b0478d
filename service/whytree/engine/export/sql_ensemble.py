"""An ensemble as one SELECT: a CASE for each tree, added up in the order in which the service adds them.

The answer follows from that one number, the *measure*: a value, log-odds, or the event's share. The
measures at which it changes are found by asking the model, so the query needs no `exp` and no rounding.
"""

import struct
from collections.abc import Callable, Sequence

import numpy as np

from whytree.engine.export.options import Options
from whytree.engine.export.sql_policy import action_columns
from whytree.engine.export.sql_query import Query, first_match
from whytree.engine.kinds.table import rule_book, views_of
from whytree.engine.model.arrays import Floats
from whytree.engine.model.conditions import merged
from whytree.engine.model.ensemble import VOTE_DECIMALS, EnsembleModel
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy, runs

# SQLite counts each + of a chain as one of at most 1,000 levels.
_LONGEST_SUM = 200
_LARGEST_MEASURE = 1e300


def is_one_sum(model: EnsembleModel) -> bool:
    return model.combine != "median" and len(model.class_keys) in (0, 2)


def write_ensemble_sql(given: Model, options: Options) -> bytes:
    model, query = views_of(given).ensemble, Query.of(given, options)
    assert model is not None
    measure = query.of_row(_measure(model, query))

    def by_outcome(outcome_of: Callable[[Floats], int], results: Sequence[str]) -> str:
        low, high = (0.0, 1.0) if model.scale == "probability" else (-_LARGEST_MEASURE, _LARGEST_MEASURE)
        found = runs(lambda rank: outcome_of(_outputs_at(model, _float_at(rank))), _rank(low), _rank(high))
        edges = [query.dialect.number(_float_at(start)) for start, _ in found[1:]]
        return query.by_steps(measure, edges, [results[outcome] for _, outcome in found])

    def by_band(policy: Policy, actions: list[str]) -> str:
        return by_outcome(lambda outputs: policy.bands_of(outputs, outputs).item(), actions)

    labels = list(map(query.label, model.target.categories))
    prediction = by_outcome(lambda outputs: model.decide(outputs).item(), labels) if labels else measure
    return query.select({"prediction": prediction, **action_columns(model, options, by_band)}, is_long=True)


def _measure(model: EnsembleModel, query: Query) -> str:
    number, columns = query.dialect.number, range(len(model.base))
    terms: list[list[str]] = [[] for _ in columns]
    for tree, effects in enumerate(model.effects):
        book = rule_book(model.member(tree))
        leaves = book.deciders()
        premises = [query.premise(merged(book.steps(leaf))) for leaf in leaves[:-1]]
        for column in columns:
            terms[column].append(first_match(premises, list(map(number, effects[leaves, column].tolist()))))
    stages, sums, source = [], list(map(number, model.base.tolist())), ""
    for start in range(0, len(model.trees), _LONGEST_SUM):
        added = [
            "\n  + ".join([sums[at], *terms[at][start : start + _LONGEST_SUM]]) + f" AS s{at}"
            for at in columns
        ]
        # The limit keeps the database from merging the stages into one chain again.
        stages.append(f"sum_{start} AS (SELECT {', '.join(added)}{source} LIMIT 1)")
        sums, source = [f"sum_{start}.s{at}" for at in columns], f" FROM sum_{start}"
    result = f"{sums[model.positive_class]} / ({sums[0]} + {sums[1]})" if len(sums) == 2 else sums[0]
    return f"(WITH {', '.join(stages)} SELECT {result}{source})"


def _outputs_at(model: EnsembleModel, measure: float) -> Floats:
    if model.scale != "probability":
        return model.outputs_of(np.array([[measure]]))
    shares = np.array([[1 - measure, measure] if model.positive_class else [measure, 1 - measure]])
    return shares.round(VOTE_DECIMALS) if model.combine == "vote" else shares


def _rank(number: float) -> int:
    """Its position among all floats, counted from zero."""
    bits: int = struct.unpack("q", struct.pack("d", abs(number)))[0]
    return bits if number >= 0 else -bits


def _float_at(rank: int) -> float:
    size: float = struct.unpack("d", struct.pack("q", abs(rank)))[0]
    return size if rank >= 0 else -size
