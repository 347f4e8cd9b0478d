"""The versions that a web worker keeps ready to predict with."""

import threading
from collections import OrderedDict
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answerer
from whytree.engine.kinds import stored
from whytree.operations.core.context import Service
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


class LoadedVersion:
    def __init__(self, session: Session, model_name: str, version_id: int) -> None:
        self.id = version_id
        self.model_name = model_name
        # The whole document, because PostgreSQL cannot pick a field out of JSON that holds a NUL anywhere.
        query = select(Version.number, Version.created_at, Version.content, Version.document)
        found = session.execute(query.where(Version.id == version_id)).first()
        if found is None:
            raise NotFound("version_not_found", f"That version of '{model_name}' has just been deleted.")
        self.number, self.created_at, content, document = found
        self.fingerprint: str = document["fingerprint"]
        self.notation = Notation.of(document["read_as"] or {})
        self.n_training_rows: int | None = (document["metrics"]["train"] or {}).get("rows")
        self.model = stored.loads(content)
        self.n_nodes = self.model.size()["nodes"]
        self.used_features = self.model.used_features()
        self.ranges = TrainingRanges(self.model.features, self.used_features)
        self.binder = RowBinder(self.model.features, self.notation)
        self.answerer = Answerer(self.model)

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
                version = self._load(session, model_name, identity)
        return version, is_stale

    def within(self, session: Session, model_name: str, ref: str) -> LoadedVersion:
        """The version as this transaction sees it, without taking a second connection."""
        identity = _identity(session, model_name, ref)
        return self._ready(identity) or self._load(session, model_name, identity)

    def _ready(self, identity: _Identity) -> LoadedVersion | None:
        with self._lock:
            if (version := self._loaded.get(identity)) is not None:
                self._loaded.move_to_end(identity)
            return version

    def _load(self, session: Session, model_name: str, identity: _Identity) -> LoadedVersion:
        """Makes room by dropping the versions that have gone unused the longest."""
        version = LoadedVersion(session, model_name, identity[0])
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
