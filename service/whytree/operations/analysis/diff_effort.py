"""The work of comparing two versions on a dataset's rows, as `whytree.workload` counts it."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Floats
from whytree.operations.datasets.storing import find_dataset, n_cells
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.effort import seconds_a_leaf
from whytree.store.datasets import Dataset
from whytree.workload import NS, US, admit


class Budget:
    """Admitted at once, and again as rows turn out to be split. `besides` is the request's other work."""

    def __init__(
        self,
        session: Session,
        versions: Sequence[LoadedVersion],
        dataset: Dataset,
        most: int,
        besides: float,
        *,
        task: str = "Comparing",
    ) -> None:
        self._task = task
        of_walks = sum(each.answerer.effort.of_walk + US for each in versions)
        self._n_rows, self._most, self._besides = dataset.n_rows, most, besides
        self._of_rows = len(versions) * _of_reading(dataset) + dataset.n_rows * of_walks
        # To find overlap, the dataset and a version's training rows are read twice, unless they are one.
        trained_on = [find_dataset(session, ref) for each in versions if (ref := each.document["dataset"])]
        of_overlap = sum(
            2 * (_of_reading(each) + _of_reading(dataset))
            for each in trained_on
            if each.sha256 != dataset.sha256
        )
        self.covers_overlap = besides + self._of_rows + of_overlap <= most
        self._besides += self.covers_overlap * of_overlap
        self._admit()

    def add_splits(self, version: LoadedVersion, values: Floats) -> None:
        of_leaf = seconds_a_leaf(version, is_explained=False)
        if (n_leaves := version.answerer.effort.leaves_reached(values, self._most / of_leaf)) is not None:
            self._of_rows += n_leaves.sum() * of_leaf
            self._admit()

    def _admit(self) -> None:
        n_fitting = max(int(self._n_rows * (self._most - self._besides) / self._of_rows), 0)
        cure = f"Split the dataset and compare on at most {n_fitting:,} rows, evaluate each version on it"
        admit(self._besides + self._of_rows, self._most, f"{self._task} {self._n_rows:,} rows", cure)


def _of_reading(dataset: Dataset) -> float:
    """A wider table has shorter chunks, and so more calls for each cell."""
    return n_cells(dataset) * (20 + len(dataset.columns) / 30) * NS
