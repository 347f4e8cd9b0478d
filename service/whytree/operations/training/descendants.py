"""What a version that is made from another, by pruning, editing or distilling, takes over from it."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.constraints import Constraints
from whytree.engine.measure.metrics import Scored
from whytree.engine.model.models import Model
from whytree.jobs.work import Commit, Payload
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.documents import BESIDE_MODEL, VersionDocument, fields_of
from whytree.operations.registry.lookup import pinned_version
from whytree.operations.registry.versions import ECHOED
from whytree.operations.training.overlap import was_tuned_on
from whytree.operations.training.samples import Labelled, notices_for
from whytree.operations.training.scores import thin_sample_notices, unpredicted_event
from whytree.operations.training.validation_sets import Unusable, check_units, unseen_rows
from whytree.operations.training.version_rows import is_held_out, rows_to_score, seen_by, training_rows
from whytree.problems import Notice, notice

# Warnings about the step that made a version. They are not true of its children.
OF_ONE_VERSION = frozenset(
    """bands_converted bands_dropped edit_had_no_effect edits_not_kept leaves_pooled policy_not_kept
    rules_dropped rule_never_decides tests_dropped unseen_policy_value""".split()  # noqa: SIM905
)
# Warnings about the rows that are scored, or the answers. A descendant finds these afresh.
_NOT_INHERITED = OF_ONE_VERSION | {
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
_OF_AN_IMPORT = ("imported", "best_iteration")


@dataclass(frozen=True)
class Ancestor:
    """A version with its rows. `was_tuned` says that it was pruned or stopped against `validation`."""

    document: VersionDocument
    model: Model
    training: Labelled | None
    validation: Labelled | None = None
    validation_sha256: str | None = None
    was_tuned: bool = False
    warnings: tuple[Notice, ...] = ()

    def inheritance(self, payload: Payload) -> dict[str, Any]:
        """A descendant's settings: those in its job's payload, and otherwise the ancestor's."""
        validation = self.validation
        return {
            **fields_of({**self.document, **payload}, ECHOED),
            **fields_of(self.document, (*BESIDE_MODEL, "edits", "has_teacher_columns")),
            **asdict(Constraints.among(self.document)),
            "chosen_params": [],
            "validation": validation.dataset if validation else None,
            "validation_left_out": validation.n_left_out if validation else 0,
        }

    def warnings_for(self, descendant: Model) -> list[Notice]:
        training, has_event = self.training, len(descendant.class_keys) == 2
        scored = Scored.by(descendant, training.sample) if training and has_event else None
        return [
            *(each for each in self.document["warnings"] if each["code"] not in _NOT_INHERITED),
            *(training.warnings if training else []),
            *unpredicted_event(descendant, scored),
            *(notices_for(descendant, self.validation) if self.validation else []),
            *(thin_sample_notices(self.validation.sample, "validation rows") if self.validation else []),
            *self.warnings,
        ]


def load_ancestor(session: Session, payload: Payload) -> Ancestor:
    """A validation set that cannot be used is refused if the job requires one, and otherwise left out."""
    version = LoadedVersion.load(session, payload["version_id"])
    if payload.get("dataset") not in (None, version.document["dataset"]):
        version = _as_trained_on(version, payload["dataset"])
    document, model = version.document, version.model
    training = training_rows(session, version, model.features)
    if payload["validation"] is None:
        return Ancestor(document, model, training)
    dataset = find_dataset(session, payload["validation"])
    validation = rows_to_score(session, version, dataset, noun="Validation rows")
    if training is not None and is_held_out(session, document, dataset):
        seen = seen_by(version, training)
        validation.warnings.extend(seen.share_notices(session, dataset, validation.rows))
    elif training is not None:
        try:
            validation = unseen_rows(session, seen_by(version, training), validation)
            check_units(session, training, validation, version.used_features)
        except Unusable as fault:
            if payload.get("requires_validation", True):
                raise
            message = f"The validation set of version {document['version']} was not used: {fault.cause}."
            return Ancestor(document, model, training, warnings=(notice("validation_replaced", message),))
    was_tuned = was_tuned_on(session, document["tuned_on"], dataset)
    return Ancestor(document, model, training, validation, dataset.sha256, was_tuned)


def _as_trained_on(version: LoadedVersion, dataset: str) -> LoadedVersion:
    warnings = [each for each in version.document["warnings"] if each["code"] not in _OF_AN_IMPORT]
    return version.under(
        {"dataset": dataset, "has_teacher_columns": True, "validation_fraction": None, "warnings": warnings}
    )


def unless_deleted(ancestor_id: int, add_version: Commit) -> Commit:
    """Checks that the ancestor still exists, so that a job which ends after a delete does not undo it."""

    def commit(session: Session) -> dict[str, Any]:
        pinned_version(session, ancestor_id)
        return add_version(session)

    return commit
