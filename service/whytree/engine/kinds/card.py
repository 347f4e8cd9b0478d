"""Rules whose points add up to a score."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from whytree.engine.kinds.documents import read_array
from whytree.engine.kinds.kind import Kind, Views
from whytree.engine.kinds.premises import check_premises, read_premises, write_premises
from whytree.engine.kinds.soundness import LARGEST_VALUE, are_weights, require, sound_array
from whytree.engine.model.arrays import Floats
from whytree.engine.model.card_rules import CardRules
from whytree.engine.model.columns import Column
from whytree.engine.model.rules import Document
from whytree.engine.model.scorecard import MOST_CONDITIONS, MOST_RULES, Scale, Scorecard


def _write(model: Scorecard) -> Document:
    card = {name: getattr(model, name) for name in ("base", "points", "exponent", "total_range")}
    card["scale"] = model.scale and {name: float(each) for name, each in model.scale._asdict().items()}
    card["shares"] = [[model.shares[each] for each in premise] for premise in model.premises]
    return {"premises": write_premises(model.premises), "stats": model.stats, "card": card}


def _read(document: Document, common: Document) -> Scorecard:
    card, premises = document["card"], read_premises(document["premises"], common["features"])
    return Scorecard(
        **common,
        premises=premises,
        shares=dict(zip(chain(*premises), chain(*card["shares"]), strict=True)),
        stats=read_array(document["stats"]),
        base=card["base"],
        points=tuple(card["points"]),
        exponent=card["exponent"],
        total_range=tuple(card["total_range"]),
        scale=card["scale"] and Scale.of(card["scale"]),
    )


def _check(document: Document, features: Sequence[Column], n_classes: int) -> None:
    premises, card = document["premises"], document["card"]
    require(n_classes in (0, 2), "target", "must have two classes, or be a number")
    require(len(premises) <= MOST_RULES, "premises", f"must be at most {MOST_RULES}")
    check_premises(premises, features)
    for rule, premise in enumerate(premises):
        tested = {each["feature"] for each in premise if "terms" not in each}
        demand = f"must have 1 to {MOST_CONDITIONS} conditions, each on a feature of its own"
        require(0 < len(tested) == len(premise) <= MOST_CONDITIONS, f"premises.{rule}", demand)
        # A gap apart, every value of a feature with categories must be one of those.
        is_listed = all("categories" in each or features[each["feature"]].is_ordered for each in premise)
        require(is_listed, f"premises.{rule}", "must list the categories that it admits")
    are_points = len(card["points"]) == len(premises) and all(card["points"])
    require(are_points, "card.points", "must have a number other than 0 for each rule")
    are_shares = list(map(len, card["shares"])) == list(map(len, premises))
    require(are_shares, "card.shares", "must have a number for each condition")
    require((card["scale"] is None) == (n_classes == 0), "card.scale", "goes with two classes")
    require(not (n_classes and card["exponent"]), "card.exponent", "must be 0 with two classes")
    require(card["total_range"][0] <= card["total_range"][1], "card.total_range", "must be from low to high")
    stats = sound_array(document["stats"], "stats", (len(premises) + 1, 2))
    are_sound = are_weights(stats if n_classes else stats[:, 0]) and (abs(stats) <= LARGEST_VALUE).all()
    require(are_sound, "stats", "must be weights, or weights and means")


def _credit(model: Scorecard) -> Floats:
    """How far a rule spreads the scores is shared among its conditions, by how much each narrows it."""
    supports = model.stats[:, 0] if model.is_regression else model.stats.sum(axis=1)
    shares = (supports[:-1] / (supports[-1] or 1)).clip(0, 1)
    credit = np.zeros(len(model.features))
    for premise, points, share in zip(model.premises, model.points, shares, strict=True):
        narrowing = -np.log(np.clip([model.shares[each] for each in premise], 1e-12, 1 - 1e-12))
        spread = abs(points) * np.sqrt(share - share**2)
        credit[[each.feature for each in premise]] += spread * narrowing / narrowing.sum()
    return credit


KIND = Kind(
    noun="a scorecard",
    fields=frozenset(["premises", "stats", "card"]),
    write=_write,
    read=_read,
    check=_check,
    credit=_credit,
    views=lambda model: Views(make_rules=lambda: CardRules(model), card=model),
)
