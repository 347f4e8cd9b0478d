"""Inserts from many threads that share one commit, and so one wait for the disk.

While a commit is under way, newcomers gather in a group. The first of them writes for all when its turn
comes. Nobody waits for a timer, so a lone caller is as quick as without groups.
"""

import threading
from concurrent.futures import Future
from typing import Any, NamedTuple

from sqlalchemy import Insert
from sqlalchemy.exc import IntegrityError

from whytree.store.database import Database


class _Share(NamedTuple):
    rows: list[dict[str, Any]]
    outcome: Future[None]


class GroupCommit:
    def __init__(self, database: Database, statement: Insert) -> None:
        self._database = database
        self._statement = statement
        self._gathered: list[_Share] = []
        self._gathering = threading.Lock()
        self._writing = threading.Lock()

    def add(self, rows: list[dict[str, Any]]) -> None:
        """Returns once all the rows are committed, or raises what prevented it."""
        share = _Share(rows, Future())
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
        except Exception as error:
            for share in group:
                if isinstance(error, IntegrityError) and len(group) > 1:
                    self._commit([share])  # one caller's rows must not fail the others
                else:
                    share.outcome.set_exception(error)
        else:
            for share in group:
                share.outcome.set_result(None)
