"""Watching the processes of a scripted job."""

import subprocess

from tests.servers import eventually


def living_parents():
    """The parent of every process that has not ended."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = (line.split() for line in table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def family_of(pid):
    parents, family = living_parents(), {pid}
    while children := {child for child, parent in parents.items() if parent in family} - family:
        family |= children
    return family


def have_ended(*pids):
    return not living_parents().keys() & set(pids)


class HeldJob:
    """A job that keeps running until it is released."""

    def __init__(self, client, folder, **script):
        self._pids, self._gate = folder / "pids", folder / "gate"
        self._pids.touch()
        self.script = {"counter": str(folder), "pids": str(self._pids), "until": str(self._gate), **script}
        self.answer = client.post(
            "/scripted?wait=0", json=self.script, headers={"Idempotency-Key": folder.name}
        )
        self.url = self.answer.headers["Location"]

    def processes(self, attempt=1):
        """The ids of the job's process and of its worker, once that attempt has begun."""
        lines = eventually(lambda: self._pids.read_text().splitlines()[attempt - 1 :])
        return [int(pid) for pid in lines[0].split()]

    def release(self):
        self._gate.touch()

    def finish(self, client):
        self.release()
        return client.get(self.url, params={"wait": 30}).json()
