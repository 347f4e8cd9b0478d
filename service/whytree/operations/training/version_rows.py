"""The rows that a stored version was trained on, and other rows as it reads them."""

from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Positions
from whytree.engine.model.columns import Column
from whytree.operations.datasets.column_checks import check_scorable
from whytree.operations.datasets.model_columns import check_typing, load_as
from whytree.operations.datasets.storing import find_dataset, load_frame
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.documents import VersionDocument
from whytree.operations.training.overlap import Seen
from whytree.operations.training.plan import column_types
from whytree.operations.training.samples import Labelled, Sampling, bound_sample
from whytree.problems import Notice
from whytree.store.datasets import Dataset
from whytree.tables.inference.profiles import content_hash
from whytree.tables.parsing import retype


def training_rows(session: Session, version: LoadedVersion, features: tuple[Column, ...]) -> Labelled | None:
    """None where the version was not trained here. With no `features`, it only finds the rows."""
    if (dataset := version.document["dataset"]) is None:
        return None
    sampling = Sampling.of(version.document)
    names = sampling.columns([feature.name for feature in features])
    stored, model = find_dataset(session, dataset), version.model
    if version.document["has_teacher_columns"]:
        frame = load_as(session, stored, names, names, [*features, model.target], version.notation)
    else:
        frame = retype(load_frame(session, stored, names), column_types(version.document))
    return bound_sample(
        frame,
        features,
        model.target,
        dataset=dataset,
        sampling=sampling,
        noun="Rows",
        notation=version.notation,
        shares=1 - sampling.held_out(frame),
    )


def rows_to_score(session: Session, version: LoadedVersion, dataset: Dataset, *, noun: str) -> Labelled:
    """Columns that the model never tests are not read, so nothing in them can be at fault."""
    sampling, features, target = Sampling.of(version.document), version.model.features, version.model.target
    names, wanted = (sampling.columns([each.name for each in own]) for own in (features, version.tested))
    read_warnings = check_typing(dataset, [*version.tested, target])
    frame = load_as(session, dataset, names, wanted, [*features, target], version.notation)
    scored = bound_sample(
        frame, features, target, dataset=dataset.id, sampling=sampling, noun=noun, notation=version.notation
    )
    scored.warnings.extend(read_warnings)
    return scored


def seen_by(version: LoadedVersion, training: Labelled) -> Seen:
    columns = [*version.model.features, version.model.target]
    return Seen(training, columns, Sampling.of(version.document), version.notation)


def overlap(session: Session, version: LoadedVersion, dataset: Dataset, rows: Positions) -> list[Notice]:
    """A warning if some of these rows of the dataset were trained on."""
    training = training_rows(session, version, ())
    return seen_by(version, training).notices(session, dataset, rows) if training else []


def is_held_out(session: Session, version: VersionDocument, dataset: Dataset) -> bool:
    """Whether the dataset is the share that `validation_fraction` kept from the version's training."""
    sampling, trained_on = Sampling.of(version), version["dataset"]
    if trained_on is None or sampling.validation_fraction is None or dataset.id != version["validation"]:
        return False
    frame = load_frame(session, find_dataset(session, trained_on))
    return content_hash(sampling.part(frame, sampling.held_out(frame))) == dataset.sha256


def find_scorable(
    session: Session, version: VersionDocument, ref: str, *, field: str, labelled: bool = True
) -> Dataset:
    """The dataset that the request's `field` names, if it has the tested columns, and a target if asked."""
    dataset, features = find_dataset(session, ref), version["features"]
    tested, untested = ([each["name"] for each in features if each["used"] == used] for used in (True, False))
    check_scorable(dataset, tested, version if labelled else {}, field, untested)
    return dataset
