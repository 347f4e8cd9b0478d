"""Calling podman, and what every way of running the image must show."""

import secrets
import ssl
import subprocess
from pathlib import Path

import httpx

from tests.servers import eventually

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
IMAGE = "localhost/whytree-test"
ADMIN_KEY = secrets.token_urlsafe(32)
PENGUINS = (ROOT / "examples" / "penguins.csv").read_bytes()


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def podman(*arguments, **options):
    return run("podman", *arguments, **options).decode().strip()


def succeeds(*arguments):
    return subprocess.run(["podman", *arguments], capture_output=True).returncode == 0


def build(folder, image, *options):
    podman(
        *("build", "--format=docker", "--layers", "--network=host", "--ulimit=nofile=4096:4096"),
        f"--volume={ssl.get_default_verify_paths().cafile}:/etc/ssl/certs/ca-certificates.crt:ro",
        "--build-arg=PYTHON_IMAGE=localhost/whytree-stand-in-python",
        *(*options, "--tag", image, folder),
    )


def wait_until_ready(api):
    def is_ready():
        try:
            return api.get("/ready").status_code == 200
        except httpx.TransportError:
            return False

    eventually(is_ready, seconds=120)


def train_and_prune(api, model="sex"):
    fields = {"model": model, "target": "sex", "algorithm": "cart", "validation_fraction": "0.3"}
    fields["params"] = '{"pruning": "none"}'
    trained = api.post("/train", data=fields, files={"file": ("penguins.csv", PENGUINS)})
    assert trained.status_code == 201, trained.text
    pruned = api.post("/prune", json={"model": model, "method": "reduced_error"})
    assert pruned.status_code == 201, pruned.text


def predictions(api):
    """What the full and the pruned version say of one penguin, with their explanations."""
    columns = PENGUINS.decode().splitlines()[0].split(",")
    row = dict.fromkeys(set(columns) - {"sex"}) | {"species": "Gentoo", "body_mass_g": 5800}
    answers = [api.post("/predict", json={"model": "sex", "version": n, "row": row}).json() for n in (1, 2)]
    assert [answer.get("prediction") for answer in answers] == ["male", "male"], answers
    return [(answer["probabilities"], answer["explanation"]) for answer in answers]


def assert_confined(container):
    def shell(script):
        return podman("exec", container, "sh", "-c", script)

    assert shell("id -u") == "10001"
    assert shell("findmnt --noheadings --output OPTIONS /").startswith("ro,")
    assert shell("grep CapBnd /proc/self/status").split()[1] == "0" * 16
    assert shell("for tool in cc gcc clang ld cython; do command -v $tool || true; done") == ""
    assert shell("touch /tmp/probe && findmnt --noheadings --output FSTYPE /tmp") != "tmpfs"
