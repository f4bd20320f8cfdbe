"""How long a worker has been inside IREE. Only what happens there is held against IREE."""

import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager

STOPWATCH_BYTES = 8


class Stopwatch:
    """It lies in a file that both processes map, so it costs a call no message, and it outlives a crash."""

    def __init__(self, descriptor: int) -> None:
        self._entered = memoryview(mmap.mmap(descriptor, STOPWATCH_BYTES)).cast("q")

    @contextmanager
    def in_iree(self) -> Iterator[None]:
        self._entered[0] = time.monotonic_ns()
        try:
            yield
        finally:
            self._entered[0] = 0

    @property
    def seconds(self) -> float | None:
        """None while the worker is outside IREE."""
        entered = self._entered[0]
        return (time.monotonic_ns() - entered) / 1e9 if entered else None
