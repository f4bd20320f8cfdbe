"""A worker process, seen from the main process. A crash or a hang in it costs one case."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from multiprocessing.connection import Connection

from matgate.execute.messages import ENTERING_IREE, CheckRequest, Opened, OpenRequest
from matgate.processes import Children, describe_exit, killed_from_outside
from matgate.records.observation import Observation, errored, failed_at

_OPEN_SECONDS = 60
_ORACLE_SECONDS = 3600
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
            reply = self._receive(_OPEN_SECONDS, in_iree=False)
            assert isinstance(reply, Opened | Observation)
            self._opened = reply
        return self._opened

    def check(self, request: CheckRequest, timeout: float) -> Observation:
        if isinstance(opened := self.ready(), Observation):
            return opened
        self._send(request)
        in_iree = False
        while isinstance(reply := self._receive(timeout if in_iree else _ORACLE_SECONDS, in_iree), str):
            in_iree = reply == ENTERING_IREE
        assert isinstance(reply, Observation)
        return reply

    def stop(self) -> None:
        self._stopped = True
        self._resources.close()

    def _start(self) -> None:
        self._stopped = False
        self._opened = None
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = socket.socketpair()
        self._connection = self._resources.enter_context(Connection(ours.detach()))
        with theirs:
            starting = self._children.start(
                [sys.executable, "-P", "-m", "matgate.execute.worker_main", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | _ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )
            self._process = self._resources.enter_context(starting)
        self._send(self._request)

    def _send(self, request: OpenRequest | CheckRequest) -> None:
        try:
            self._connection.send(request)
        except ConnectionError:
            return  # It has died, and `_receive` will say how.

    def _receive(self, timeout: float, in_iree: bool) -> object:
        try:
            if self._connection.poll(timeout):
                return self._connection.recv()
            problem = f"timed out after {timeout:g} s"
        except (EOFError, ConnectionError):
            code = self._process.wait()
            self._log.seek(0)
            last_words = self._log.read()[-2000:].decode(errors="replace")
            killed = killed_from_outside(code)
            verb = "was killed by" if killed else "crashed with"
            problem = f"{verb} {describe_exit(code)}\n{last_words}".strip()
            in_iree = in_iree and not killed
        self.stop()
        return failed_at("run", f"the call {problem}") if in_iree else errored(f"the worker {problem}")
