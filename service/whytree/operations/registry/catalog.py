"""A version with its model loaded, and those that a web worker keeps ready to predict with."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from datetime import datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answerer
from whytree.engine.kinds import stored
from whytree.operations.core.context import Service
from whytree.operations.registry.documents import read_version
from whytree.operations.registry.lookup import find_model, find_version_id
from whytree.problems import Conflict, NotFound
from whytree.store.versions import Version
from whytree.tables.binding.rows import RowBinder
from whytree.tables.notation import Notation
from whytree.tables.ranges import TrainingRanges

_MOST_VERSIONS = 64
_MOST_NODES = 4_000_000

# A version's row id and time. A database that was restored from a backup gives its later ids out again.
_Identity = tuple[int, datetime]
_Value = TypeVar("_Value")


class _Lazy(Generic[_Value]):
    """Like `cached_property`, which in Python 3.11 has one lock for all instances, so requests queue."""

    def __init__(self, make: Callable[[Any], _Value]) -> None:
        self._make = make

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> _Value:
        value: _Value = vars(instance).setdefault(self._name, self._make(instance))
        return value


class LoadedVersion:
    # Only serving needs these.
    ranges = _Lazy(lambda self: TrainingRanges(self.model.features, self.used_features))
    binder = _Lazy(lambda self: RowBinder(self.model.features, self.notation))
    answerer = _Lazy(lambda self: Answerer(self.model))

    def __init__(self, session: Session, version_id: int) -> None:
        found = session.execute(select(Version, Version.content).where(Version.id == version_id)).first()
        if found is None:
            raise NotFound("version_not_found", "The version has just been deleted. Choose another.")
        row, content = found
        self.id, self.created_at = version_id, row.created_at
        self.document = document = read_version(row)
        self.model_name, self.number = document["model"], document["version"]
        self.fingerprint = document["fingerprint"]
        self.notation = Notation.of(document["read_as"])
        self.model = stored.loads(content)
        self.n_nodes = document["size"]["nodes"]
        self.used_features = self.model.used_features()
        self.tested = [self.model.features[place] for place in sorted(self.used_features)]

    def check_fingerprint(self, pinned: str | None) -> None:
        if pinned is not None and pinned != self.fingerprint:
            detail = (
                f"Version {self.number} of '{self.model_name}' has the fingerprint {self.fingerprint}, not "
                f"the one sent. GET /models/{self.model_name}/versions shows which version has which."
            )
            raise Conflict("fingerprint_mismatch", detail, field="fingerprint")


class Catalog:
    def __init__(self, service: Service) -> None:
        self._database = service.database
        self._recent = service.recent
        self._loaded: OrderedDict[_Identity, LoadedVersion] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, model_name: str, ref: str | None) -> LoadedVersion:
        return self.last_known(model_name, ref)[0]

    def last_known(self, model_name: str, ref: str | None) -> tuple[LoadedVersion, bool]:
        """The version, and whether the database was out of reach to confirm that `ref` still names it."""
        try:
            identity, is_stale = self._recent.get(
                (model_name, ref), lambda session: _identity(session, model_name, ref)
            )
        except OperationalError:
            for each in reversed(list(self._loaded.values())):  # after a restore, two may share a number
                if (each.model_name, str(each.number)) == (model_name, ref):
                    return each, True
            raise
        if (version := self._ready(identity)) is None:
            with self._database.read() as session:
                version = self._load(session, identity)
        return version, is_stale

    def within(self, session: Session, model_name: str, ref: str) -> LoadedVersion:
        """The version as this transaction sees it, without taking a second connection."""
        identity = _identity(session, model_name, ref)
        return self._ready(identity) or self._load(session, identity)

    def _ready(self, identity: _Identity) -> LoadedVersion | None:
        with self._lock:
            if (version := self._loaded.get(identity)) is not None:
                self._loaded.move_to_end(identity)
            return version

    def _load(self, session: Session, identity: _Identity) -> LoadedVersion:
        """Makes room by dropping the versions that have gone unused the longest."""
        version = LoadedVersion(session, identity[0])
        with self._lock:
            self._loaded[version.id, version.created_at] = version
            while len(self._loaded) > 1 and (
                len(self._loaded) > _MOST_VERSIONS
                or sum(each.n_nodes for each in self._loaded.values()) > _MOST_NODES
            ):
                self._loaded.popitem(last=False)
        return version


def _identity(session: Session, model_name: str, ref: str | None) -> _Identity:
    version_id = find_version_id(session, find_model(session, model_name), ref)
    return version_id, session.execute(
        select(Version.created_at).where(Version.id == version_id)
    ).scalar_one()
