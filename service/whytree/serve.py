"""Starting, watching and stopping the service's processes.

    whytree serve
    ├── gunicorn ── web workers
    ├── bulk workers ── one child per large request
    └── job workers ── one child per running job

This process imports everything once and forks the rest, so it never handles a request or a table.
"""

import ctypes
import errno
import gc
import mmap
import os
import platform
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import structlog
from flask import Flask
from gunicorn import util as gunicorn_util
from gunicorn.app.base import BaseApplication
from sqlalchemy.exc import DatabaseError

from whytree.api.app import create_app
from whytree.api.common.capacity import STALL_SECONDS
from whytree.api.common.errors import status_response
from whytree.api.core.handing_over import take_over
from whytree.api.core.metrics import shared_between_processes
from whytree.api.core.sorting import Sorter
from whytree.console.app import beside, create_console
from whytree.jobs.bulk import BulkQueue, Perform
from whytree.jobs.processes import Child, StopRequest
from whytree.logs import start_logging
from whytree.operations.core.background import repeat
from whytree.operations.core.context import Service
from whytree.operations.core.keys import provide_first_key
from whytree.operations.job_kinds import worker_for
from whytree.operations.monitoring.schedules import keep_monitoring
from whytree.operations.serving.decisions import keep_expiring
from whytree.problems import Unavailable
from whytree.scratch import remove_abandoned_folders
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate
from whytree.store.backend.sqlite import OTHERS_RIGHTS

# How long requests under way get to finish when the service stops.
GRACE_SECONDS = 10
_M_ARENA_MAX = -8

log = structlog.get_logger()


def serve(settings: Settings, announce: Callable[[str, str | None], None]) -> None:
    """Run until told to stop. `announce` gets the service's address, and the first key if it was made now."""
    stop = StopRequest()
    with _listen(settings.host, settings.port) as listener, shared_between_processes():
        service = prepare(settings, stop)
        app, queue = create_app(service), BulkQueue()
        routes = beside(app.extensions["monitor"].inner, create_console(service))
        is_draining = mmap.mmap(-1, 1)  # one byte, which the web workers share
        web = partial(_run_web, app, Sorter(routes, app, queue), listener, is_draining)
        bulk = partial(_run_bulk, queue, partial(take_over, app, routes), settings, listener)
        job = partial(_run_jobs, service, listener)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        announce(f"http://{host}:{listener.getsockname()[1]}", provide_first_key(service))
        service.database.disconnect()
        gc.freeze()  # or each fork's collector would go through all that is imported, and copy its pages
        first, last = [web, *[job] * settings.job_workers], [bulk] * settings.bulk_workers
        _supervise(first, last, stop, listener, partial(_drain, is_draining, settings.drain_seconds))


def _drain(is_draining: mmap.mmap, seconds: int) -> None:
    """A balancer takes a while to send no more connections. Meanwhile each is closed after its answer."""
    is_draining[0] = True
    time.sleep(seconds)


def work(settings: Settings) -> None:
    """Run jobs, one at a time, until told to stop."""
    worker_for(prepare(settings, StopRequest())).run()


def prepare(settings: Settings, stop: StopRequest) -> Service:
    os.umask(OTHERS_RIGHTS)  # for every file that we or our libraries make
    start_logging(settings)
    try:
        service = Service(settings)
        _wait_for_database(service, stop)
        migrate(service.database)
    except (OSError, DatabaseError) as error:
        reason = error.orig if isinstance(error, DatabaseError) else error.strerror
        if settings.database_url:
            detail = f"Cannot use the database that WHYTREE_DATABASE_URL names: {reason}"
            raise Unavailable("database_unavailable", detail) from error
        detail = f"Cannot keep data in '{settings.home}': {reason}. Set WHYTREE_HOME to another folder."
        raise Unavailable("home_unusable", detail) from error
    service.database.disconnect()
    return service


def _wait_for_database(service: Service, stop: StopRequest) -> None:
    seconds = service.settings.database_wait_seconds
    deadline = time.monotonic() + seconds
    if service.database.is_away():
        log.warning(f"waiting up to {seconds} s for the database (WHYTREE_DATABASE_WAIT_SECONDS)")
    while not stop and time.monotonic() < deadline and service.database.is_away():
        time.sleep(0.2)
    if stop:
        sys.exit(0)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            detail = f"Port {port} is already in use. Stop what is using it, or choose another with --port."
        else:
            detail = f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        raise Unavailable("cannot_listen", detail) from error
    # gunicorn would give a thread for ever to a client that stalls in its headers. Connections inherit this.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", STALL_SECONDS, 0))
    return listener


