"""A web replica and two workers, and the ways to kill them."""

import signal
import subprocess
from contextlib import suppress

import psutil

from tests.servers import WHYTREE, Server, environment, eventually

# A short lease keeps the run brief, and no job is to be given up for being unlucky.
SETTINGS = {"job_workers": 0, "job_lease_seconds": 2, "job_attempts": 1000}


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def kill(process):
    """False if it had ended already."""
    with suppress(psutil.NoSuchProcess):
        if process.status() != psutil.STATUS_ZOMBIE:
            process.kill()
            return True
    return False


class Deployment:
    def __init__(self, random, postgres=None, **storage):
        self._random, self._postgres, self._settings = random, postgres, SETTINGS | storage
        self.web = Server(**self._settings)
        self._workers = [self._new_worker(), self._new_worker()]
        self.faults = [self.kill_job, self.kill_worker, self.kill_web_worker, self.kill_everything]
        self.faults.append(self.kill_large_request)
        if postgres:
            self.faults.append(self.crash_database)

    def stop(self):
        self.web.stop()
        for worker in self._workers:
            worker.terminate()
            worker.wait(30)

    def busy_worker(self):
        busy = eventually(lambda: [worker for worker in self._workers if descendants(worker)], 60)
        return self._random.choice(busy)

    def kill_job(self):
        eventually(lambda: any(kill(job) for job in descendants(self.busy_worker())))

    def kill_worker(self):
        worker = self.busy_worker()
        worker.kill()
        worker.wait()
        self._workers[self._workers.index(worker)] = self._new_worker()

    def kill_web_worker(self):
        eventually(lambda: any(map(kill, self._grandchildren(of_gunicorn=True))))

    def kill_large_request(self):
        """Its process, or the bulk worker that runs that."""
        is_worker = self._random.random() < 0.5

        def killed():
            with suppress(psutil.NoSuchProcess):
                found = self._grandchildren(of_gunicorn=False)
                return any(kill(psutil.Process(each.ppid()) if is_worker else each) for each in found)

        eventually(killed, 60)

    def _grandchildren(self, *, of_gunicorn):
        """The service's other children are its bulk workers, which do not listen."""
        for child in psutil.Process(self.web.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                own = child.children()
                if any(each.status == psutil.CONN_LISTEN for each in child.net_connections()) == of_gunicorn:
                    yield from own

    def kill_everything(self):
        for root in (*self._workers, self.web.process):
            for process in (psutil.Process(root.pid), *descendants(root)):
                kill(process)
            root.wait()
        self.web.stop(signal.SIGKILL)
        self._workers = [self._new_worker(), self._new_worker()]
        self.web.start()

    def crash_database(self):
        self._postgres.restart()

    def _new_worker(self):
        return subprocess.Popen([*WHYTREE, "worker"], env=environment(**self._settings))
