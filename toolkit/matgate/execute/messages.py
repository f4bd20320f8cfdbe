"""What the main process and a worker say to each other. A worker answers a request with an `Observation`."""

from pathlib import Path

from msgspec import Struct

from matgate.packages.toolchain import Runtime
from matgate.records.manifest import BuiltCase


class OpenRequest(Struct, frozen=True):
    runtime: Runtime
    uri: str
    run_flags: tuple[str, ...]
    launcher: tuple[str, ...] = ()  # Only for a runtime without bindings.


class Opened(Struct, frozen=True):
    devices: dict[str, str]  # Every device of the driver: names by URI.


class CheckRequest(Struct, frozen=True, kw_only=True):
    built: BuiltCase
    module: Path
    repeat: int
    window: int


class StoredBuffer(Struct, frozen=True):
    element: str
    shape: tuple[int, ...]
    is_scalar: bool
    path: Path  # Of its bytes.


class TimeRequest(Struct, frozen=True):
    """Its answer is a sample for each repetition, unless something goes wrong."""

    module: Path
    function: str
    arguments: list[StoredBuffer]
    iterations: int
    repetitions: int