def _supervise(
    first: Sequence[Callable[[], None]],
    last: Sequence[Callable[[], None]],
    stop: StopRequest,
    listener: socket.socket,
    drain: Callable[[], None],
) -> None:
    """Keep one child running for each function. The `last` serve the `first`, so they stop after them."""
    functions = [*first, *last]
    children = [Child(function, when_orphaned=signal.SIGTERM) for function in functions]
    try:
        while not stop:
            for place, child in enumerate(children):
                if child.has_ended() and not stop:
                    log.warning("replacing a process", pid=child.pid, reason=child.failure)
                    time.sleep(0.5)  # so that one which cannot start does not spin
                    children[place] = Child(functions[place], when_orphaned=signal.SIGTERM)
            time.sleep(0.05)
        drain()
    finally:
        listener.close()
        for child in children[: len(first)]:
            child.send(signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS + 2
        for child in children[: len(first)]:
            child.has_ended(within=max(deadline - time.monotonic(), 0))
        for child in children:
            child.kill()


def _run_jobs(service: Service, listener: socket.socket) -> None:
    listener.close()
    worker_for(service).run()


def _run_bulk(queue: BulkQueue, perform: Perform, settings: Settings, listener: socket.socket) -> None:
    listener.close()
    queue.serve(perform, settings)


def _run_web(app: Flask, sorter: Sorter, listener: socket.socket, is_draining: mmap.mmap) -> None:
    if platform.libc_ver()[0] == "glibc":  # or every thread keeps a heap as large as its largest request
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    service, gate = sorter.service, sorter.gate
    app.extensions["monitor"].inner = gate  # the monitor is outermost, so it logs what the gate turns away

    def start_worker(worker: Any) -> None:
        service.needs_thread_back = lambda: not worker.alive or gate.is_crowded()
        repeat(service.recent.refresh, every_seconds=1)
        # A killed process may have left temporary files, or erased data that is not yet wiped.
        repeat(remove_abandoned_folders, every_seconds=60)
        repeat(service.database.finish_erasing, every_seconds=60, warning="erasure not finished yet")
        keep_expiring(service)
        keep_monitoring(service)

    def start_request(_worker: Any, request: Any) -> None:
        if is_draining[0]:
            request.force_close()

    options = {
        "bind": f"fd://{listener.detach()}",
        "worker_class": "gthread",
        "workers": service.settings.workers,
        "threads": service.settings.threads,
        "on_starting": _share_log,
        "post_worker_init": start_worker,
        "pre_request": start_request,
        "forwarded_allow_ips": "",  # by default it would let any caller on loopback set the path's prefix
        "graceful_timeout": GRACE_SECONDS,
        # Longer than clients and proxies keep an idle connection, or a request could meet one being closed.
        "keepalive": 75,
        "limit_request_line": 8190,  # as in nginx; the options of a wide table make a long query
        "control_socket_disable": True,
        "loglevel": "warning",
    }
    # gunicorn has no setting or hook for either patch. It answers a request that it cannot parse in HTML,
    # where our callers expect a problem document.
    gunicorn_util.write_error = _write_problem
    # And it waits up to 2 s for a client to hang up, in the one thread that hands out all requests.
    gunicorn_util.close_graceful = partial(_in_background, gunicorn_util.close_graceful)
    _Gunicorn(app, options).run()


def _share_log(arbiter: Any) -> None:
    """Sends gunicorn's entries to our log. Its `logconfig_dict` would also turn on its access log."""
    arbiter.log.error_log.handlers.clear()
    arbiter.log.error_log.propagate = True


def _in_background(close: Callable[[socket.socket], None], client: socket.socket) -> None:
    threading.Thread(target=close, args=(client,), daemon=True).start()


def _write_problem(client: socket.socket, status: int, reason: str, message: str) -> None:
    response = status_response(status, reason, message or reason)
    head = f"HTTP/1.1 {status} {reason}\r\nConnection: close\r\n{response.headers}"
    gunicorn_util.write_nonblock(client, head.encode() + response.get_data())


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self._app = app
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app
