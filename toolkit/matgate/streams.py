"""The standard streams. What happens to progress and notes must not change a verdict."""

import io
import os
import sys
from contextlib import suppress
from typing import Any


class _BestEffort(io.FileIO):
    """Drops what a full disk or a closed pipe does not take."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def protect_streams() -> None:
    # A closed stream's number would go to the next file that is opened, and messages into that file.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout = sys.stdout or io.TextIOWrapper(_BestEffort(1, "w", closefd=False))
    errors = io.BufferedWriter(_BestEffort(2, "w", closefd=False))
    sys.stderr = io.TextIOWrapper(errors, errors="backslashreplace", line_buffering=True)


def abandon_stdout() -> None:
    """After a failed write, or Python would try it again at the end and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(message: str) -> None:
    print(f"matgate: {message}", file=sys.stderr, flush=True)
