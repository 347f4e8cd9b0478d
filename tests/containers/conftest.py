import secrets

import pytest

from tests.containers.podman import ADMIN_KEY, HERE, IMAGE, ROOT, build, run
from tests.servers import caller, free_port


@pytest.fixture(scope="session", autouse=True)
def clone(tmp_path_factory):
    """A checkout of the last commit, from which IMAGE has been built."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", ROOT, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(HERE / "containers.conf"))
        run(HERE / "stand-ins.sh")
        build(folder, IMAGE)
        yield folder


@pytest.fixture
def api():
    """An administrator's client for a free port on loopback."""
    url = f"http://127.0.0.1:{free_port()}"
    headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Connection": "close"}
    with caller(base_url=url, headers=headers) as client:
        yield client


@pytest.fixture
def name():
    """For a container, its volume or a compose project."""
    return f"whytree-test-{secrets.token_hex(4)}"
