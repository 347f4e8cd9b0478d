"""Whytree installed as its users install it: in a new environment, and run far from the source."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PINS = ROOT / "constraints.txt"


def run(*command):
    subprocess.run(command, check=True)


def copy_tracked_files(folder):
    """As they stand in the working tree. Links stay links: the package holds the migrations by one."""
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)


def source_archive(folder):
    """Made from the tracked files, so that one build shows both a clone and an archive to be complete."""
    copy_tracked_files(folder)
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", folder)
    (built,) = folder.glob("dist/*.tar.gz")
    return built


def test_an_installed_whytree_migrates_trains_and_predicts(tmp_path, monkeypatch, start_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    scripts = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", scripts.parent)
    pip = (sys.executable, "-m", "pip", "--python", scripts / "python")
    archive = source_archive(tmp_path / "source")
    run(*pip, "install", "--constraint", PINS, "--build-constraint", PINS, archive)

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
