"""Fixtures that meet the service as a caller does."""

import subprocess

import hypothesis
import pytest

from tests.databases import database_at
from tests.postgres import Pooled, Postgres
from tests.servers import WHYTREE, Server, caller, empty_tables, environment
from whytree.api.app import create_app
from whytree.operations.core.context import Service
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate

for profile, n_examples in (("quick", 30), ("thorough", 150)):
    hypothesis.settings.register_profile(
        profile,
        max_examples=n_examples,
        derandomize=True,
        deadline=None,
        suppress_health_check=[hypothesis.HealthCheck.too_slow],
    )
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="use a throwaway PostgreSQL instead of SQLite")
    parser.addoption("--pgbouncer", action="store_true", help="with --postgres, reach it through PgBouncer")


@pytest.fixture(scope="session")
def new_storage(request, tmp_path_factory):
    """Returns the settings of an empty database, on SQLite or, with --postgres, on PostgreSQL."""
    if request.config.getoption("--postgres"):
        with Pooled() if request.config.getoption("--pgbouncer") else Postgres() as server:
            yield lambda: {"home": tmp_path_factory.mktemp("home"), "database_url": server.new_database()}
    else:
        yield lambda: {"home": tmp_path_factory.mktemp("home")}


@pytest.fixture
def postgres(request):
    """A server of this test's own, which it may stop. Such a test runs only with --postgres."""
    if not request.config.getoption("--postgres"):
        pytest.skip("runs in `make test-postgres`")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def shared_storage(new_storage):
    """A migrated database with a real job worker on it."""
    storage = new_storage()
    database = Service(Settings(**storage)).database
    migrate(database)
    database.disconnect()
    with subprocess.Popen([*WHYTREE, "worker"], env=environment(**storage)) as worker:
        yield storage
        worker.terminate()


@pytest.fixture(scope="session")
def shared_app(shared_storage):
    """Making an application takes longer than most tests do."""
    return create_app(Service(Settings(**shared_storage)))


@pytest.fixture
def service(shared_storage, shared_app):
    """The service behind `client`, with every table empty and nothing remembered."""
    service = shared_app.extensions["whytree"]
    service.__dict__ = vars(Service(Settings(**shared_storage)))
    empty_tables(service)
    yield service
    service.database.disconnect()


@pytest.fixture
def app(service):
    """An application of this test's own, which it may change. `client` then calls this one."""
    return create_app(service)


@pytest.fixture
def client(request, service, shared_app):
    """Calls the application inside this process; its jobs run in the worker."""
    app = request.getfixturevalue("app") if "app" in request.fixturenames else shared_app
    with caller(app) as client:
        yield client


@pytest.fixture
def start_server(new_storage):
    """Starts a real `whytree serve`. Keywords are settings, such as `workers=3`."""
    servers, storage = [], new_storage()

    def start(**options):
        servers.append(Server(**storage | options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def database(new_storage):
    """An empty one, for exported SQL."""
    with database_at(new_storage().get("database_url")) as opened:
        yield opened
