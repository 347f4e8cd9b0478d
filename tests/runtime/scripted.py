"""The `whytree` command with one more kind of job, which does what its request says.

Everything around that job is real: the route, the queue, the workers and the database.
"""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

from whytree.api.app import BLUEPRINTS
from whytree.api.common.bodies import json_body
from whytree.api.common.routing import Blueprint
from whytree.api.core.jobs import starts_job
from whytree.cli import main
from whytree.operations.job_kinds import KINDS, Kind
from whytree.problems import Conflict, Invalid
from whytree.store.models import next_version_number

COMMAND = (sys.executable, __file__)

blueprint = Blueprint("Scripted", "A job for tests.")


@blueprint.post("/scripted", role="train")
@starts_job(blueprint, "scripted")
def start():
    script = json_body()

    def prepare(session):
        if script.get("refuse") == "at once":
            next_version_number(session, script["counter"])
            raise Invalid("refused", "Refused at once.")
        return script, []

    return prepare


def run(service, script, progress):
    if "pids" in script:
        with Path(script["pids"]).open("a") as pids:
            pids.write(f"{os.getpid()} {os.getppid()}\n")
    progress(0.5)
    ballast = b"x" * script.get("mebibytes", 0) * 2**20
    if script.get("stuck"):
        ctypes.PyDLL(None).sleep(600)  # compiled code that keeps the GIL
    while "until" in script and not Path(script["until"]).exists():
        time.sleep(0.01)
    if script.get("die"):
        os.kill(os.getpid(), signal.SIGKILL)
    if script.get("bug"):
        raise KeyError("private value")
    if script.get("refuse") == "in the job":
        raise Invalid("refused", "Refused in the job.", field="target")

    def commit(session):
        number = next_version_number(session, script["counter"])
        if script.get("refuse") == "in the commit":
            raise Conflict("refused", "Refused in the commit.")
        return {"number": number, "committing_at": time.time(), "held": len(ballast), "nice": os.nice(0)}

    return commit


if __name__ == "__main__":
    KINDS["scripted"] = Kind(run, adds_version=True)
    BLUEPRINTS.append(blueprint)
    main()
