"""What a version that is trained `like` another keeps of its policy."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np

from whytree.engine.kinds.table import views_of
from whytree.engine.model._odds import probabilities
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document
from whytree.engine.model.scorecard import Scale
from whytree.operations.registry.documents import VersionDocument, fields_of
from whytree.operations.registry.policy_checks import Offered, check_policy
from whytree.problems import Invalid, Notice, notice
from whytree.tables.notation import NO_NOTATION

_QUESTION = ("target", "task", "positive_class")


def policy_to_keep(like: VersionDocument | None) -> Document | None:
    """With all that it takes to read it on another model, since the version may be deleted meanwhile."""
    if like is None or like["policy"] is None:
        return None
    tested = {
        name
        for rule in like["policy"]["rules"]
        for each in rule["when"]
        for name in each.get("weights") or [each["feature"]]
    }
    features = [
        {"name": each["name"], "type": each["type"], "categories": [], "is_closed": False}
        for each in like["features"]
        if each["name"] in tested
    ]
    scale = list(Scale.of(like["params"])) if "even_odds" in like["params"] else None
    columns = [*features, *like["policy_columns"]]
    return {**fields_of(like, ("version", "policy", *_QUESTION)), "columns": columns, "scale": scale}


def kept_policy(
    old: Document, model: Model, in_table: Mapping[str, Offered]
) -> tuple[dict[str, Any], list[Notice]]:
    """The new version's `policy` and `policy_columns`, and a warning for each part that is lost."""
    event = model.target.categories[model.positive_class] if len(model.class_keys) == 2 else None
    if [old[name] for name in _QUESTION] != [model.target.name, model.task, event]:
        return {}, [_lost(old, "The policy", "this version answers another question")]
    # A column that the new table lacks stays one of the policy's own, so that no rule lapses for want of it.
    others = {each["name"]: Offered.stored(each) for each in old["columns"]}
    others |= {
        name: each for name, each in in_table.items() if name in others and each.type == others[name].type
    }
    (bands, warnings), rules = _bands(old, model), []
    for rule in old["policy"]["rules"]:
        subject = f"The policy rule '{rule['name']}'"
        if "from_rule" in rule:
            warnings.append(
                _lost(old, subject, f"it stood for the rule {rule['from_rule']} of the old model")
            )
            continue
        try:
            check_policy({**bands, "rules": [rule]}, model, NO_NOTATION, others)
            rules.append(rule)
        except Invalid as fault:
            warnings.append(_lost(old, subject, fault.detail.rstrip(".")))
    return check_policy({**bands, "rules": rules}, model, NO_NOTATION, others).fields, warnings


def _lost(old: Document, subject: str, cause: str) -> Notice:
    message = f"{subject} of version {old['version']} was not kept: {cause}. POST /policy sets a new one."
    return notice("policy_not_kept", message)


def _bands(old: Document, model: Model) -> tuple[Document, list[Notice]]:
    """Bands on a score go over to the same risks, unless the new model has that very scale."""
    on, bands, card = old["policy"]["on"], old["policy"]["bands"], views_of(model).card
    if on != "score" or (card and list(card.scale or ()) == (old["scale"] or [])):
        return {"on": on, "bands": bands}, []
    if old["scale"] is None:
        return {"on": "prediction", "bands": bands}, []
    even_odds, doubling = old["scale"]
    # Scores are whole, so halfway between two of them no rounding can move a row across the edge.
    scores = np.array([ceil(band["below"]) - 0.5 for band in bands[:-1]], dtype=np.float64)
    edges = sorted(probabilities(scores, even_odds, doubling, 0)[:, 0].clip(min=1e-300).tolist())
    ascending = [{key: each for key, each in band.items() if key != "below"} for band in bands]
    *closed, last = ascending if doubling > 0 else ascending[::-1]
    by_edge: dict[float, Document] = {}
    for band, edge in zip(closed, edges, strict=True):
        by_edge.setdefault(edge, band | {"below": edge})
    message = (
        f"The bands of version {old['version']} were on a score that this version does not have. "
        "They are now "
        "on the probabilities that those scores stood for."
    )
    return {"on": "probability", "bands": [*by_edge.values(), last]}, [notice("bands_converted", message)]
