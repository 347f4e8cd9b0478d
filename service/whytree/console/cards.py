"""A scorecard's own page, to tick and to print."""

from typing import Any

import numpy as np

from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, render
from whytree.display.cards import shown_card
from whytree.engine.explain.card.bands import Bands
from whytree.engine.kinds.table import kind_of, scorecard
from whytree.engine.model.conditions import describe, speaks_of_gaps
from whytree.engine.model.scorecard import Scorecard
from whytree.operations.registry.catalog import Catalog
from whytree.operations.registry.selection import select_tree
from whytree.problems import NotFound

pages = Pages("cards")


@pages.page("/models/<name>/versions/<ref>/card", "get_rules")
def card(name: str, ref: str) -> str:
    version = current_service().part(Catalog).get(name, ref)
    if (shown := shown_card(current_service(), version)) is None:
        raise NotFound(
            "no_card", f"Version {version.number} is {kind_of(version.model).noun}, not a scorecard."
        )
    model = scorecard(version.model)
    features = list(dict.fromkeys(each.feature for premise in model.premises for each in premise))
    return render(
        "card.html",
        version=version.document,
        card=shown,
        questions=[(model.features[feature].name, _choices(model, feature)) for feature in features],
        sets=select_tree(version, None).long_sets().values(),
        sums={
            **{name: getattr(model, name) for name in ("base", "points", "exponent")},
            **{name: shown[name] for name in ("scale", "threshold")},
            "features": [[features.index(each.feature) for each in premise] for premise in model.premises],
            "event": model.class_keys[model.positive_class] if model.scale else None,
            "otherwise": model.class_keys[_other_class(model)] if model.scale else None,
        },
    )


def _other_class(model: Scorecard) -> int:
    """The answer for the scores that do not reach the threshold."""
    return 1 - model.positive_class if model.threshold else model.class_at(0)


def _choices(model: Scorecard, feature: int) -> list[dict[str, Any]]:
    """Each band of the feature, and the rules that it fails. Every value is in one, a missing one too."""
    bands = Bands(model, feature)
    return [
        {
            "text": describe(band, model.features)["text"]
            + " (or missing)" * (band.or_missing and not speaks_of_gaps(band, model.features)),
            "fails": np.flatnonzero(~admits).tolist(),
        }
        for band, admits in zip(bands.conditions, bands.admits, strict=True)
    ]
