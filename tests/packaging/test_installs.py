"""Whytree installed as its users install it: in a new environment, and run far from the source."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PINS = ROOT / "constraints.txt"


def run(*command):
    subprocess.run(command, check=True)


def wheel(folder):
    """Built from the working tree by way of a source archive, so that must be complete too."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


def git_url(_folder):
    """The last commit."""
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_whytree_migrates_trains_and_predicts(source, tmp_path, monkeypatch, start_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    scripts = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", scripts.parent)
    pip = (sys.executable, "-m", "pip", "--python", scripts / "python")
    run(*pip, "install", "--constraint", PINS, "--build-constraint", PINS, source(tmp_path / "dist"))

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
