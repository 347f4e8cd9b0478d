"""The Helm chart, through Helm itself."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.servers import program

CHART = Path(__file__).parents[1] / "charts/whytree"


def helm(*arguments, values):
    command = [program("helm"), *arguments, CHART, "--values=-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def rendered(values):
    done = helm("template", "risk", values=values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]
