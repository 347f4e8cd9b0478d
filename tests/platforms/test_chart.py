"""The Helm chart, on a real API server of Kubernetes. It has no nodes, so no pod runs."""

import ssl
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.charts import helm, rendered
from tests.servers import WHYTREE, environment, eventually, free_port, program
from whytree.operations.core.context import Service
from whytree.settings import Settings
from whytree.store.backend.migrate import is_migrated

TOKEN = "chart-test-token"
LEAST = {"image": {"name": "whytree:1"}}
MOST = LEAST | {
    "web": {"autoscaling": {"enabled": True}},
    "worker": {"autoscaling": {"enabled": True}},
    "dask": {"scheduler": "tcp://dask:8786"},
    "settings": {"WHYTREE_URL_PREFIX": "/whytree", "WHYTREE_MAX_ROWS": 20_000_000},
    "tolerations": [{"key": "risk", "operator": "Exists"}],
}
PATHS = {
    "Deployment": "apis/apps/v1/{}/deployments",
    "Job": "apis/batch/v1/{}/jobs",
    "Service": "api/v1/{}/services",
    "PodDisruptionBudget": "apis/policy/v1/{}/poddisruptionbudgets",
    "HorizontalPodAutoscaler": "apis/autoscaling/v2/{}/horizontalpodautoscalers",
}


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    folder, (store, peer, port) = tmp_path_factory.mktemp("kubernetes"), (free_port() for _ in range(3))
    (folder / "tokens").write_text(f"{TOKEN},tester,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key"], check=True, capture_output=True)
    commands = {
        "etcd": f"""--listen-client-urls=http://127.0.0.1:{store} --listen-peer-urls=http://127.0.0.1:{peer}
            --advertise-client-urls=http://127.0.0.1:{store}""",
        "kube-apiserver": f"""--etcd-servers=http://127.0.0.1:{store} --bind-address=127.0.0.1 --cert-dir=.
            --secure-port={port} --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --token-auth-file=tokens --service-account-issuer=https://localhost --service-account-key-file=key
            --service-account-signing-key-file=key --service-cluster-ip-range=10.0.0.0/24""",
    }
    with ExitStack() as stack:
        for name, options in commands.items():
            process = stack.enter_context(subprocess.Popen([program(name), *options.split()], cwd=folder))
            stack.callback(process.kill)
        eventually((folder / "apiserver.key").exists, 60)
        client = httpx.Client(
            base_url=f"https://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {TOKEN}"},
            verify=ssl.create_default_context(cafile=folder / "apiserver.crt"),
            timeout=30,
        )

        def is_ready():
            with suppress(httpx.TransportError):
                return client.get("readyz").is_success

        eventually(is_ready, 90)
        labels = {"pod-security.kubernetes.io/warn": "restricted"}
        client.post(
            "api/v1/namespaces", json={"metadata": {"name": "risk", "labels": labels}}
        ).raise_for_status()
        yield client
        client.close()


def complaint(kubernetes, manifest):
    path = PATHS[manifest["kind"]].format("namespaces/risk")
    answer = kubernetes.post(path, json=manifest, params={"dryRun": "All", "fieldValidation": "Strict"})
    return answer.headers.get("Warning") if answer.is_success else answer.text


@pytest.mark.parametrize(("values", "count"), [(LEAST, 5), (MOST, 7)])
def test_kubernetes_takes_every_object_under_its_restricted_standard(kubernetes, values, count):
    linted = helm("lint", "--strict", values=values)
    assert linted.returncode == 0, linted.stdout
    manifests = rendered(values)
    assert [complaint(kubernetes, each) for each in manifests] == [None] * count

    deployment = next(each for each in manifests if each["kind"] == "Deployment")
    del deployment["spec"]["template"]["spec"]["securityContext"]
    eventually(lambda: "runAsNonRoot" in (complaint(kubernetes, deployment) or ""))
    assert "unknown field" in complaint(kubernetes, deployment | {"specs": {}})


def test_each_container_gets_a_command_and_settings_that_the_service_has(monkeypatch):
    settings = {}
    for manifest in rendered(MOST):
        for container in manifest["spec"].get("template", {}).get("spec", {}).get("containers", ()):
            with monkeypatch.context() as patch:
                for each in container["env"]:
                    patch.setenv(each["name"], each.get("value", ""))
                settings[container["args"][0]] = Settings.from_environment()
            assert container["securityContext"]["readOnlyRootFilesystem"]
    assert set(settings) == {"serve", "worker", "migrate"}
    web = settings["serve"]
    assert (web.job_workers, web.drain_seconds, web.url_prefix, web.max_rows) == (
        0,
        15,
        "/whytree",
        20_000_000,
    )
    assert (settings["worker"].dask_scheduler, web.dask_scheduler) == ("tcp://dask:8786", "")


def test_the_migrations_command_makes_the_schema(tmp_path):
    subprocess.run([*WHYTREE, "migrate"], env=environment(home=tmp_path), check=True)
    assert is_migrated(Service(Settings(home=tmp_path)).database)


def test_the_service_monitor_finds_the_service_and_brings_a_key():
    by_kind = {
        each["kind"]: each
        for each in rendered(
            LEAST | {"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}}
        )
    }
    monitor, service = by_kind["ServiceMonitor"], by_kind["Service"]
    (endpoint,) = monitor["spec"]["endpoints"]
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["authorization"]["credentials"] == {"name": "whytree", "key": "METRICS_KEY"}


@pytest.mark.parametrize(
    ("values", "words"),
    [({}, "Set image.name"), (LEAST | {"settings": {"WHYTREE_ADMIN_KEY": "x"}}, "belongs in the Secret")],
)
def test_values_that_cannot_work_are_refused(values, words):
    assert words in helm("template", "risk", values=values).stderr
