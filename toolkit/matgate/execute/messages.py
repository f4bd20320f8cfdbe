"""What the main process and a worker say to each other."""

from pathlib import Path

from msgspec import Struct

from matgate.bundles.manifest import Entry
from matgate.packages.toolchain import Runtime
from matgate.verdicts.results import Mismatch, Observed, Stage

# A worker sends these around all that IREE does, so that only what happens between them is held against it.
ENTERING_IREE = "entering"
LEFT_IREE = "left"


class Open(Struct, frozen=True):
    runtime: Runtime
    uri: str
    run_flags: tuple[str, ...]


class Opened(Struct, frozen=True):
    devices: dict[str, str]  # Every device of the driver: names by URI.


class Check(Struct, frozen=True):
    entry: Entry
    module: Path
    repeat: int
    window: int
    on_cpu: bool


class Finding(Struct, frozen=True):
    observed: Observed
    stage: Stage | None = None
    message: str = ""
    mismatch: Mismatch | None = None
