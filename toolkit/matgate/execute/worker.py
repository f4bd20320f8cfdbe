"""A worker process, seen from the main process. A crash or a hang in it costs one case."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from multiprocessing.connection import Connection

from matgate.execute.messages import CheckRequest, Opened, OpenRequest, TimeRequest
from matgate.execute.stopwatch import STOPWATCH_BYTES, Stopwatch
from matgate.processes import Children, describe_exit, killed_from_outside
from matgate.records.benchmarks import Sample
from matgate.records.observation import Observation, errored, failed_at

_OPEN_SECONDS = 60
_ORACLE_SECONDS = 3600
_POLL_SECONDS = 0.25
# There is a worker for each core, so BLAS must not start threads of its own.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "IREE_PY_RUNTIME": "default",
    # Fresh pages from the system cost more than the arithmetic on them, so glibc is to keep what is freed.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


class Worker:
    """Starts its process at once, without waiting for it, and again after `stop`."""

    def __init__(self, children: Children, request: OpenRequest) -> None:
        self.uri = request.uri
        self._children = children
        self._request = request
        self._resources = ExitStack()
        self._opened: Opened | Observation | None = None
        self._start()

    def ready(self) -> Opened | Observation:
        """Waits until the device is open, or gives the error that kept it shut."""
        if self._stopped:
            self._start()
        if self._opened is None:
            reply = self._receive(_OPEN_SECONDS, _OPEN_SECONDS)
            assert isinstance(reply, Opened | Observation)
            self._opened = reply
        return self._opened

    def check(self, request: CheckRequest, timeout: float) -> Observation:
        if isinstance(opened := self.ready(), Observation):
            return opened
        self._send(request)
        reply = self._receive(_ORACLE_SECONDS, timeout)
        assert isinstance(reply, Observation)
        return reply

    def time(self, request: TimeRequest, timeout: float) -> list[Sample] | Observation:
        if isinstance(opened := self.ready(), Observation):
            return opened
        self._send(request)
        reply = self._receive(_ORACLE_SECONDS, timeout)
        assert isinstance(reply, list | Observation)
        return reply

    def pause(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def stop(self) -> None:
        self._stopped = True
        self._resources.close()

    def _start(self) -> None:
        self._stopped = False
        self._opened = None
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = socket.socketpair()
        self._connection = self._resources.enter_context(Connection(ours.detach()))
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(STOPWATCH_BYTES)
            self._stopwatch = Stopwatch(shared.fileno())
            descriptors = [theirs.fileno(), shared.fileno()]
            starting = self._children.start(
                [sys.executable, "-P", "-m", "matgate.execute.worker_main", *map(str, descriptors)],
                pass_fds=descriptors,
                env=os.environ | _ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )
            self._process = self._resources.enter_context(starting)
        self._send(self._request)

    def _send(self, request: OpenRequest | CheckRequest | TimeRequest) -> None:
        try:
            self._connection.send(request)
        except ConnectionError:
            return  # It has died, and `_receive` will say how.

    def _receive(self, own_seconds: float, iree_seconds: float) -> object:
        """`iree_seconds` limits each call into IREE, and `own_seconds` the whole wait outside one."""
        started = time.monotonic()
        try:
            while not self._connection.poll(min(iree_seconds, _POLL_SECONDS)):
                in_iree = self._stopwatch.seconds
                if in_iree is not None and in_iree > iree_seconds:
                    return self._give_up(f"timed out after {iree_seconds:g} s", blame_iree=True)
                if in_iree is None and time.monotonic() - started > own_seconds:
                    return self._give_up(f"timed out after {own_seconds:g} s", blame_iree=False)
            return self._connection.recv()
        except (EOFError, ConnectionError):
            code = self._process.wait()
            self._log.seek(0)
            last_words = self._log.read()[-2000:].decode(errors="replace")
            killed = killed_from_outside(code)
            verb = "was killed by" if killed else "crashed with"
            problem = f"{verb} {describe_exit(code)}\n{last_words}".strip()
            return self._give_up(problem, blame_iree=self._stopwatch.seconds is not None and not killed)

    def _give_up(self, problem: str, blame_iree: bool) -> Observation:
        self.stop()
        return failed_at("run", f"the call {problem}") if blame_iree else errored(f"the worker {problem}")
