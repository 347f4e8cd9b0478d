"""The last commit, built and run by podman as docs/deploying.md describes, on stand-in base images."""

import json
import os
import re
import subprocess
import sys

import httpx
import pytest

from tests.containers.podman import (
    ADMIN_KEY,
    HERE,
    IMAGE,
    PENGUINS,
    assert_confined,
    build,
    podman,
    predictions,
    run,
    succeeds,
    train_and_prune,
    wait_until_ready,
)
from tests.servers import eventually


@pytest.fixture
def compose(clone, api, name):
    environment = os.environ | {
        "POSTGRES_IMAGE": "localhost/whytree-stand-in-postgres",
        "WHYTREE_IMAGE": IMAGE,
        "WHYTREE_PORT": str(api.base_url.port),
        "WHYTREE_ADMIN_KEY": ADMIN_KEY,
    }

    def compose(*arguments, **options):
        return run(
            *(sys.executable, "-m", "podman_compose", "--in-pod=false", "--project-name", name),
            "--podman-run-args=--read-only-tmpfs=false",
            *("--file", clone / "docker-compose.yml", "--file", HERE / "override.yml", *arguments),
            env=environment,
            timeout=180,
            **options,
        )

    yield compose
    if left := containers_of(name):
        podman("rm", "--force", "--depend", "--volumes", "--ignore", *left)
    podman("volume", "rm", "--force", f"{name}_database", f"{name}_socket")
    podman("network", "rm", "--force", f"{name}_dask")


@pytest.fixture
def start_alone(name):
    """Starts the image by itself, in place of any earlier container, on the same volume."""

    def start(*options):
        podman("rm", "--force", "--volumes", "--ignore", name)
        podman(
            *("run", "--detach", "--name", name, "--init", "--read-only", "--read-only-tmpfs=false"),
            *("--cap-drop=ALL", f"--volume={name}:/data", *options, IMAGE),
        )

    yield start
    podman("rm", "--force", "--volumes", "--ignore", name)
    podman("volume", "rm", "--force", name)


def containers_of(project, service=None):
    labels = [f"project={project}", *([f"service={service}"] if service else [])]
    return podman("ps", "-aq", *(f"--filter=label=com.docker.compose.{label}" for label in labels)).split()


def test_the_stack_keeps_its_models_through_a_restart_and_a_restore(compose, api, name):
    def up():
        compose("up", "--detach", "--no-build", "--scale", "worker=3")
        wait_until_ready(api)

    up()
    (web,), workers = containers_of(name, "web"), containers_of(name, "worker")
    assert len(workers) == 3
    train_and_prune(api)
    before = predictions(api)
    assert succeeds("healthcheck", "run", web)
    for container in [web, *workers]:
        assert_confined(container)
        assert podman("inspect", "--format={{.RestartCount}}", container) == "0"
    (database,) = containers_of(name, "database")
    assert podman("inspect", "--format={{.HostConfig.NetworkMode}}", database) == "none"

    compose("stop")
    up()
    assert predictions(api) == before

    backup = compose("exec", "-T", "database", "pg_dump", "-U", "whytree", "--format=custom")

    # An upgrade replaces every container and keeps the volumes.
    compose("down")
    assert containers_of(name) == []
    up()
    assert predictions(api) == before
    train_and_prune(api, "later")

    compose("stop", "web", "worker")
    compose("exec", "-T", "database", "dropdb", "-U", "whytree", "whytree")
    compose("exec", "-T", "database", "createdb", "-U", "whytree", "whytree")
    compose("exec", "-T", "database", "pg_restore", "-U", "whytree", "-1", "-d", "whytree", input=backup)
    up()
    assert predictions(api) == before
    assert api.get("/models/later").status_code == 404
    train_and_prune(api, "later")
    assert api.get("/metrics").status_code == 200
    assert httpx.get(api.base_url.join("/models"), trust_env=False).status_code == 401


