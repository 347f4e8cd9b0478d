"""What `Database.erasing` deletes is in none of SQLite's files."""

import random
import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from tests.servers import bytes_in, eventually
from whytree.problems import NotFound
from whytree.settings import Settings
from whytree.store.backend import migrate
from whytree.store.backend.database import Database

ADD = text("INSERT INTO notes VALUES (:id, :reference, :body)")
DELETE = text("DELETE FROM notes WHERE id = :id")


@pytest.fixture
def database(tmp_path):
    database = Database(Settings(home=tmp_path))
    with database.write() as session:
        session.execute(text("CREATE TABLE notes (id INTEGER PRIMARY KEY, reference TEXT, body TEXT)"))
        session.execute(text("CREATE INDEX by_reference ON notes (reference)"))
    yield database
    database.disconnect()


def add_notes(database, ids):
    draw = random.Random(0)
    notes = [
        {
            "id": each,
            "reference": f"{draw.random()}<note {each}>",
            "body": f"<note {each}>" * draw.choice([10, 40, 90] * 30 + [4000]),
        }
        for each in ids
    ]
    with database.write() as session:
        session.execute(ADD, notes)


def notes_in(home):
    return {int(each) for each in re.findall(rb"<note (\d+)>", bytes_in(home))}


def erase(database, ids):
    with database.erasing() as session:
        session.execute(DELETE, [{"id": each} for each in ids])


def test_rows_that_were_moved_between_pages_leave_no_copy_and_the_others_stay_whole(database, tmp_path):
    kept = set(range(12_000))
    add_notes(database, kept)
    for seed in range(3):
        gone = random.Random(seed).sample(sorted(kept), 3000)
        erase(database, gone)
        kept -= set(gone)
        assert notes_in(tmp_path) == kept
    with database.read() as session:
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"
        assert (
            set(session.scalars(text("SELECT id FROM notes WHERE body LIKE '<note ' || id || '>%'"))) == kept
        )


def test_erasures_among_busy_readers_and_writers_leave_no_copy_and_lose_no_write(database, tmp_path):
    add_notes(database, range(3000))
    done = threading.Event()

    def write():
        next_id = 3000
        while not done.wait(0.002):
            add_notes(database, range(next_id, next_id + 5))
            next_id += 5
        return next_id

    def read():
        while not done.is_set():
            with database.read() as session:
                session.scalar(text("SELECT count(*) FROM notes"))
                done.wait(0.03)

    def erase_and_search(ids):
        erase(database, ids)
        return notes_in(tmp_path) & set(ids)

    with ThreadPoolExecutor(7) as pool:
        writer, *readers = [pool.submit(each) for each in (write, read, read)]
        try:
            left = list(pool.map(erase_and_search, [range(first, 3000, 6) for first in range(6)]))
        finally:
            done.set()
    assert left == [set()] * 6
    assert [reader.exception() for reader in readers] == [None, None]
    assert notes_in(tmp_path) == set(range(3000, writer.result()))
    with database.read() as session:
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"


def test_an_erasure_waits_for_a_long_read_and_lets_others_write_meanwhile(database, tmp_path):
    def is_deleted():
        with database.read() as session:
            return session.scalar(text("SELECT count(*) FROM notes")) == 0

    add_notes(database, [1])
    with ThreadPoolExecutor(1) as pool:
        with database.read() as reading:
            reading.scalar(text("SELECT count(*) FROM notes"))
            erasure = pool.submit(erase, database, [1])
            eventually(is_deleted)
            add_notes(database, [2])
            assert reading.scalar(text("SELECT body FROM notes")).startswith("<note 1>")
            assert not erasure.done()
        erasure.result()
    assert notes_in(tmp_path) == {2}


def test_an_erasure_that_a_reader_outlasts_fails_and_its_repeat_finishes_it(database, tmp_path, monkeypatch):
    add_notes(database, [1])
    with monkeypatch.context() as patch, database.read() as reading:
        patch.setattr("whytree.store.backend.database.BUSY_SECONDS", 0)
        reading.scalar(text("SELECT count(*) FROM notes"))
        with pytest.raises(OperationalError, match="not yet wiped"):
            erase(database, [1])
    assert notes_in(tmp_path) == {1}
    with pytest.raises(NotFound), database.erasing():
        raise NotFound("note_not_found", "There is no such note.")
    assert notes_in(tmp_path) == set()


def test_what_the_first_release_deleted_is_gone_after_the_upgrade(database, tmp_path):
    with database.write() as session:
        config = migrate._config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "0001")
    add_notes(database, range(500))
    with closing(sqlite3.connect(tmp_path / "whytree.db")) as release:
        release.executescript("PRAGMA secure_delete = OFF; DELETE FROM notes WHERE id > 0")
    migrate.migrate(database)
    assert notes_in(tmp_path) == {0}
