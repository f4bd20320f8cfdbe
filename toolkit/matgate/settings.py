"""How to build and run, as opposed to what."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Settings:
    cache: Path
    jobs: int = 0  # 0 is one for each core.

    flags: tuple[str, ...] = ()
    compile_timeout: float | None = None  # Seconds, for one function. None leaves it to the runner.
    alone: bool = False  # One module for each function.
    fresh: bool = False  # Compile even what is cached.
    compile_only: bool = False

    device: str | None = None
    launcher: tuple[str, ...] = ()  # In the place of the runner's.
    run_flags: tuple[str, ...] = ()
    timeout: float = 120.0  # Seconds, for one call.
    repeat: int = 1
    window: int = 8

    @property
    def cores(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or usable or 1


class Progress:
    """Hears how the work goes. This one tells nobody."""

    def begin(self, phase: str, total: int) -> None:
        pass

    def advance(self, count: int = 1) -> None:
        pass

    def found(self, failure: str) -> None:
        pass


SILENT = Progress()
