"""Child processes that never outlive matgate, even when it is killed."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

# Leads a child's process group, and kills the group once its pipe from matgate closes.
_GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
# A program does not send these to itself: they come from a person, a limit or the out-of-memory killer.
_OUTSIDE_SIGNALS = {
    signal.SIGKILL,
    signal.SIGTERM,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGXCPU,
    signal.SIGXFSZ,
}
_SHELL_SIGNAL_BASE = 128  # A shell passes on its child's signal as this plus the signal's number.

CommandLine = Sequence[str | Path]


class Cancelled(Exception):
    """Raised in a thread that asks for a child after its `Children` was closed."""


@dataclass(frozen=True)
class Finished:
    returncode: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool
    cpu_seconds: float = 0.0  # With those of its own children.


def killed_from_outside(returncode: int) -> bool:
    """Also where a shell stood between, as it does in a wrapper script and around IREE's linker."""
    return -returncode in _OUTSIDE_SIGNALS or returncode - _SHELL_SIGNAL_BASE in _OUTSIDE_SIGNALS


def describe_exit(returncode: int) -> str:
    return f"signal {signal.Signals(-returncode).name}" if returncode < 0 else f"exit code {returncode}"


class Child(subprocess.Popen[bytes]):
    cpu_seconds = 0.0

    def wait(self, timeout: float | None = None) -> int:
        """Once it has been waited for, nothing tells its CPU time from that of other children."""
        import psutil

        if self.returncode is None:
            with suppress(psutil.Error):
                self.cpu_seconds = sum(psutil.Process(self.pid).cpu_times()[:4])
        return super().wait(timeout)


class Children:
    """Starts children from any thread. Leaving the `with` block kills those still running."""

    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._closed = True
            for group in self._groups:
                os.killpg(group, signal.SIGKILL)

    @contextmanager
    def start(self, command: CommandLine, **options: Any) -> Iterator[Child]:
        """A child that is killed, with all its descendants, at the end of the block."""
        with self._lock:
            if self._closed:
                raise Cancelled
            quiet = subprocess.DEVNULL
            guard = subprocess.Popen(
                _GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
            )
            self._groups.add(guard.pid)
        with guard:
            try:
                with Child(command, process_group=guard.pid, **options) as child:
                    try:
                        if self._closed:
                            raise Cancelled
                        yield child
                    finally:
                        os.killpg(guard.pid, signal.SIGKILL)
            finally:
                with self._lock:
                    self._groups.remove(guard.pid)

    def run(
        self,
        command: CommandLine,
        *,
        timeout: float | None = None,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> Finished:
        pipe = subprocess.PIPE
        with self.start(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd) as child:
            started = time.perf_counter()
            try:
                output = child.communicate(stdin.encode(), timeout)
            except subprocess.TimeoutExpired:
                return Finished(-signal.SIGKILL, "", "", time.perf_counter() - started, timed_out=True)
            seconds = time.perf_counter() - started
        stdout, stderr = (stream.decode(errors="replace") for stream in output)
        return Finished(
            child.returncode, stdout, stderr, seconds, timed_out=False, cpu_seconds=child.cpu_seconds
        )


def run(command: CommandLine, **options: Any) -> Finished:
    """`Children.run` for a single child."""
    return Children().run(command, **options)
