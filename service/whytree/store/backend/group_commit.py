"""Inserts from many threads that share one commit, and so one wait for the disk.

While a commit is under way, newcomers gather in a group. The first of them writes for all when its turn
comes. Nobody waits for a timer, so a lone caller is as quick as without groups.
"""

import threading
from concurrent.futures import Future
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Insert, insert
from sqlalchemy.exc import IntegrityError

from whytree.store.backend.database import Database
from whytree.store.receipts import Receipt


class _Share(NamedTuple):
    rows: list[dict[str, Any]]
    receipt: dict[str, Any] | None
    outcome: Future[None]


class GroupCommit:
    def __init__(self, database: Database, statement: Insert) -> None:
        self._database = database
        self._statement = statement
        self._gathered: list[_Share] = []
        self._gathering = threading.Lock()
        self._writing = threading.Lock()

    def add(self, rows: list[dict[str, Any]], receipt: dict[str, Any] | None = None) -> None:
        """Returns once the rows and their request's receipt are committed, or raises what prevented it."""
        share = _Share(rows, receipt, Future())
        with self._gathering:
            self._gathered.append(share)
            is_first = len(self._gathered) == 1
        if is_first:
            with self._writing:
                with self._gathering:
                    group, self._gathered = self._gathered, []
                self._commit(group)
        share.outcome.result()

    def _commit(self, group: list[_Share]) -> None:
        try:
            with self._database.write(in_turn=False) as session:
                session.connection().execute(self._statement, [row for each in group for row in each.rows])
                # In one order, or two workers that hold retries of each other's requests could deadlock.
                if receipts := sorted((each.receipt for each in group if each.receipt), key=itemgetter("id")):
                    session.connection().execute(insert(Receipt), receipts)
        except Exception as error:
            for share in group:
                if isinstance(error, IntegrityError) and len(group) > 1:
                    self._commit([share])  # one caller's rows must not fail the others
                else:
                    share.outcome.set_exception(error)
        else:
            for share in group:
                share.outcome.set_result(None)
