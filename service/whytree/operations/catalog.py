"""The versions that a web worker keeps ready to predict with.

Asking the database what a name points at would cost more than the prediction. So an answer is trusted for a
short, fixed time, and whoever changes a name waits that time out before reporting the change.
"""

import threading
import time
from collections import OrderedDict

from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.explain.paths import Explainer
from whytree.engine.model import stored
from whytree.operations.lookup import find_model, find_version_id
from whytree.store.database import Database
from whytree.store.versions import Version
from whytree.tables.binding import RowBinder

_MOST_VERSIONS = 64
_MOST_NODES = 4_000_000
_MOST_NAMES = 10_000


class LoadedVersion:
    def __init__(self, session: Session, model_name: str, version_id: int) -> None:
        self.id = version_id
        self.model_name = model_name
        self.number, content = session.execute(
            select(Version.number, Version.content).where(Version.id == version_id)
        ).one()
        self.model = stored.loads(content)
        self.n_nodes = self.model.size()["nodes"]
        self.used_features = self.model.used_features()
        self.binder = RowBinder(self.model.features)
        self.explainer = Explainer(self.model)


class Catalog:
    def __init__(self, database: Database, *, trust_seconds: float) -> None:
        self._database = database
        self._trust_seconds = trust_seconds
        self._names: dict[tuple[str, str | None], tuple[float, int]] = {}
        self._loaded: OrderedDict[int, LoadedVersion] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, model_name: str, ref: str | None) -> LoadedVersion:
        now = time.monotonic()
        read_at, version_id = self._names.get((model_name, ref), (0.0, 0))
        if now - read_at < self._trust_seconds and (version := self._loaded.get(version_id)):
            return version
        with self._database.read() as session:
            version_id = find_version_id(session, find_model(session, model_name), ref)
            version = self._loaded.get(version_id) or LoadedVersion(session, model_name, version_id)
        with self._lock:
            if len(self._names) >= _MOST_NAMES:
                self._names.clear()
            self._names[model_name, ref] = (now, version_id)
            self._keep(version)
        return version

    def _keep(self, version: LoadedVersion) -> None:
        """Makes room by dropping the versions that have gone unused the longest."""
        self._loaded[version.id] = version
        self._loaded.move_to_end(version.id)
        while len(self._loaded) > 1 and (
            len(self._loaded) > _MOST_VERSIONS
            or sum(each.n_nodes for each in self._loaded.values()) > _MOST_NODES
        ):
            self._loaded.popitem(last=False)
