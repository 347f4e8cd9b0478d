"""The versions that a web worker keeps ready to predict with."""

import threading
from collections import OrderedDict

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answerer
from whytree.engine.model import stored
from whytree.operations.lookup import find_model, find_version_id
from whytree.operations.recent import Recent
from whytree.problems import NotFound
from whytree.store.database import Database
from whytree.store.versions import Version
from whytree.tables.binding import RowBinder
from whytree.tables.habits import Habits

_MOST_VERSIONS = 64
_MOST_NODES = 4_000_000


class LoadedVersion:
    def __init__(self, session: Session, model_name: str, version_id: int) -> None:
        self.id = version_id
        self.model_name = model_name
        # The whole document, because PostgreSQL cannot pick a field out of JSON that holds a NUL anywhere.
        query = select(Version.number, Version.content, Version.document).where(Version.id == version_id)
        found = session.execute(query).first()
        if found is None:
            raise NotFound("version_not_found", f"That version of '{model_name}' has just been deleted.")
        self.number, content, document = found
        self.habits = Habits.of(document["read_as"] or {})
        self.n_training_rows: int | None = (document["metrics"]["train"] or {}).get("rows")
        self.model = stored.loads(content)
        self.n_nodes = self.model.size()["nodes"]
        self.used_features = self.model.used_features()
        self.binder = RowBinder(self.model.features, self.habits)
        self.answerer = Answerer(self.model)


class Catalog:
    def __init__(self, database: Database, recent: Recent) -> None:
        self._database = database
        self._recent = recent
        self._loaded: OrderedDict[int, LoadedVersion] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, model_name: str, ref: str | None) -> LoadedVersion:
        return self.last_known(model_name, ref)[0]

    def last_known(self, model_name: str, ref: str | None) -> tuple[LoadedVersion, bool]:
        """The version, and whether the database was out of reach to confirm that `ref` still names it."""
        try:
            version_id, is_stale = self._recent.get(
                (model_name, ref),
                lambda session: find_version_id(session, find_model(session, model_name), ref),
            )
        except OperationalError:
            for each in list(self._loaded.values()):
                if (each.model_name, str(each.number)) == (model_name, ref):
                    return each, True
            raise
        with self._lock:
            if (version := self._loaded.get(version_id)) is not None:
                self._loaded.move_to_end(version_id)
                return version, is_stale
        with self._database.read() as session:
            version = LoadedVersion(session, model_name, version_id)
        with self._lock:
            self._keep(version)
        return version, is_stale

    def _keep(self, version: LoadedVersion) -> None:
        """Makes room by dropping the versions that have gone unused the longest."""
        self._loaded[version.id] = version
        while len(self._loaded) > 1 and (
            len(self._loaded) > _MOST_VERSIONS
            or sum(each.n_nodes for each in self._loaded.values()) > _MOST_NODES
        ):
            self._loaded.popitem(last=False)
