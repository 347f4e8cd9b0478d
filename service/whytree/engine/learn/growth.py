"""The one grower behind `id3`, `c45`, `cart` and `stump`."""

from dataclasses import dataclass

import numpy as np

from whytree.engine.kinds.soundness import LARGEST_WEIGHT
from whytree.engine.learn._grower import Grower
from whytree.engine.learn.ordinal import with_level_sets
from whytree.engine.learn.parallel import grow_in_threads
from whytree.engine.learn.presort import SortedTable
from whytree.engine.model.arrays import Floats
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Tree, assemble
from whytree.engine.progress import Progress, no_progress
from whytree.problems import Invalid

MISSING_POLICIES = ("fractional", "learned", "most_common", "probabilistic")
MOST_NODES = 5_000_000
MOST_COUNTS = 100_000_000  # nodes times classes
# Within this and `LARGEST_WEIGHT`, the split search's largest product, weight³ times target², is a float.
LARGEST_TARGET = 1e100
_NARROWEST_TARGET = 1e-100


@dataclass(frozen=True, kw_only=True)
class Growth:
    """How a tree is grown.

    `quinlan` turns on what is peculiar to C4.5: a test must gain something, a threshold pays for the cuts
    that were tried, its sides have a minimum that rises with the node, and only two branches of a
    categorical test need hold `min_leaf`.
    """

    criterion: str
    categorical: str
    missing: str
    numeric: str = "binary"
    terms_per_test: int = 1  # above 1, tests may be oblique
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: float = 1
    min_split: float = 2
    min_gain: float = 0
    significance: float | None = None
    max_features: int | None = None
    monotone: tuple[int, ...] = ()
    quinlan: bool = False

    @property
    def impurity(self) -> str:
        return "entropy" if self.uses_entropy else self.criterion

    @property
    def uses_entropy(self) -> bool:
        return self.criterion in ("gain", "gain_ratio")

    @property
    def missing_policy(self) -> int:
        return MISSING_POLICIES.index(self.missing)

    def minimums(self, lightest: float) -> tuple[float, float]:
        """The least weight of a leaf and of a node to split. At their lowest, any whole row is enough."""
        leaf = min(self.min_leaf, lightest) if self.min_leaf <= 1 else self.min_leaf
        return leaf, max(2 * leaf, self.min_split if self.min_split > 2 else 0)


def grow(
    table: SortedTable,
    growth: Growth,
    weights: Floats,
    *,
    seed: int = 0,
    progress: Progress = no_progress,
    in_place: bool = False,
) -> Tree:
    """Grows a tree on the rows of `table` that have a weight above 0. `in_place` uses up the table."""
    sample = table.sample
    check_magnitudes(sample, weights)
    most_nodes = min(MOST_NODES, MOST_COUNTS // max(sample.n_classes, 1))

    def report(n_nodes: int, done: float) -> None:
        if n_nodes > most_nodes:
            raise Invalid(
                "tree_too_large",
                f"The tree outgrew the limit of {most_nodes:,} nodes. Set max_leaves or min_leaf, use "
                "'categorical': 'subset', or ignore the columns that have very many categories.",
            )
        progress(min(done, 1))

    arrays = grow_in_threads(Grower(table, growth, weights, seed, in_place), report)
    tree = with_level_sets(assemble(*arrays, regression=sample.is_regression), sample.features)
    return _collapsed(tree) if growth.quinlan else tree


def check_magnitudes(sample: Sample, weights: Floats) -> None:
    name = sample.target.name
    if not 0 < weights.max(initial=0) <= LARGEST_WEIGHT or weights.sum() > LARGEST_WEIGHT:
        detail = f"The weights must add up to more than 0 and at most {LARGEST_WEIGHT:g}. Rescale them."
        raise Invalid("invalid_weight", detail, field="weight")
    if abs(sample.targets).max() > LARGEST_TARGET:
        detail = f"'{name}' has a value beyond ±{LARGEST_TARGET:g}. Rescale it."
        raise Invalid("target_too_large", detail, field="target")
    if 0 < np.ptp(sample.targets) < _NARROWEST_TARGET:
        detail = f"The values of '{name}' differ by less than {_NARROWEST_TARGET:g}. Rescale it."
        raise Invalid("target_too_small", detail, field="target")


def _collapsed(tree: Tree) -> Tree:
    """C4.5 drops every subtree that makes no fewer training errors than a leaf would."""
    errors = tree.weight - tree.stats.max(axis=1)
    return tree.cut(tree.sum_over_leaves(errors) >= errors - 1e-3)
