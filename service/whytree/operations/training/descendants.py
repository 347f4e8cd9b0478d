"""What a version that is made from another, by pruning or distilling, takes over from it."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.constraints import Constraints
from whytree.engine.model.models import Model
from whytree.jobs.work import Commit
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.training.overlap import was_tuned_on
from whytree.operations.training.samples import Labelled, notices_for
from whytree.operations.training.scores import thin_sample_notices, unpredicted_event
from whytree.operations.training.validation_sets import Unusable, check_units, unseen_rows
from whytree.operations.training.version_rows import open_version, pinned_version
from whytree.problems import Notice, notice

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
    "validation_replaced",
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
    was_tuned: bool = False
    warnings: tuple[Notice, ...] = ()

    def inheritance(self) -> dict[str, Any]:
        """The fields of a descendant's document that its request does not settle."""
        document, validation = self.document, self.validation
        return {
            **asdict(Constraints.among(document)),
            "task_reason": document.get("task_reason") or f"Version {document['version']} has this task.",
            "chosen_params": [],
            "validation": validation.dataset if validation else None,
            "validation_left_out": validation.n_left_out if validation else 0,
        }

    def warnings_for(self, descendant: Model) -> list[Notice]:
        return [
            *(each for each in self.document["warnings"] if each["code"] not in _NOT_INHERITED),
            *(self.training.warnings if self.training else []),
            *unpredicted_event(descendant, self.training.sample if self.training else None),
            *(notices_for(descendant, self.validation) if self.validation else []),
            *(thin_sample_notices(self.validation.sample, "validation rows") if self.validation else []),
            *self.warnings,
        ]


def open_ancestor(
    session: Session, version_id: int, validation_id: str | None, *, is_required: bool
) -> Ancestor:
    """A validation set that cannot be used is refused if it `is_required`, and otherwise passed over."""
    opened = open_version(session, version_id)
    document, model = opened.document, opened.model
    training = opened.training_rows(session, model.features)
    if validation_id is None:
        return Ancestor(document, model, training)
    dataset = find_dataset(session, validation_id)
    validation = opened.rows_to_score(session, dataset, noun="Validation rows")
    if training is not None and opened.held_out(session, dataset):
        validation.warnings.extend(opened.seen(training).share_notices(session, dataset, validation.rows))
    elif training is not None:
        try:
            validation = unseen_rows(session, opened.seen(training), validation)
            check_units(session, training, validation, model.used_features())
        except Unusable as fault:
            if is_required:
                raise
            message = f"The validation set of version {document['version']} was not used: {fault.cause}."
            return Ancestor(document, model, training, warnings=(notice("validation_replaced", message),))
    was_tuned = was_tuned_on(session, document["tuned_on"], dataset)
    return Ancestor(document, model, training, validation, dataset.sha256, was_tuned)


def unless_deleted(ancestor_id: int, add_version: Commit) -> Commit:
    """Checks that the ancestor still exists, so that a job which ends after a delete does not undo it."""

    def commit(session: Session) -> dict[str, Any]:
        pinned_version(session, ancestor_id)
        return add_version(session)

    return commit
