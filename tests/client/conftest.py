import socket

import pytest

from tests.servers import Server
from whytree import Client

KEY = "the-key-of-the-client-tests"


@pytest.fixture(scope="package")
def server(new_storage):
    server = Server(**new_storage(), workers=1, job_workers=1, admin_key=KEY)
    yield server
    server.stop()


@pytest.fixture
def whytree(server, monkeypatch):
    """A client that finds the service and its key in the environment, as commands then do."""
    monkeypatch.setenv("WHYTREE_URL", server.url)
    monkeypatch.setenv("WHYTREE_KEY", KEY)
    with Client() as client:
        yield client


@pytest.fixture
def closed_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}"
