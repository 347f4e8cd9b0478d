"""What the routes for rules and trees show of a version: all of it, or one tree of an ensemble."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from whytree.engine.kinds.footprint import seconds_to_list
from whytree.engine.kinds.table import kind_of, views_of
from whytree.engine.model.category_sets import CategorySet
from whytree.engine.model.models import Model, TreeModel
from whytree.operations.core.context import Service
from whytree.operations.registry.catalog import LoadedVersion
from whytree.problems import Invalid
from whytree.workload import admit, expect_here


@dataclass(frozen=True)
class Selection:
    """`tree` is None unless `model` is a member of an ensemble."""

    version: LoadedVersion
    model: Model
    tree: int | None = None
    n_trees: int = 1
    raises: str | None = None

    def heading(self) -> dict[str, Any]:
        heading = {"model": self.version.model_name, "version": self.version.number}
        of_member = {} if self.tree is None else {"tree": self.tree, "trees": self.n_trees}
        return heading | of_member | ({} if self.raises is None else {"raises": self.raises})

    def title(self) -> str:
        member = "" if self.tree is None else f", tree {self.tree} of 0 to {self.n_trees - 1}"
        return f"{self.version.model_name}, version {self.version.number}{member}: {self.model.target.name}"

    def as_text(self, lines: Iterable[str]) -> Iterator[str]:
        if self.tree is not None:
            yield f"Tree {self.tree} of the ensemble's trees 0 to {self.n_trees - 1}; ?tree= chooses one.\n"
        for line in lines:
            yield line + "\n"

    def admit_listing(self, service: Service) -> None:
        """For a request that goes through all of `model`."""
        cure = "Read its rules, which come in pages, prune it" if self.tree is None else "Grow smaller trees"
        seconds = seconds_to_list(self.model)
        admit(seconds, service.settings.max_work_seconds, "Writing out this tree", cure)

    def long_sets(self) -> dict[str, CategorySet]:
        """By id."""
        if self.tree not in self.version.long_sets:
            expect_here(seconds_to_list(self.model, has_shares=False))
        return self.version.long_sets[self.tree]

    def tree_model(self) -> TreeModel:
        if (view := views_of(self.model).tree) is None:
            detail = f"Version {self.version.number} is {kind_of(self.model).noun}, which has no tree."
            raise Invalid("no_tree", f"{detail} Read its rules.")
        return view


def select_tree(version: LoadedVersion, tree: int | None) -> Selection:
    model, views = version.model, views_of(version.model)
    if views.ensemble:
        tree, n_trees = tree or 0, len(model.trees)
        if tree < n_trees:
            return Selection(
                version, views.ensemble.member(tree), tree, n_trees, views.ensemble.raised_class(tree)
            )
        detail = f"Version {version.number} has the trees 0 to {n_trees - 1}. Choose one of those."
    elif tree is None or (tree == 0 and views.tree):
        return Selection(version, model)
    else:
        detail = f"Version {version.number} is no ensemble. Leave out 'tree'."
    raise Invalid("unknown_tree", detail, field="tree")
