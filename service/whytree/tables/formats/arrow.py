"""An Arrow stream, as cells."""

import re
import struct

import polars as pl

from whytree.problems import Invalid
from whytree.tables.formats.arrow_gaps import with_gaps_zeroed
from whytree.tables.formats.arrow_outline import MARK, check_stream
from whytree.tables.formats.typed_columns import cells_of_frame, is_text, text_bytes, with_row_names
from whytree.tables.limits import Limits
from whytree.tables.table import Cells

# The header's length follows the mark, and is far under 16 MB. No text begins so.
is_stream = re.compile(re.escape(MARK) + rb"...\x00", re.DOTALL).match


def read_arrow(content: bytes, limits: Limits) -> Cells:
    try:
        check_stream(content, limits)
        frame = _frame(content)
        if any(map(is_text, dtypes := frame.dtypes)):  # many cells may share the bytes of one long text
            # Polars' estimate counts every cell of a string, but each category only once.
            is_coded = any(type(dtype) in (pl.Categorical, pl.Enum) for dtype in dtypes)
            n_bytes = text_bytes(frame.lazy(), dtypes) if is_coded else int(frame.estimated_size())
            limits.check_unpacked(n_bytes=n_bytes)
        if "" in (names := frame.columns):
            frame.columns = [name or f"column_{place}" for place, name in enumerate(names, 1)]
        cells = cells_of_frame(frame)
    except (struct.error, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise Invalid("malformed_file", f"The file cannot be read as an Arrow stream ({cause}).") from error
    return with_row_names(cells, "arrow")


def _frame(content: bytes) -> pl.DataFrame:
    try:
        return pl.read_ipc_stream(content)
    except pl.exceptions.ComputeError as error:
        if "dictionary key" not in str(error):
            raise
    return pl.read_ipc_stream(with_gaps_zeroed(content))
