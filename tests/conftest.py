"""Fixtures that meet the service as a caller does."""

import subprocess

import httpx
import pytest

from tests.servers import WHYTREE, Server, environment
from whytree.api.app import create_app
from whytree.operations.context import Service
from whytree.settings import Settings
from whytree.store.migrate import migrate
from whytree.store.schema import metadata


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """A migrated database with a real job worker on it."""
    home = tmp_path_factory.mktemp("home")
    database = Service(Settings(home=home)).database
    migrate(database)
    database.disconnect()
    with subprocess.Popen([*WHYTREE, "worker"], env=environment(home=home)) as worker:
        yield home
        worker.terminate()


@pytest.fixture
def service(shared_home):
    """The service behind `client`, with every table empty."""
    service = Service(Settings(home=shared_home))
    with service.database.write() as session:
        for table in reversed(metadata.sorted_tables):
            session.execute(table.delete())
    yield service
    service.database.disconnect()


@pytest.fixture
def app(service):
    return create_app(service)


@pytest.fixture
def client(app):
    """Calls the application inside this process; its jobs run in the worker."""
    with httpx.Client(transport=httpx.WSGITransport(app), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def start_server(tmp_path):
    """Starts a real `whytree serve`. Keywords are settings, such as `workers=3`."""
    servers = []

    def start(**options):
        servers.append(Server(tmp_path / "home", **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
