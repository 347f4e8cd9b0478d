"""Markers of a missing value: those that the caller names, and those that a file shows by itself."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from whytree.engine.model.columns import show_number
from whytree.problems import Invalid, listing, nearest, suggestion
from whytree.tables.notation import Notation
from whytree.tables.number_spelling import to_number
from whytree.tables.parsing import column_of, without_markers
from whytree.tables.spelling import DASHES, MISSING, NOT_AVAILABLE, tidy

_EVERY_COLUMN = "*:"
_NINES = re.compile(r"-?9{3,}(\.9+)?")
# ISO 3166, then the other usual codes for countries, continents and sales regions.
_PLACES = """
    AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT BV BW
    BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH ER ES ET FI
    FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN
    IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME
    MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG
    PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX
    SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT
    ZA ZM ZW UK EL XK EU AN OC AP EMEA APAC APJ LATAM MEA MENA ANZ ASIA ROW
"""


def named_markers(asked: Sequence[str], frame: pl.DataFrame) -> Notation:
    """The option `missing`, sorted into markers of every column and of one.

    `income:-999` names a column, by the longest name that fits. `12:00` is a marker as it stands, and so is
    any text that a cell holds.
    """
    general, by_column = list(MISSING), dict[str, list[str]]()
    for text in map(tidy, asked):
        fitting = [name for name in frame.columns if text.startswith(f"{name}:")]
        if ":" not in text or _is_a_cell(text, frame):
            general.append(text)
        elif fitting:
            name = max(fitting, key=len)
            by_column.setdefault(name, []).append(tidy(text[len(name) + 1 :]))
        else:
            _check_for_typo(text, frame.columns)
            general.append(tidy(text.removeprefix(_EVERY_COLUMN)))
    return Notation().with_markers_of(Notation(general, column_missing=by_column))


def unmarked(cells: pl.Series, notation: Notation) -> pl.Series:
    """A tidy or typed column with null for the markers of `notation`, which are those of this column."""
    texts = [marker for marker in notation.missing if marker not in MISSING]
    return without_markers(cells, texts, notation.missing_numbers())


def check_shared_number(marker: float, columns: Mapping[str, pl.Series]) -> None:
    """Refuses a marker for every column that blanked several, and is an ordinary value in some.

    `columns` has the numbers that are left in each of those.
    """
    shown = show_number(marker)
    if len(columns) < 2 or _NINES.fullmatch(str(shown)):
        return
    if ordinary := [name for name, numbers in columns.items() if _is_ordinary(marker, numbers)]:
        likely = next((name for name in columns if name not in ordinary), ordinary[0])
        detail = (
            f"`missing={shown}` would blank cells of {listing(list(columns), most=20)}, and looks like a "
            f"real value in {listing(ordinary, most=20)}. Name each column where it means missing, as in "
            f"`missing={likely}:{shown}`, or send `missing={_EVERY_COLUMN}{shown}` for all."
        )
        raise Invalid("ambiguous_marker", detail, field="missing")


def markers_shown(cells: pl.Series, values: pl.Series) -> set[str]:
    """Words such as NA that stand for a gap in a typed column. `none` and a dash are often answers."""
    if cells.dtype != pl.String or values.null_count() == cells.null_count():
        return set()
    words = cells.filter(values.is_null()).drop_nulls().unique()
    markers = [word for word in NOT_AVAILABLE if word not in ("none", *DASHES)]
    return set(words.filter(words.str.to_lowercase().is_in(markers)))


def holds_places(cells: pl.Series) -> bool:
    """Whether the column has codes among which NA is Namibia or North America."""
    codes = cells.filter(cells != "NA").unique()
    return len(codes) > 0 and codes.is_in(_PLACES.split()).sum() >= 0.9 * len(codes)


def _is_a_cell(text: str, frame: pl.DataFrame) -> bool:
    columns = (column_of(frame, name) for name in frame.columns)
    return any((cells == text).any() for cells in columns if cells.dtype == pl.String)


def _check_for_typo(text: str, names: Sequence[str]) -> None:
    name, _, marker = text.rpartition(":")
    is_number = to_number(tidy(marker)) is not None
    if name[:1].isalpha() and (is_number or nearest(name, names, likeness=0.7)):
        detail = f"There is no column '{name}' to give the marker '{marker}'. {suggestion(name, names)}"
        raise Invalid("unknown_column", detail, field="missing")


def _is_ordinary(marker: float, numbers: pl.Series) -> bool:
    """Whether it lies no further from the other values than those lie from each other."""
    others = np.unique(numbers.drop_nulls().to_numpy())
    if len(others) == 0:
        return True
    gap = np.diff(others).max() if len(others) > 1 else 1
    return bool(others[0] - gap <= marker <= others[-1] + gap and not marker < 0 <= others[0])
