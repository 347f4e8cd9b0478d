"""Forked children that never outlive their parent."""

import ctypes
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import ClassVar, NoReturn

import structlog

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1


class StopRequest:
    """Becomes true on Ctrl-C, SIGTERM or a closed terminal."""

    def __init__(self) -> None:
        self._made = False
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._make)

    def _make(self, _number: int, _frame: object) -> None:
        self._made = True

    def __bool__(self) -> bool:
        return self._made


class Child:
    """Runs `function` in a fork, and sends itself `when_orphaned` should the parent die.

    Parent and child each hold one end of a socket pair, the lifeline. Nothing is ever written to it:
    an end becomes readable when the other process is gone, however it went.

    The child must neither use nor close a connection of its parent's, so empty the parent's pool first.
    The parent must never have run a Polars query.
    """

    _lifelines: ClassVar[set[socket.socket]] = set()

    def __init__(self, function: Callable[[], None], *, when_orphaned: signal.Signals) -> None:
        self._lifeline, childs_end = socket.socketpair()
        self._lifelines.add(self._lifeline)
        self.exit_code: int | None = None
        sys.stdout.flush()
        # Held back, or one that arrived just after the fork would go to the parent's handler and be lost.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self.pid = os.fork()
            if self.pid == 0:
                self._live(function, childs_end, when_orphaned)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        childs_end.close()

    def _live(self, function: Callable[[], None], lifeline: socket.socket, orphaned: int) -> NoReturn:
        def watch_parent() -> None:
            lifeline.recv(1)
            os.kill(os.getpid(), orphaned)

        code = 1
        try:
            while self._lifelines:
                self._lifelines.pop().close()
            self._lifelines.add(lifeline)
            # Out of the terminal's reach, so that on Ctrl-C the parent decides who stops, and how.
            # Not a new session: Linux shares the CPU evenly among those, whatever their niceness.
            os.setpgid(0, 0)
            threading.Thread(target=watch_parent, daemon=True).start()
            if sys.platform == "linux":  # that thread cannot run while compiled code keeps the GIL
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(orphaned))
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            function()
            code = 0
        except SystemExit as leaving:
            code = leaving.code if isinstance(leaving.code, int) else 0
        except BaseException:
            structlog.get_logger().exception("process failed")
        finally:
            os._exit(code)

    def has_ended(self, *, within: float = 0.0) -> bool:
        """Wait up to `within` seconds for the child to end."""
        if self.exit_code is None:
            is_leaving = select.select([self._lifeline], [], [], within)[0]
            self._collect(0 if is_leaving else os.WNOHANG)
        return self.exit_code is not None

    def send(self, number: signal.Signals) -> None:
        if self.exit_code is None:
            os.kill(self.pid, number)

    def kill(self) -> None:
        if self.exit_code is None:
            os.kill(self.pid, signal.SIGKILL)
            self._collect(0)

    @property
    def failure(self) -> str | None:
        """How the child ended, to follow its name in a sentence; None if it ended well."""
        if not self.exit_code:
            return None
        if self.exit_code < 0:
            return f"was ended by signal {-self.exit_code} ({signal.strsignal(-self.exit_code)})"
        return f"exited with status {self.exit_code}"

    def _collect(self, options: int) -> None:
        pid, status = os.waitpid(self.pid, options)
        if pid:
            self.exit_code = os.waitstatus_to_exitcode(status)
            self._lifelines.remove(self._lifeline)
            self._lifeline.close()
