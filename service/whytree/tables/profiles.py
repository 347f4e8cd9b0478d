"""What a typed table holds: a profile of each column, and a hash of the whole."""

import hashlib

import orjson
import polars as pl

from whytree.engine.model.columns import show_date, show_number
from whytree.tables.parsing import column_of, type_of
from whytree.tables.table import Profile

_N_TOP_VALUES = 10
_FEWEST_IDS = 10
_NEARLY_ALL = 0.95


def profile(frame: pl.DataFrame, name: str) -> Profile:
    known = column_of(frame, name).drop_nulls()
    kind, n_distinct = type_of(known), known.n_unique()
    found: Profile = {
        "name": name,
        "type": kind,
        "missing": frame.height - len(known),
        "distinct": n_distinct,
        "whole": kind == "numeric" and (known == known.floor()).all(),
        "looks_like_id": kind == "categorical" and n_distinct >= max(_FEWEST_IDS, _NEARLY_ALL * len(known)),
    }
    if kind in ("categorical", "boolean"):
        top = known.value_counts().top_k(_N_TOP_VALUES, by=["count", known.name], reverse=[False, True])
        ranked = sorted(top.rows(), key=lambda pair: (-pair[1], pair[0]))
        found["top"] = [{"value": value, "count": count} for value, count in ranked]
    elif known.is_empty():
        found["min"] = found["max"] = None
    else:
        cells = known.to_physical().to_numpy()
        found["min"], found["max"] = (
            show_date(end, whole_days=True) if kind == "date" else show_number(end)
            for end in (cells.min(), cells.max())
        )
    return found


def content_hash(frame: pl.DataFrame) -> str:
    """SHA-256 of the names, types and values, whatever file they came from."""
    digest = hashlib.sha256()
    for name in frame.columns:
        series = column_of(frame, name)
        digest.update(orjson.dumps([name, type_of(series), len(series)]))
        digest.update(series.is_null().to_numpy().tobytes())
        known = series.drop_nulls()
        if known.dtype == pl.String:
            digest.update(known.str.len_bytes().to_numpy().astype("<u4").tobytes())
            digest.update(known.str.join().cast(pl.Binary).item())
        else:
            # Adding zero turns -0.0 into 0.0.
            digest.update((known.to_physical().to_numpy().astype("<f8") + 0.0).tobytes())
    return digest.hexdigest()
