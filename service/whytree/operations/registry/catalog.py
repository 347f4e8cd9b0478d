"""A version with its model loaded, and those that a web worker keeps ready to predict with."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, cast
from weakref import WeakValueDictionary

import orjson
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answerer
from whytree.engine.explain.sets import sets_by_tree
from whytree.engine.kinds import footprint, stored
from whytree.engine.memos import Lazy, Memo
from whytree.operations.core.context import Service
from whytree.operations.registry.documents import VersionDocument, read_version
from whytree.operations.registry.inputs import Inputs, PolicyCells
from whytree.operations.registry.lookup import Identity, find_identity
from whytree.operations.registry.policies import policy_of
from whytree.problems import Conflict, NotFound
from whytree.store.versions import Version
from whytree.tables.notation import Notation
from whytree.tables.ranges import TrainingRanges

_LOADS_AT_ONCE = 2  # each takes about twice its model's memory
_MOST_BYTES_LEFT_TO_COLLECT = 32 * 2**20


class LoadedVersion:
    # Only serving needs these.
    ranges = Lazy(lambda self: TrainingRanges(self.model.features, self.used_features))
    policy = Lazy(lambda self: policy_of(self.document, self.model))
    inputs = Lazy(lambda self: Inputs.of(self.model, self.policy, self.notation))
    policy_cells = Lazy(lambda self: PolicyCells(self.policy, self.inputs))
    answerer = Lazy(lambda self: Answerer(self.model, self.policy, self.document["dictionary"]))
    _renamed: Lazy[Memo[tuple[tuple[str, str], ...], Inputs]] = Lazy(
        lambda self: Memo(lambda pairs: self.inputs.renamed(dict(pairs)), lambda _, each: each.n_bytes)
    )
    long_sets = Lazy(lambda self: sets_by_tree(self.model))
    n_bytes = Lazy(lambda self: footprint.n_bytes(self.model) + 8 * len(orjson.dumps(self.document)))

    def __init__(self, row: Version, content: bytes) -> None:
        self.id, self.created_at = row.id, row.created_at
        self.document = document = read_version(row)
        self.model_name, self.number = document["model"], document["version"]
        self.fingerprint = document["fingerprint"]
        self.notation = Notation.of(document["read_as"])
        self.model = stored.loads(content)
        self.used_features = self.model.used_features()
        self.tested = [self.model.features[place] for place in sorted(self.used_features)]

    @classmethod
    def load(cls, session: Session, version_id: int) -> "LoadedVersion":
        found = session.execute(select(Version, Version.content).where(Version.id == version_id)).first()
        if found is None:
            raise NotFound("version_not_found", "The version has just been deleted. Choose another.")
        return cls(*found)

    def __reduce__(self) -> tuple[Any, ...]:
        """In the stored formats, which later releases go on reading."""
        return unstored_version, (self.document, stored.dumps(self.model))

    def inputs_as(self, rename: Mapping[str, str] | None) -> Inputs:
        return self._renamed[tuple(rename.items())] if rename else self.inputs

    def under(self, fields: Mapping[str, Any]) -> "LoadedVersion":
        """As it would be with another policy, or other such fields."""
        twin = object.__new__(LoadedVersion)
        vars(twin).update(vars(self))
        for name in [name for name, each in vars(LoadedVersion).items() if isinstance(each, Lazy)]:
            vars(twin).pop(name, None)
        twin.document = cast(VersionDocument, {**self.document, **fields})
        return twin

    def check_fingerprint(self, pinned: str | None) -> None:
        if pinned is not None and pinned != self.fingerprint:
            detail = (
                f"Version {self.number} of '{self.model_name}' has the fingerprint {self.fingerprint}, not "
                f"the one sent. GET /models/{self.model_name}/versions shows which version has which."
            )
            raise Conflict("fingerprint_mismatch", detail, field="fingerprint")


def unstored_version(document: Mapping[str, Any], content: bytes) -> LoadedVersion:
    return LoadedVersion(Version(document=dict(document)), content)


class _Loading:
    """Callers without a connection line up in `queue`, so that only one of them takes one.

    Whoever holds `turn` has a connection already, so a caller with one may wait for it without a deadlock.
    """

    def __init__(self) -> None:
        self.queue, self.turn = threading.Lock(), threading.Lock()
        self.version: LoadedVersion | None = None


class Catalog:
    def __init__(self, service: Service) -> None:
        self._database = service.database
        self._recent = service.recent
        self._loaded: OrderedDict[Identity, LoadedVersion] = OrderedDict()
        self._loading: WeakValueDictionary[Identity, _Loading] = WeakValueDictionary()
        self._lock, self._room_to_load = threading.Lock(), threading.Semaphore(_LOADS_AT_ONCE)
        self._most_bytes = service.settings.cache_mb * 2**20
        self._n_bytes_dropped = 0

    def get(self, model_name: str, ref: str | None) -> LoadedVersion:
        return self.last_known(model_name, ref)[0]

    def last_known(self, model_name: str, ref: str | None) -> tuple[LoadedVersion, bool]:
        """The version, and whether the database was out of reach to confirm that `ref` still names it."""
        try:
            identity, is_stale = self._recent.get(
                (model_name, ref), lambda session: find_identity(session, model_name, ref)
            )
        except OperationalError:
            for each in reversed(list(self._loaded.values())):  # after a restore, two may share a number
                if (each.model_name, str(each.number)) == (model_name, ref):
                    return each, True
            raise
        if (version := self._ready(identity)) is None:
            loading = self._loading_of(identity)
            with loading.queue:
                if (version := loading.version) is None:
                    with self._room_to_load, self._database.read() as session:
                        version = self._load(session, identity, loading)
        return version, is_stale

    def for_write(self, model_name: str, ref: str) -> Callable[[Session], LoadedVersion]:
        """`within`, with the loading done now, so that other writers do not wait for it."""
        with suppress(NotFound):  # a repeated request may have its answer though the version has gone
            self.get(model_name, ref)
        return lambda session: self.within(session, model_name, ref)

    def within(self, session: Session, model_name: str, ref: str) -> LoadedVersion:
        """The version as this transaction sees it, without taking a second connection."""
        identity = find_identity(session, model_name, ref)
        return self._ready(identity) or self._load(session, identity, self._loading_of(identity))

    def _ready(self, identity: Identity) -> LoadedVersion | None:
        with self._lock:
            if (version := self._loaded.get(identity)) is not None:
                self._loaded.move_to_end(identity)
            return version

    def _loading_of(self, identity: Identity) -> _Loading:
        """It lasts for as long as anyone waits for the version."""
        with self._lock:
            return self._loading.setdefault(identity, _Loading())

    def _load(self, session: Session, identity: Identity, loading: _Loading) -> LoadedVersion:
        with loading.turn:
            if loading.version is None:
                loading.version = self._ready(identity) or self._kept(
                    LoadedVersion.load(session, identity[0])
                )
            return loading.version

    def _kept(self, version: LoadedVersion) -> LoadedVersion:
        """Makes room by dropping the versions that have gone unused the longest. The newest always stays."""
        room = self._most_bytes - version.n_bytes
        with self._lock:
            self._loaded.pop(identity := (version.id, version.created_at), None)
            n_bytes = sum(each.n_bytes for each in self._loaded.values())
            while self._loaded and n_bytes > room:
                n_bytes -= (n_dropped := self._loaded.popitem(last=False)[1].n_bytes)
                self._n_bytes_dropped += n_dropped
            self._loaded[identity] = version
            if is_due := self._n_bytes_dropped > _MOST_BYTES_LEFT_TO_COLLECT:
                self._n_bytes_dropped = 0
        # A version's parts refer to each other, and Python's collector counts objects, not their bytes.
        if is_due:
            gc.collect()
        return version
