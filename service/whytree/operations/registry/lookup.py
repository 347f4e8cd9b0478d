"""From the names in a request to a model and its version, or to the name that was meant."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.operations.core.names import did_you_mean
from whytree.operations.datasets.storing import find_dataset
from whytree.problems import Invalid, NotFound, listing
from whytree.store.datasets import Dataset
from whytree.store.models import Model
from whytree.store.versions import Alias, Version

LATEST = "latest"
DEFAULT_ALIAS = "production"

_MOST_DIGITS = 9


def find_model(session: Session, name: str) -> Model:
    if (model := session.scalar(select(Model).where(Model.name == name))) is None:
        hint = did_you_mean(session, Model, name) or "POST /train makes one, and GET /models lists them."
        raise NotFound("model_not_found", f"There is no model '{name}'. {hint}")
    return model


def aliases_of(session: Session, model: Model) -> dict[str, int]:
    query = select(Alias.name, Version.number).join_from(Alias, Version).where(Alias.model_id == model.id)
    return dict(session.execute(query.order_by(Alias.name)).all())


def find_version(session: Session, model_name: str, ref: str | None) -> Version:
    return session.get_one(Version, find_version_id(session, find_model(session, model_name), ref))


def pinned_version(session: Session, version_id: int) -> Version:
    """The version that a request named when it arrived."""
    if (version := session.get(Version, version_id)) is None:
        raise NotFound("version_not_found", "The version was deleted before the job ended. Choose another.")
    return version


def find_version_id(session: Session, model: Model, ref: str | None) -> int:
    """`ref` is a number, `latest` or an alias. None means `production` where there is one, else `latest`."""
    own = select(Version.id).where(Version.model_id == model.id)
    found = None
    if ref is not None and ref.isascii() and ref.isdigit():
        found = session.scalar(own.where(Version.number == int(ref))) if len(ref) <= _MOST_DIGITS else None
    elif ref != LATEST:
        named = select(Alias.version_id).where(
            Alias.model_id == model.id, Alias.name == (ref or DEFAULT_ALIAS)
        )
        found = session.scalar(named)
    if found is None and ref in (None, LATEST):
        found = session.scalar(own.order_by(Version.number.desc()).limit(1))
    if found is None:
        choices = listing([LATEST, *aliases_of(session, model)], most=20)
        raise NotFound(
            "version_not_found",
            f"Model '{model.name}' has no version '{ref or LATEST}'. Use {choices} or a number from "
            f"GET /models/{model.name}/versions.",
        )
    return found


def find_baseline(session: Session, version: Version, ref: str | None) -> Dataset:
    """The rows that monitoring compares with: the dataset named, or else the version's training set."""
    if (ref := ref or version.dataset_id) is None:
        detail = (
            f"Version {version.number} was imported without its training rows, so there is "
            "nothing to compare "
            "with. Store them as a dataset, and name that as 'baseline'."
        )
        raise Invalid("no_baseline", detail, field="baseline")
    return find_dataset(session, ref)
