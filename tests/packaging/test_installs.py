"""Whytree installed as its users install it: in a new environment, and run far from the source."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PINS = ROOT / "constraints.txt"


def run(*command, **how):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def copy_tracked_files(folder):
    """As they stand in the working tree. Links stay links: the package holds the migrations by one."""
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the tracked files, with its wheels. The service's is built from a source archive."""
    copy_tracked_files(folder := tmp_path_factory.mktemp("source"))
    identity = ("-c", "user.name=Whytree", "-c", "user.email=whytree@example.com")
    for words in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "--message", "Source"]):
        run("git", *words, cwd=folder)
    run("make", "wheels", f"PYTHON={sys.executable}", cwd=folder)
    return folder


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs into a new environment, where git is the only program to be found. Returns its scripts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    scripts = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", scripts.parent)
    (scripts / "git").symlink_to(shutil.which("git"))

    def install(requirement):
        pip = (sys.executable, "-m", "pip", "--python", scripts / "python")
        bare = os.environ | {"PATH": str(scripts), "CC": "no-compiler"}
        run(*pip, "install", "--constraint", PINS, "--build-constraint", PINS, requirement, env=bare)
        return scripts

    return install


def installed(scripts):
    listing = "import importlib.metadata as m; print(*(each.name.lower() for each in m.distributions()))"
    return set(run(scripts / "python", "-c", listing).split())


def test_both_packages_have_one_version_and_the_same_needs():
    whole, alone = (
        tomllib.loads((each / "pyproject.toml").read_text())["project"] for each in (ROOT, ROOT / "client")
    )
    assert all(whole[name] == alone[name] for name in ("version", "requires-python", "scripts"))
    assert set(alone["dependencies"]) < set(whole["dependencies"])


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_client_installs_alone_and_calls_a_service(source, install, start_server, monkeypatch, origin):
    (wheel,) = source.glob("dist/whytree_client-*-py3-none-any.whl")
    scripts = install(wheel if origin == "wheel" else f"git+{source.as_uri()}#subdirectory=client")
    assert installed(scripts).isdisjoint({"flask", "numpy", "polars", "psycopg", "sqlalchemy", "whytree"})

    monkeypatch.setenv("WHYTREE_URL", start_server().url)
    command = scripts / "whytree"
    run(command, "train", "--model", "tennis", ROOT / "examples" / "weather.csv", "--target", "Play")
    script = (
        "from whytree import Client; print(Client().predict('tennis', {'Outlook': 'Overcast'})['prediction'])"
    )
    assert run(scripts / "python", "-c", script) == "Yes\n"
    assert "version" in run(command, "--version")
    serving = subprocess.run([command, "serve", "--port", "0"], capture_output=True, text=True)
    assert (serving.returncode, "the client alone" in serving.stderr) == (1, True)


def test_the_wheel_serves_trains_and_predicts_with_no_compiler(source, install, start_server):
    (wheel,) = source.glob("dist/whytree-*manylinux*.whl")
    scripts = install(wheel)
    assert installed(scripts).isdisjoint({"cython", "pandas", "scikit-learn"})

    client = start_server(command=[scripts / "whytree"]).client
    assert client.get("/ready").status_code == 200
    assert client.get("/docs").status_code == 200

    weather = (ROOT / "examples" / "weather.csv").read_bytes()
    trained = client.post(
        "/train?wait=60", data={"model": "tennis", "target": "Play"}, files={"file": ("weather.csv", weather)}
    )
    assert trained.status_code == 201, trained.text
    assert client.get("/models/tennis/rules").json()["total"] == 5

    row = {"Outlook": "Sunny", "Temperature": "Hot", "Humidity": "High", "Wind": "Weak"}
    answer = client.post("/predict", json={"model": "tennis", "row": row}).json()
    assert answer["prediction"] == "No"
    assert [step["text"] for step in answer["explanation"]["path"]] == ["Outlook = Sunny", "Humidity = High"]
