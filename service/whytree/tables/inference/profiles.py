"""What a typed table holds: a profile of each column, and a hash of the whole."""

import hashlib
from collections.abc import Callable
from functools import partial

import numpy as np
import orjson
import polars as pl

from whytree.engine.model.columns import Label, show_date, show_number, show_time
from whytree.engine.threads import in_threads
from whytree.tables.parsing import column_of, type_of
from whytree.tables.table import Profile

_N_TOP_VALUES, _N_TRIED = 10, 100
_SHOWN_BY: dict[str, Callable[[float], Label]] = {
    "numeric": show_number,
    "date": partial(show_date, whole_days=True),
    "time": show_time,
}


def profile(frame: pl.DataFrame, name: str) -> Profile:
    series = column_of(frame, name)
    kind, n_missing = type_of(series), series.null_count()
    found: Profile = {
        "name": name,
        "type": kind,
        "missing": n_missing,
        "distinct": 0,
        "whole": False,
        "looks_like_id": False,
    }
    if kind in ("categorical", "boolean"):
        counts = series.value_counts().drop_nulls()
        top = counts.top_k(_N_TOP_VALUES, by=["count", series.name], reverse=[False, True])
        ranked = sorted(top.rows(), key=lambda pair: (-pair[1], pair[0]))
        found["top"] = [{"value": value, "count": count} for value, count in ranked]
        found["distinct"] = counts.height
        return found
    values = np.sort(series.to_physical().drop_nulls().to_numpy())  # quicker than hashing them
    found["distinct"] = int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))
    found["whole"] = kind == "numeric" and all(
        (part == np.floor(part)).all() for part in (values[:_N_TRIED], values)
    )
    show = _SHOWN_BY[kind]
    found["min"], found["max"] = (show(values[0]), show(values[-1])) if len(values) else (None, None)
    return found


def profiles_of(frame: pl.DataFrame) -> list[Profile]:
    return list(in_threads(partial(profile, frame), frame.columns))


def content_hash(frame: pl.DataFrame) -> str:
    """SHA-256 of the names, types and values, whatever file they came from."""
    return hashlib.sha256(b"".join(in_threads(partial(_column_hash, frame), frame.columns))).hexdigest()


def _column_hash(frame: pl.DataFrame, name: str) -> bytes:
    series = column_of(frame, name)
    digest = hashlib.sha256(orjson.dumps([name, type_of(series), len(series)]))
    if series.has_nulls():
        digest.update(np.packbits(series.is_null().to_numpy()).data)
        series = series.drop_nulls()
    if series.dtype == pl.String:
        digest.update(series.str.len_bytes().to_numpy().astype("<u4").data)
        digest.update(series.str.join().cast(pl.Binary).item())
    else:
        # Adding zero turns -0.0 into 0.0.
        digest.update(np.add(series.to_physical().to_numpy(), 0.0).astype("<f8", copy=False).data)
    return digest.digest()
