"""The libraries whose models are imported, and how to tell their files."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from whytree.engine.importers.foreign import Damaged, ForeignModel, quoted
from whytree.engine.importers.lightgbm import read_lightgbm
from whytree.engine.importers.scikit_learn import read_scikit_learn
from whytree.engine.importers.xgboost import UBJSON_START, read_xgboost
from whytree.problems import Invalid
from whytree.workload import MS, NS, US

_BLANK = rb"(?:\xef\xbb\xbf)?\s*+"


@dataclass(frozen=True)
class Maker:
    """`start` matches the first bytes of its files, and `tree_mark` occurs once for each tree."""

    title: str
    start: bytes
    tree_mark: bytes
    read: Callable[[bytes], ForeignModel]
    how_to_save: str

    def seconds_for(self, content: bytes) -> float:
        """To read, check and store it."""
        n_parts = sum(map(content.count, (b",", b" ", b":", b"\n", b"\r", b"[", b"{")))
        n_parts = len(content) // 4 if UBJSON_START.match(content) else n_parts
        return content.count(self.tree_mark) * 1.6 * MS + n_parts * US + len(content) * 200 * NS


MAKERS = {
    "lightgbm": Maker(
        "LightGBM", _BLANK + rb"tree *[\r\n]", b"Tree=", read_lightgbm, "booster.save_model('model.txt')"
    ),
    "xgboost": Maker(
        "XGBoost",
        _BLANK + rb'\{\s*"(?:learner"|version"\s*:\s*\[)|' + UBJSON_START.pattern,
        b"left_children",
        read_xgboost,
        "booster.save_model('model.json')",
    ),
    "sklearn": Maker(
        "scikit-learn",
        _BLANK + rb'\{\s*"sklearn"',
        b'"left"',
        read_scikit_learn,
        "the client's models.import_version(name, estimator)",
    ),
}
# What people send by mistake, by its first bytes.
_MISTAKES = {
    "a pickle, which is never opened here, since that can run any code": rb"\x80[\x02-\x05]",
    "compressed": rb"\x1f\x8b|PK\x03\x04|\x78[\x01\x5e\x9c\xda]|\xfd7zXZ|BZh",
    "LightGBM's dump_model(), which is not its model file": _BLANK + rb'\{\s*"name"\s*:\s*"tree"',
    "XGBoost's dump_model(), which lacks the base score": _BLANK + rb'booster\[0\]|\[\s*\{\s*"nodeid"',
    "in XGBoost's old binary format": rb"binf|[\s\S]{136}[\x01-\x40]\x00{7}(?:binary|reg|multi):",
}


def maker_of(content: bytes) -> str | None:
    """None for what may be an export of ours. Refuses the files that are known to be neither."""
    for what, start in _MISTAKES.items():
        if re.match(start, content):
            ways = ", ".join(f"for {each.title} {each.how_to_save}" for each in MAKERS.values())
            raise Invalid("unknown_format", f"The file is {what}. Load the model in Python, and use {ways}.")
    return next((name for name, each in MAKERS.items() if re.match(each.start, content)), None)


@contextmanager
def refusing_damage(maker: Maker) -> Iterator[None]:
    """The readers take a file to be as its maker writes it, so any slip in them means that it is not."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = "a part of it cannot be read"
        if isinstance(error, Damaged | KeyError):
            cause = str(error) if isinstance(error, Damaged) else f"it lacks {quoted(error.args[0])}"
        elif hasattr(error, "lineno"):
            cause = "it is not whole JSON"
        raise damaged(maker, cause) from None


def damaged(maker: Maker, cause: str) -> Invalid:
    detail = f"The file is no sound {maker.title} model: {cause}. Save it again with {maker.how_to_save}."
    return Invalid("malformed_file", detail)
