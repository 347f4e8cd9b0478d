import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.runtime.held import HeldJob, family_of, have_ended
from tests.runtime.scripted import COMMAND
from tests.servers import WHYTREE, environment, eventually


def refusal(*arguments, **settings):
    ended = subprocess.run(
        [*WHYTREE, "serve", *arguments],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_stopping_leaves_no_process_and_costs_a_running_job_no_attempt(start_server, tmp_path, how):
    server = start_server(command=COMMAND, job_attempts=1)
    job = HeldJob(server.client, tmp_path)
    job.processes()
    family = family_of(server.process.pid)
    os.killpg(server.process.pid, how)  # as a terminal does
    assert server.process.wait(30) == 0
    assert have_ended(*family)
    server.restart()
    assert job.finish(server.client)["result"]["number"] == 1


def test_a_killed_service_leaves_no_process_and_loses_no_job(start_server, tmp_path):
    server = start_server(command=COMMAND)
    job = HeldJob(server.client, tmp_path)
    job.processes()
    family = family_of(server.process.pid)
    server.stop(signal.SIGKILL)
    eventually(lambda: have_ended(*family))
    server.start()
    assert job.finish(server.client)["result"]["number"] == 1


def test_a_call_that_waits_for_a_job_gets_its_202_when_the_service_stops(start_server, tmp_path):
    server = start_server(command=COMMAND)
    script = {"pids": str(tmp_path / "pids"), "until": str(tmp_path / "never")}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.client.post, "/scripted?wait=60", json=script)
        eventually((tmp_path / "pids").exists)
        server.process.terminate()
        assert waiting.result().status_code == 202


def test_an_address_or_a_body_over_its_limit_is_a_problem_even_without_a_stated_length(start_server):
    server = start_server(command=COMMAND, max_body_mb=1)
    assert server.client.get("/jobs", params={"kind": "a" * 9000}).json()["code"] == "uri_too_long"
    # Cut off at the limit, this would still be valid JSON.
    body = b'{"counter": "c"}' + b" " * 2**20
    for content in (body, iter([body])):
        answer = httpx.post(f"{server.url}/scripted", content=content, timeout=90, trust_env=False)
        assert answer.status_code == 413
        assert "WHYTREE_MAX_BODY_MB" in answer.json()["detail"]


def test_a_busy_port_is_named_with_the_cure(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = refusal("--port", str(port), home=tmp_path)
    assert f"Port {port} is already in use" in message
    assert "--port" in message


def test_a_home_that_is_no_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert "WHYTREE_HOME" in refusal("--port", "0", home=tmp_path / "file")


def test_the_application_starts_without_loading_onnx():
    check = "import sys, whytree.api.app; sys.exit('onnx' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
