"""The formats that a model can be taken elsewhere in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import orjson

from whytree.engine.export import effort
from whytree.engine.export.options import Options
from whytree.engine.export.pmml import write_pmml
from whytree.engine.export.pmml_card import write_card_pmml
from whytree.engine.export.sql import write_sql
from whytree.engine.export.sql_card import write_card_sql
from whytree.engine.export.sql_ensemble import is_a_sum, write_ensemble_sql
from whytree.engine.kinds import stored
from whytree.engine.kinds.table import kind_of, views_of
from whytree.engine.model.columns import spell
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.engine.model.tree import Tree
from whytree.problems import Invalid

APPROXIMATE = (
    "Approximate: where a tested value is missing or unseen, this file follows the heaviest branch. "
    "The service blends all branches, so its answer for such a row may differ."
)
Writer = Callable[[Model, Options], bytes]

_LONGEST_TRIAL_SECONDS = 2


@dataclass(frozen=True)
class Format:
    """`writers` are by view; the first that a model offers is used. Unless it `can_blend`, no row splits."""

    media_type: str
    suffix: str
    writers: dict[str, Writer]
    seconds_for: Callable[[Model], float]
    has_formulas: bool = False
    can_blend: bool = False
    has_actions: bool = False
    takes: Callable[[Model], bool] = lambda _: True

    def writer_for(self, model: Model, policy: Policy | None = None) -> Writer | None:
        if not self.takes(model) or (policy and not self.has_actions):
            return None
        views = views_of(model).names if self.has_formulas or not model.formulas else []
        return next((writer for view, writer in self.writers.items() if view in views), None)


def _write_json(model: Model, options: Options) -> bytes:
    added = {"fingerprint": stored.fingerprint(model), "making": options.provenance}
    return orjson.dumps(orjson.loads(stored.dumps(model)) | added, option=orjson.OPT_APPEND_NEWLINE)


def _write_onnx(model: Model, options: Options) -> bytes:
    # Imported here, so that only a process that writes this format pays for the library's memory.
    from whytree.engine.export.onnx_model import write_onnx

    return write_onnx(model, options)


FORMATS: dict[str, Format] = {
    "json": Format(
        "application/json",
        "json",
        dict.fromkeys(("rules", "ensemble"), _write_json),
        effort.of_json,
        has_formulas=True,
        can_blend=True,
        has_actions=True,
    ),
    "sql": Format(
        "application/sql",
        "sql",
        {"card": write_card_sql, "rules": write_sql, "ensemble": write_ensemble_sql},
        effort.of_sql,
        has_formulas=True,
        has_actions=True,
        takes=lambda model: (ensemble := views_of(model).ensemble) is None or is_a_sum(ensemble),
    ),
    "pmml": Format("application/xml", "pmml", {"card": write_card_pmml, "rules": write_pmml}, effort.of_pmml),
    "onnx": Format(
        "application/octet-stream", "onnx", dict.fromkeys(("tree", "ensemble"), _write_onnx), effort.of_onnx
    ),
}


def offered_formats(model: Model, policy: Policy | None = None) -> list[str]:
    """Those that `export` gives without further options."""
    is_blending = any(tree.splits_rows for tree in model.trees)
    fitting = [
        name
        for name, each in FORMATS.items()
        if each.writer_for(model, policy) and (each.can_blend or not is_blending)
    ]
    return [name for name in fitting if not _has_odd_text(model, policy) or _is_written(model, policy, name)]


def _has_odd_text(model: Model, policy: Policy | None) -> bool:
    """Whether a format may fail to hold a name or a category, or confuse two names."""
    columns = [*(policy.columns if policy else model.features), model.target]
    texts = (spell(text) for column in columns for text in (column.name, *column.categories))
    return not all(map(str.isprintable, texts)) or len({each.name.lower() for each in columns}) < len(columns)


def _is_written(model: Model, policy: Policy | None, name: str) -> bool:
    """A large model is not tried, and the export itself tells."""
    if FORMATS[name].seconds_for(model) > _LONGEST_TRIAL_SECONDS:
        return True
    try:
        return bool(export(model, name, Options(model_name="trial", version=1, policy=policy)))
    except Invalid:
        return False


def export(model: Model, name: str, options: Options) -> bytes:
    chosen = FORMATS[name]
    if (write := chosen.writer_for(model, options.policy)) is None:
        what = "a tree with formulas in its leaves" if model.formulas else kind_of(model).noun
        fault = f"is {what}, which is not offered as {name}"
        if chosen.writer_for(model):
            fault = f"has a policy, whose actions {name} would leave out"
        offered = (
            other for other, each in reversed(FORMATS.items()) if each.writer_for(model, options.policy)
        )
        detail = f"This version {fault}. Ask for {' or '.join(offered)}."
        raise Invalid("not_exportable", detail, field="format")
    if (single := views_of(model).tree) and not chosen.can_blend and single.tree.splits_rows:
        if not options.approximate:
            detail = (
                f"This tree blends its branches where a value is missing, which {name} cannot do exactly. "
                "Train with `missing: learned`, or add `approximate=true` to send such rows down the "
                "heaviest branch."
            )
            raise Invalid("fractional_missing", detail, field="approximate")
        model = replace(single, tree=down_the_heaviest(single.tree))
        options = replace(options, notes=(*options.notes, APPROXIMATE))
    return write(model, options)


def down_the_heaviest(tree: Tree) -> Tree:
    """The tree in which a row that would be split takes the first branch with most training weight."""
    nodes = tree.nodes.copy()
    for node in np.flatnonzero(tree.is_blending).tolist():
        nodes["missing_branch"][node] = np.argmax(tree.weight[tree.children(node)])
    return replace(tree, nodes=nodes)
