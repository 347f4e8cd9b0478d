"""What a version that is made from another, by pruning or distilling, takes over from it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.model.models import Model
from whytree.jobs.work import Commit
from whytree.operations.datasets import find_dataset
from whytree.operations.flattery import was_tuned_on
from whytree.operations.samples import Labelled, notices_for
from whytree.operations.scores import thin_sample_notices, unpredicted_event
from whytree.operations.version_rows import open_version, pinned_version
from whytree.problems import Notice

# Warnings about the rows that are scored, or the answers. A descendant finds these afresh.
_NOT_INHERITED = {
    "absent_class",
    "event_never_predicted",
    "few_held_out_rows",
    "missing_target",
    "no_held_out_score",
    "overlap",
    "tuned_on_this_data",
    "unseen_category",
    "unseen_class",
    "unweighted",
    "weights_scaled",
}


@dataclass(frozen=True)
class Ancestor:
    """A version with its rows. `was_tuned` says that it was pruned or stopped against `validation`."""

    document: dict[str, Any]
    model: Model
    training: Labelled | None
    validation: Labelled | None = None
    validation_sha256: str | None = None
    overlap: tuple[Notice, ...] = ()
    was_tuned: bool = False

    def warnings_for(self, descendant: Model) -> list[Notice]:
        return [
            *(each for each in self.document["warnings"] if each["code"] not in _NOT_INHERITED),
            *(self.training.warnings if self.training else []),
            *unpredicted_event(descendant, self.training.sample if self.training else None),
            *(notices_for(descendant, self.validation) if self.validation else []),
            *(thin_sample_notices(self.validation.sample, "validation rows") if self.validation else []),
            *self.overlap,
        ]


def open_ancestor(session: Session, version_id: int, validation_id: str | None) -> Ancestor:
    opened = open_version(session, version_id)
    training = opened.training_rows(session, opened.model.features)
    if validation_id is None:
        return Ancestor(opened.document, opened.model, training)
    dataset = find_dataset(session, validation_id)
    validation = opened.rows_to_score(session, dataset, noun="Validation rows")
    return Ancestor(
        opened.document,
        opened.model,
        training,
        validation,
        dataset.sha256,
        tuple(opened.overlap(session, training, validation)),
        was_tuned_on(session, opened.document["tuned_on"], dataset),
    )


def unless_deleted(ancestor_id: int, add_version: Commit) -> Commit:
    """Or a descendant would bring a deleted model back."""

    def commit(session: Session) -> dict[str, Any]:
        pinned_version(session, ancestor_id)
        return add_version(session)

    return commit
