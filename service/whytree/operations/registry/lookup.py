"""From the names in a request to a model and its version, or to the name that was meant."""

from datetime import datetime

from sqlalchemy import Boolean, Select, bindparam, func, select
from sqlalchemy.orm import Session, aliased

from whytree.operations.core.names import did_you_mean
from whytree.operations.datasets.storing import find_dataset
from whytree.problems import Invalid, NotFound, listing
from whytree.store.datasets import Dataset
from whytree.store.models import Model
from whytree.store.versions import Alias, Version

LATEST = "latest"
DEFAULT_ALIAS = "production"

_MOST_DIGITS = 9

# A version's row id and time. A database that was restored from a backup gives its later ids out again.
Identity = tuple[int, datetime]


def _naming() -> Select[int, datetime]:
    each = aliased(Version)
    own = select(each.id).where(each.model_id == Model.id).correlate(Model)
    ways = (
        own.where(each.number == bindparam("number")),
        select(Alias.version_id).where(Alias.model_id == Model.id, Alias.name == bindparam("alias")),
        own.where(bindparam("or_latest", type_=Boolean)).order_by(each.number.desc()).limit(1),
    )
    named = func.coalesce(*(way.scalar_subquery() for way in ways))
    return select(Version.id, Version.created_at).where(
        Model.name == bindparam("model"), Version.id == named, Version.model_id == Model.id
    )


# A busy web worker asks ten times a second, and building a query takes longer than running it.
_NAMED = _naming()
_RECORDS = select(Model.record_decisions).where(Model.name == bindparam("model"))


def find_model(session: Session, name: str) -> Model:
    if (model := session.scalar(select(Model).where(Model.name == name))) is None:
        raise _no_model(session, name)
    return model


def _no_model(session: Session, name: str) -> NotFound:
    hint = did_you_mean(session, Model, name) or "POST /train makes one, and GET /models lists them."
    return NotFound("model_not_found", f"There is no model '{name}'. {hint}")


def records_decisions(session: Session, name: str) -> bool:
    if (is_on := session.scalar(_RECORDS, {"model": name})) is None:
        raise _no_model(session, name)
    return is_on


def aliases_of(session: Session, model: Model) -> dict[str, int]:
    query = select(Alias.name, Version.number).join_from(Alias, Version).where(Alias.model_id == model.id)
    return dict(session.execute(query.order_by(Alias.name)).all())


def find_version(session: Session, model_name: str, ref: str | None) -> Version:
    return session.get_one(Version, find_version_id(session, model_name, ref))


def pinned_version(session: Session, version_id: int) -> Version:
    """The version that a request named when it arrived."""
    if (version := session.get(Version, version_id)) is None:
        raise NotFound("version_not_found", "The version was deleted before the job ended. Choose another.")
    return version


def find_version_id(session: Session, model_name: str, ref: str | None) -> int:
    return find_identity(session, model_name, ref)[0]


def find_identity(session: Session, model_name: str, ref: str | None) -> Identity:
    """`ref` is a number, `latest` or an alias. None means `production` where there is one, else `latest`."""
    is_number = ref is not None and ref.isascii() and ref.isdigit()
    asked = {
        "model": model_name,
        "number": int(ref) if ref and is_number and len(ref) <= _MOST_DIGITS else None,
        "alias": None if is_number or ref == LATEST else ref or DEFAULT_ALIAS,
        "or_latest": ref in (None, LATEST),
    }
    if (found := session.execute(_NAMED, asked).first()) is None:
        choices = listing([LATEST, *aliases_of(session, find_model(session, model_name))], most=20)
        raise NotFound(
            "version_not_found",
            f"Model '{model_name}' has no version '{ref or LATEST}'. Use {choices} or a number from "
            f"GET /models/{model_name}/versions.",
        )
    return found.id, found.created_at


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
