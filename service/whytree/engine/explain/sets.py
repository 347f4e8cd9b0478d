"""The long sets of categories that a model's rules, paths and reasons may name."""

from collections.abc import Iterator
from sys import getsizeof

from whytree.engine.explain.card.bands import Bands
from whytree.engine.kinds.table import rule_book, views_of
from whytree.engine.memos import Memo
from whytree.engine.model.category_sets import CategorySet
from whytree.engine.model.codes import MOST_SPELT
from whytree.engine.model.conditions import Condition, merged, named_set
from whytree.engine.model.models import Model
from whytree.engine.model.rules import TreeRules


def sets_by_tree(model: Model) -> Memo[int | None, dict[str, CategorySet]]:
    """By an ensemble's tree, or else by None, and then by id."""
    ensemble = views_of(model).ensemble
    return Memo(
        lambda tree: _long_sets(ensemble.member(tree or 0) if ensemble else model),
        lambda _, sets: sum(300 + getsizeof(each.codes) for each in sets.values()),
    )


def _long_sets(model: Model) -> dict[str, CategorySet]:
    features = model.features
    if all(len(features[place].categories) <= MOST_SPELT for place in model.used_features()):
        return {}
    on_categories = dict.fromkeys(each for each in _conditions(model) if each.categories)
    named = (named_set(each, features) for each in on_categories)
    return {each.id: each for each in named if each}


def _conditions(model: Model) -> Iterator[Condition]:
    book = rule_book(model)
    if isinstance(book, TreeRules):
        yield from map(book.branch, range(1, book.tree.n_nodes))
        yield from (each for _, region in book.regions() for each in region.values())
        return
    for steps in map(book.steps, book.deciders()):
        yield from (*steps, *merged(steps))
    if card := views_of(model).card:
        yield from (each for feature in card.used_features() for each in Bands(card, feature).conditions)
