"""Only their owner can read the service's files, and no temporary one outlasts its use."""

import os
import signal
import socket
import stat
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

from tests.api.calls import train_tennis
from tests.servers import Server, eventually
from whytree.scratch import remove_abandoned_folders, scratch_folder
from whytree.settings import Settings
from whytree.store.backend.database import Database

RELEASED_FILES = ["whytree.db", "whytree.db-wal", "whytree.db-shm", "queue.db", "queue.db-wal"]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


@pytest.fixture
def server(tmp_path, temporary):
    usual = os.umask(0)
    server = Server(tmp_path / "data" / "home", workers=1, job_workers=1)
    os.umask(usual)
    yield server
    server.stop()


@contextmanager
def upload_under_way(server, temporary):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port)) as client:
        client.sendall(b"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\na,b\n")
        yield eventually(lambda: list(temporary.glob("*/upload")))[0]


def test_a_running_service_has_no_file_that_others_can_read(server, tmp_path, temporary):
    train_tennis(server.client)
    with upload_under_way(server, temporary):
        paths = [*(tmp_path / "data").rglob("*"), *temporary.rglob("*")]
        assert {"home", "whytree.db", "whytree.db-wal", "queue.db", "upload"} <= {path.name for path in paths}
        assert [path for path in paths if mode_of(path) & 0o077] == []


def test_the_upload_of_a_killed_web_worker_is_removed_by_the_next(server, temporary):
    with upload_under_way(server, temporary) as upload:
        (worker,) = [
            process
            for process in psutil.Process(server.process.pid).children(recursive=True)
            if str(upload) in [file.path for file in process.open_files()]
        ]
        worker.send_signal(signal.SIGKILL)
        eventually(lambda: not upload.parent.exists())


def test_a_temporary_folder_in_use_is_left_alone(temporary):
    with scratch_folder() as folder:
        (folder / "rows").write_text("a,b")
        remove_abandoned_folders()
        assert (folder / "rows").read_text() == "a,b"
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("neighbours", "before", "after"),
    [([], 0o755, 0o700), (["notes.txt"], 0o755, 0o755), ([], 0o1777, 0o1777)],
)
def test_an_earlier_home_is_made_private_as_far_as_it_is_ours(tmp_path, neighbours, before, after):
    for name in RELEASED_FILES + neighbours:
        (tmp_path / name).touch()
        (tmp_path / name).chmod(0o644)
    tmp_path.chmod(before)
    Database(Settings(home=tmp_path))
    modes = {path.name: mode_of(path) for path in tmp_path.iterdir()}
    assert modes == dict.fromkeys(RELEASED_FILES, 0o600) | dict.fromkeys(neighbours, 0o644)
    assert mode_of(tmp_path) == after
