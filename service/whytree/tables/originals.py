"""Cells as they were sent, kept beside a typed table wherever typing changed or blanked them.

A table's *originals* are a frame with its rows. For the column at position 3, `sent_3` has the text of each
cell that would be written back in another way, and `unreadable_3` flags those that were blanked as dirty. A
column that typing left as it was has neither.
"""

import polars as pl

from whytree.engine.model.arrays import Positions
from whytree.tables.parsing import to_text


def originals_of(
    position: int, sent: pl.Series, values: pl.Series, unread: pl.Series, spelt: pl.Series | None
) -> dict[str, pl.Series]:
    """The originals of one column. `spelt` is its entry in `Cells.spellings`."""
    changed = spelt
    if sent.dtype != values.dtype or not sent.equals(values):
        text = to_text(sent) if spelt is None else spelt.fill_null(to_text(sent))
        changed = text.set((text == to_text(values).fill_null("")).fill_null(False), None)
    texts, flags = keys_of_originals(position)
    originals = {texts: changed} if changed is not None and changed.count() else {}
    if len(unread):
        originals[flags] = pl.repeat(False, len(values), eager=True).scatter(unread, True)
    return originals


def keys_of_originals(position: int) -> tuple[str, str]:
    return f"sent_{position}", f"unreadable_{position}"


def originals_at(originals: pl.DataFrame, rows: Positions) -> pl.DataFrame:
    """Those of some rows. A frame without columns has no rows to choose from."""
    return originals[rows] if originals.width else originals
