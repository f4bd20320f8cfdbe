"""What the main process and a worker say to each other. A worker answers a request with an `Observation`."""

from pathlib import Path

from msgspec import Struct

from matgate.packages.toolchain import Runtime
from matgate.records.manifest import BuiltCase, Hardware


class OpenRequest(Struct, frozen=True):
    runtime: Runtime
    uri: str
    run_flags: tuple[str, ...]


class Opened(Struct, frozen=True):
    devices: dict[str, str]  # Every device of the driver: names by URI.


class CheckRequest(Struct, frozen=True, kw_only=True):
    built: BuiltCase
    module: Path
    hardware: Hardware
    repeat: int
    window: int
