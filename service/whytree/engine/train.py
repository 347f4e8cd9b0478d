"""From labelled rows to a model: grow, then prune."""

from dataclasses import dataclass, fields

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.learn.growth import Growth, Progress, grow, no_progress
from whytree.engine.learn.presort import SortedTable
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.parameters import Params
from whytree.engine.prune.method import Evidence
from whytree.engine.prune.methods import METHODS


@dataclass(frozen=True)
class Recipe:
    """All that decides a model besides its rows. `params` are as `Algorithm.resolve` returns them."""

    algorithm: str
    params: Params
    seed: int = 0

    @property
    def growth(self) -> Growth:
        settings = {each.name: self.params[each.name] for each in fields(Growth) if each.name in self.params}
        return Growth(**settings, quinlan=ALGORITHMS[self.algorithm].quinlan)


def train(sample: Sample, recipe: Recipe, *, progress: Progress = no_progress) -> Model:
    growth = recipe.growth
    model = TreeModel(
        features=sample.features,
        target=sample.target,
        priors=sample.priors(),
        impurity="entropy" if growth.uses_entropy else growth.criterion,
        tree=grow(SortedTable(sample), growth, sample.weights, seed=recipe.seed, progress=progress),
    )
    if (method := METHODS.get(recipe.params["pruning"])) is None:
        return model
    return method.apply(model, Evidence(training=sample), recipe.params).model
