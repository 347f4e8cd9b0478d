"""A stored version at work in a job: its model, the rows it learnt from, and other rows in its terms."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.kinds import stored
from whytree.engine.model.arrays import Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.operations.datasets.column_checks import check_scorable
from whytree.operations.datasets.model_columns import check_typing, load_as
from whytree.operations.datasets.storing import find_dataset, load_frame
from whytree.operations.training.overlap import Seen
from whytree.operations.training.plan import column_types
from whytree.operations.training.samples import Labelled, Sampling, bound_sample
from whytree.problems import NotFound, Notice
from whytree.store.datasets import Dataset
from whytree.store.versions import Version
from whytree.tables.inference.profiles import content_hash
from whytree.tables.notation import Notation
from whytree.tables.parsing import retype


@dataclass(frozen=True)
class OpenedVersion:
    document: dict[str, Any]
    model: Model

    def training_rows(self, session: Session, features: tuple[Column, ...]) -> Labelled | None:
        """None where the version was not trained here. With no `features`, it only finds the rows."""
        version = self.document
        if version["dataset"] is None:
            return None
        sampling = Sampling.of(version)
        names = sampling.columns([feature.name for feature in features])
        frame = load_frame(session, find_dataset(session, version["dataset"]), names)
        return bound_sample(
            retype(frame, column_types(version)),
            features,
            self.model.target,
            dataset=version["dataset"],
            sampling=sampling,
            noun="Rows",
            notation=Notation.of(version["read_as"]),
            shares=1 - sampling.held_out(frame),
        )

    def rows_to_score(self, session: Session, dataset: Dataset, *, noun: str) -> Labelled:
        """Columns that the model never tests are not read, so nothing in them can be at fault."""
        sampling, features, target = Sampling.of(self.document), self.model.features, self.model.target
        names = sampling.columns([feature.name for feature in features])
        read_warnings = check_typing(
            dataset, [*(features[place] for place in self.model.used_features()), target]
        )
        notation, wanted = Notation.of(self.document["read_as"]), sampling.columns(_tested(self.document))
        frame = load_as(session, dataset, names, wanted, [*features, target], notation)
        scored = bound_sample(
            frame, features, target, dataset=dataset.id, sampling=sampling, noun=noun, notation=notation
        )
        scored.warnings.extend(read_warnings)
        return scored

    def seen(self, training: Labelled) -> Seen:
        columns = [*self.model.features, self.model.target]
        return Seen(training, columns, Sampling.of(self.document), Notation.of(self.document["read_as"]))

    def overlap(self, session: Session, dataset: Dataset, rows: Positions) -> list[Notice]:
        """A warning if some of these rows of the dataset were trained on."""
        training = self.training_rows(session, ())
        return self.seen(training).notices(session, dataset, rows) if training else []

    def held_out(self, session: Session, dataset: Dataset) -> bool:
        """Whether the dataset is the share that `validation_fraction` kept from the version's training."""
        sampling = Sampling.of(self.document)
        if sampling.validation_fraction is None or dataset.id != self.document["validation"]:
            return False
        frame = load_frame(session, find_dataset(session, self.document["dataset"]))
        return content_hash(sampling.part(frame, sampling.held_out(frame))) == dataset.sha256


def open_version(session: Session, version_id: int) -> OpenedVersion:
    version = pinned_version(session, version_id)
    return OpenedVersion(version.document, stored.loads(version.content))


def pinned_version(session: Session, version_id: int) -> Version:
    """The version that a request named when it arrived."""
    if (version := session.get(Version, version_id)) is None:
        raise NotFound("version_not_found", "The version was deleted before the job ended. Choose another.")
    return version


def find_scorable(session: Session, version: dict[str, Any], ref: str, *, field: str) -> Dataset:
    """The dataset that the request's `field` names, if the version can be scored on it."""
    dataset = find_dataset(session, ref)
    check_scorable(
        dataset,
        _tested(version),
        version["target"],
        task=version["task"],
        weight=version["weight"],
        field=field,
    )
    return dataset


def _tested(version: dict[str, Any]) -> list[str]:
    return [feature["name"] for feature in version["features"] if feature["used"]]