def test_the_dask_profile_trains_on_workers_that_have_no_way_out(compose, clone, api, name):
    build(clone, f"{IMAGE}-dask", "--build-arg=EXTRAS=dask")
    compose(
        "--profile", "dask", "up", "--detach", "--no-build", "--scale", "worker=0", "--scale", "dask-worker=2"
    )
    compose("stop", "worker")  # podman-compose starts one in spite of a scale of 0
    wait_until_ready(api)
    workers, (scheduler,) = containers_of(name, "dask-worker"), containers_of(name, "dask-scheduler")
    assert len(workers) == 2

    def ask_dask(expression):
        script = f"import distributed; c = distributed.Client('tcp://127.0.0.1:8786'); print({expression})"
        return podman("exec", scheduler, "python", "-c", script)

    ask_dask("c.wait_for_workers(2, timeout=120)")
    fields = {"model": "forest", "target": "sex", "algorithm": "random_forest"}
    trained = api.post("/train", data=fields, files={"file": ("penguins.csv", PENGUINS)})
    assert trained.status_code == 201, trained.text
    assert int(ask_dask("sum(c.run(lambda dask_worker: dask_worker.state.executed_count).values())")) > 2
    for container in [scheduler, *workers]:
        assert_confined(container)
        routes = podman("exec", container, "cat", "/proc/net/route").splitlines()[1:]
        assert [route.split()[1] == "00000000" for route in routes] == [False]  # one, and it is no default


def test_one_container_keeps_its_models_when_replaced_and_restored(start_alone, api, name, tmp_path):
    def start():
        settings = {"HOST": "127.0.0.1", "PORT": api.base_url.port, "ADMIN_KEY": ADMIN_KEY}
        start_alone("--network=host", *(f"--env=WHYTREE_{key}={value}" for key, value in settings.items()))
        wait_until_ready(api)

    start()
    assert_confined(name)
    train_and_prune(api)
    before = predictions(api)

    copy = "import sqlite3; sqlite3.connect('whytree.db').backup(sqlite3.connect('/tmp/backup.db'))"
    podman("exec", name, "python", "-c", copy)
    podman("cp", f"{name}:/tmp/backup.db", tmp_path / "backup.db")

    podman("stop", name)
    assert podman("inspect", "--format={{.State.ExitCode}}", name) == "0"
    start()
    assert predictions(api) == before
    train_and_prune(api, "later")

    podman("stop", name)
    podman(
        *("run", "--rm", "-i", "--network=none", f"--volume={name}:/data", "--entrypoint=sh", IMAGE),
        *("-c", "rm -f whytree.db-wal whytree.db-shm && cat > whytree.db"),
        input=(tmp_path / "backup.db").read_bytes(),
    )
    podman("start", name)
    wait_until_ready(api)
    assert predictions(api) == before
    assert api.get("/models/later").status_code == 404
    train_and_prune(api, "later")


def test_with_no_settings_the_image_is_healthy_and_needs_the_key_it_prints(start_alone, name):
    def status_of_models(headers):
        script = (
            "import http.client, json, sys; c = http.client.HTTPConnection('127.0.0.1', 8000);"
            "c.request('GET', '/models', headers=json.loads(sys.argv[1])); print(c.getresponse().status)"
        )
        return podman("exec", name, "python", "-c", script, json.dumps(headers))

    start_alone("--network=none")
    eventually(lambda: succeeds("healthcheck", "run", name), seconds=120)
    (key,) = re.findall(r"wt_[\w-]+", podman("logs", name, stderr=subprocess.STDOUT))
    assert status_of_models({}) == "401"
    assert status_of_models({"Authorization": f"Bearer {key}"}) == "200"


def test_the_health_check_fails_when_nothing_serves(start_alone, name):
    start_alone("--network=none", '--entrypoint=["sleep", "600"]')
    assert podman("inspect", "--format={{.State.Status}}", name) == "running"
    assert not succeeds("healthcheck", "run", name)
