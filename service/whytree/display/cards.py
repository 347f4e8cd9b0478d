"""A scorecard as a page shows it."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from whytree.engine.export.card_listing import CardListing
from whytree.engine.kinds.table import views_of
from whytree.engine.model.card_rules import CardRules
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.rules import RuleFilter, all_rules
from whytree.operations.registry.selection import select_tree


def shown_card(service: Service, version: LoadedVersion) -> dict[str, Any] | None:
    """What `card_table.html` draws; None for another kind of model."""
    if (card := views_of(version.model).card) is None:
        return None
    listing, rules = CardListing(card), all_rules(service, select_tree(version, None), RuleFilter())
    return CardRules(card).heading() | {
        "instructions": list(listing.instructions()),
        "gap_notes": list(listing.gap_notes()),
        "groups": [(feature, list(group)) for feature, group in groupby(rules, itemgetter("feature"))],
    }
