"""With no setting, a job may take a share of the memory. The kernel's files are stood in for by a folder."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.api.calls import refused, succeeded
from tests.runtime.held import HeldJob
from tests.servers import Server, eventually
from whytree.jobs import cgroups
from whytree.jobs.cgroups import Memory, MemoryGauge
from whytree.jobs.memory import excess, pause

MIB = 2**20
IN_CONTAINER = """
import pathlib, runpy
from whytree.jobs import cgroups, memory
cgroups.MOUNT = pathlib.Path({folder!r})
cgroups.MEMBERSHIPS, memory.KERNEL_COUNTERS = cgroups.MOUNT / "self", cgroups.MOUNT / "vmstat"
runpy.run_module("tests.runtime.scripted", run_name="__main__")
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "next").write_text(f"{content}\n")
        (folder / "next").replace(folder / name)


@pytest.fixture
def gauge_of(tmp_path, monkeypatch):
    def gauge_of(files):
        write(tmp_path, files)
        monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
        monkeypatch.setattr(cgroups, "MEMBERSHIPS", tmp_path / "self")
        return MemoryGauge()

    return gauge_of


def test_the_tightest_group_counts_in_cgroup_v2_and_cached_files_are_available(gauge_of):
    files = {
        "self": "0::/system.slice/whytree.service",
        "system.slice/whytree.service/memory.max": "max",
        "system.slice/memory.max": 200 * MIB,
        "system.slice/memory.current": 190 * MIB,
        "system.slice/memory.stat": f"anon {70 * MIB}\nactive_file {20 * MIB}\ninactive_file {100 * MIB}",
    }
    assert gauge_of(files).read() == Memory(200 * MIB, 130 * MIB)


def test_a_container_sees_its_cgroup_v1_limit_at_the_top(gauge_of):
    files = {
        "self": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/",
        "memory/memory.limit_in_bytes": 200 * MIB,
        "memory/memory.usage_in_bytes": 150 * MIB,
        "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {50 * MIB}",
    }
    assert gauge_of(files).read() == Memory(200 * MIB, 100 * MIB)


@pytest.mark.parametrize("files", [{}, {"self": "4:memory:/", "memory/memory.limit_in_bytes": 2**63 - 4096}])
def test_without_a_limit_the_machines_memory_counts(gauge_of, files):
    assert gauge_of(files).read().total == psutil.virtual_memory().total


def test_a_job_is_watched_more_closely_near_any_of_its_limits():
    total = 24_000 * MIB
    assert pause(Memory(total, 23_000 * MIB), held=100 * MIB, limit_mb=None) == 0.25
    assert pause(Memory(total, 23_000 * MIB), held=100 * MIB, limit_mb=500) == 0.02
    assert pause(Memory(total, 6_000 * MIB), held=17_900 * MIB, limit_mb=None) == 0.02
    assert pause(Memory(total, 3_100 * MIB), held=100 * MIB, limit_mb=None) == 0.02


def test_when_jobs_together_use_memory_up_the_large_one_ends_and_the_small_one_goes_on():
    short = Memory(8000 * MIB, 900 * MIB)
    assert excess(short, held=4000 * MIB, grown=3900 * MIB, limit_mb=None).code == "job_out_of_memory"
    assert excess(short, held=300 * MIB, grown=200 * MIB, limit_mb=None) is None


@pytest.mark.parametrize("limit_mb", [0, 7900])
def test_the_setting_takes_the_place_of_the_share(limit_mb):
    assert excess(Memory(8000 * MIB, MIB), held=7800 * MIB, grown=7700 * MIB, limit_mb=limit_mb) is None


@pytest.fixture(scope="module")
def container(new_storage, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cgroup")
    write(folder, {"self": "0::/", "memory.max": 480 * MIB, "vmstat": "oom_kill 3"})
    command = [sys.executable, "-c", IN_CONTAINER.format(folder=str(folder))]
    server = Server(command=command, workers=1, job_workers=1, **new_storage())
    yield server.client, folder
    server.stop()


def test_a_job_over_its_share_fails_and_the_service_goes_on(container, tmp_path):
    client, _ = container
    problem = refused(client.post("/scripted", json={"mebibytes": 400, "until": str(tmp_path / "never")}))
    assert problem["code"] == "job_out_of_memory"
    assert "more than 360 MiB of memory, its share of the 480 MiB" in problem["detail"]
    assert succeeded(client.post("/scripted", json={"counter": "c", "mebibytes": 50}))["held"] == 50 * MIB


def test_a_job_within_its_share_fails_if_others_have_left_too_little(container, tmp_path):
    client, folder = container
    write(folder, {"memory.current": 450 * MIB})
    answer = client.post("/scripted", json={"mebibytes": 100, "until": str(tmp_path / "never")})
    write(folder, {"memory.current": 0})
    assert "when fewer jobs run" in refused(answer)["detail"]


@pytest.mark.skipif(sys.platform != "linux", reason="rests on Linux's choice of what to kill")
def test_the_kernel_would_kill_a_job_first_and_the_job_then_says_why(container, tmp_path):
    client, folder = container
    job = HeldJob(client, tmp_path)
    process, _ = job.processes()
    assert Path(f"/proc/{process}/oom_score_adj").read_text() == "1000\n"
    eventually(lambda: client.get(job.url).json()["progress"])
    write(folder, {"vmstat": "oom_kill 4"})
    os.kill(process, signal.SIGKILL)
    assert job.finish(client)["error"]["code"] == "job_out_of_memory"
