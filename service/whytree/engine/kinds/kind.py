"""What a kind of model must supply, and the views through which all other code reads a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rules import Document, RuleBook
from whytree.engine.model.scorecard import Scorecard

Own = TypeVar("Own", bound=Model)


class Views(NamedTuple):
    """A model as a single tree, as rules, as a sum of trees, and as a card whose rules' points add up.

    A view that the model does not offer is None.
    """

    tree: TreeModel | None = None
    make_rules: Callable[[], RuleBook] | None = None
    ensemble: EnsembleModel | None = None
    card: Scorecard | None = None

    @property
    def rules(self) -> RuleBook | None:
        """A new book each time, since one keeps every condition that it has described."""
        return self.make_rules() if self.make_rules else None

    @property
    def names(self) -> list[str]:
        return [name for name, view in zip(("tree", "rules", "ensemble", "card"), self, strict=True) if view]


@dataclass(frozen=True, kw_only=True)
class Kind(Generic[Own]):
    noun: str  # for messages, such as "a rule list"
    fields: frozenset[str]  # of the stored form, beside those that every kind has
    optional_fields: frozenset[str] = frozenset()
    write: Callable[[Own], Document]  # those fields
    read: Callable[[Document, Document], Own]  # from the stored form, and the fields of `Model`
    check: Callable[[Document, Sequence[Column], int], None]  # given the features and the number of classes
    credit: Callable[[Own], Floats]  # by feature, in proportion to its importance
    views: Callable[[Own], Views]
