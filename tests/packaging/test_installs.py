"""Whytree installed as its users install it: in a new environment, and run far from the source."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PINS = ROOT / "constraints.txt"


def run(*command):
    subprocess.run(command, check=True)


def source_archive(folder):
    """Made from the files that git tracks, as they stand in the working tree.

    So one build shows that both a clone and a source archive hold all that an install needs.
    """
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    for name in tracked:
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", folder)
    (built,) = folder.glob("dist/*.tar.gz")
    return built


def test_an_installed_whytree_migrates_trains_and_predicts(tmp_path, monkeypatch, start_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    scripts = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", scripts.parent)
    pip = (sys.executable, "-m", "pip", "--python", scripts / "python")
    run(
        *pip, "install", "--constraint", PINS, "--build-constraint", PINS, source_archive(tmp_path / "source")
    )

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
