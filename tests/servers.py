"""Real Whytree processes for tests. They start afresh, because a fork of pytest would hang in Polars."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

from whytree.settings import variable_of
from whytree.store.schema import metadata

WHYTREE = (sys.executable, "-m", "whytree")
_PATHS = json.loads((Path(__file__).parents[1] / "docs/openapi.json").read_text())["paths"]
_JOB_ROUTES = tuple(path for path, own in _PATHS.items() if "202" in own.get("post", {}).get("responses", ()))


def caller(app=None, **options):
    """An HTTP client that is patient enough for a busy machine. It calls `app` inside this process."""
    inside = {"transport": httpx.WSGITransport(app), "base_url": "http://localhost"} if app else {}
    return httpx.Client(
        **inside | options, timeout=90, trust_env=False, event_hooks={"request": [_wait_long]}
    )


def _wait_long(request):
    """Unless a test says otherwise, a call that starts a job waits for as long as the service allows."""
    if (
        request.url.path.endswith(_JOB_ROUTES)
        and request.method == "POST"
        and "wait" not in request.url.params
    ):
        request.url = request.url.copy_add_param("wait", "60")


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WHYTREE_")}
    # On a busy machine, jobs that gave way to every other test would crawl.
    settings.setdefault("job_niceness", 0)
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start compiles the whole package again
    return inherited | {variable_of(name): str(value) for name, value in settings.items()}


def program(name):
    """Debian keeps servers off the PATH, and .ci/run puts what Debian lacks in .venv/programs."""
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:{sys.prefix}/programs/bin")
    assert found, f"This test needs the program {name}. docs/contributing.md says where to get it."
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def empty_tables(service):
    with service.database.write() as session:
        for table in reversed(metadata.sorted_tables):
            session.execute(table.delete())


def bytes_in(folder):
    """Every file's content. Another process reads it: closing a file here would drop our SQLite's locks."""
    return subprocess.check_output(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"])


def eventually(check, seconds=60):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


class Server:
    """`whytree serve` on a free port. `client` and `url` change with every start."""

    def __init__(self, home, command=WHYTREE, **settings):
        self.home, self._command = home, command
        self._environment = environment(home=home, **settings)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [*self._command, "serve", "--port", "0"],
            env=self._environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        announced = re.search(r"http://\S+", self.process.stdout.readline())
        assert announced, "the service did not start; see its stderr"
        self.url = announced[0]
        self.client = caller(base_url=self.url)

    def stop(self, how=signal.SIGTERM):
        self.client.close()
        self.process.send_signal(how)
        self.process.stdout.close()
        return self.process.wait(60)

    def restart(self):
        self.stop()
        self.start()
