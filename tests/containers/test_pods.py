"""The chart's pods, run by `podman kube play`. The test does what Helm and the kubelet would."""

import json
from base64 import b64encode

import pytest

from tests.charts import rendered
from tests.containers.podman import (
    ADMIN_KEY,
    IMAGE,
    assert_confined,
    podman,
    predictions,
    succeeds,
    train_and_prune,
    wait_until_ready,
)
from tests.servers import caller, eventually


def address_of(container):
    return podman("inspect", "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", container)


@pytest.fixture
def database_url(name):
    """Of a PostgreSQL on a network that is called `name`."""
    podman("network", "create", name)
    podman(
        *("run", "--detach", "--name", name, "--network", name),
        *("--env=POSTGRES_USER=whytree", "--env=POSTGRES_HOST_AUTH_METHOD=trust"),
        *("localhost/whytree-stand-in-postgres", "postgres", "-c", "listen_addresses=*"),
    )
    eventually(lambda: succeeds("exec", name, "pg_isready", "--host=127.0.0.1"))
    admit = 'echo "host all all samenet trust" >> $PGDATA/pg_hba.conf'
    podman("exec", name, "sh", "-c", f"{admit} && psql -U whytree -c 'SELECT pg_reload_conf()'")
    yield f"postgresql://whytree@{address_of(name)}/whytree"
    podman("network", "rm", "--force", name)  # with all that is on it
    podman("secret", "rm", name)


def test_the_charts_pods_migrate_train_and_answer(name, database_url):
    entries = {"WHYTREE_DATABASE_URL": database_url, "WHYTREE_ADMIN_KEY": ADMIN_KEY}
    secret = {key: b64encode(text.encode()).decode() for key, text in entries.items()}
    podman("secret", "create", name, "-", input=json.dumps(secret).encode())
    manifests = rendered({"image": {"name": IMAGE}, "secret": name, "web": {"drainSeconds": 3}})
    templates = (each["spec"]["template"] for each in manifests if "template" in each["spec"])
    pods = {each["spec"]["containers"][0]["name"]: each["spec"] for each in templates}

    def start(component):
        # podman shares an emptyDir among all pods that give it the same name.
        for volume in [*pods[component]["volumes"], *pods[component]["containers"][0]["volumeMounts"]]:
            volume["name"] = f"{name}-{component}-{volume['name']}"
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"{name}-{component}"}}
        pod["spec"] = pods[component] | {"restartPolicy": "Never"}  # or podman starts a stopped one again
        podman("kube", "play", "--network", name, "-", input=json.dumps(pod).encode())
        return f"{name}-{component}-{component}"

    assert podman("wait", start("migration"), timeout=120) == "0"
    web, worker = start("web"), start("worker")
    (container,) = pods["web"]["containers"]
    url = f"http://{address_of(web)}:{container['ports'][0]['containerPort']}"
    with caller(base_url=url, headers={"Authorization": f"Bearer {ADMIN_KEY}"}) as api:
        wait_until_ready(api)
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert api.get(container[probe]["httpGet"]["path"], headers={"Authorization": ""}).is_success
        train_and_prune(api)
        before = predictions(api)
        for each in (web, worker):
            assert_confined(each)
        podman("kill", "--signal=TERM", web)
        assert predictions(api) == before  # while it drains
    assert podman("wait", web, timeout=60) == "0"
