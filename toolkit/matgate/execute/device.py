"""What a worker needs of a device, however it reaches it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from matgate.oracle.inputs import Inputs
from matgate.oracle.stream import Array


class IreeFailed(Exception):
    """The runtime reported an error, or crashed."""


class CannotCheck(Exception):
    """The case needs something that this way to the device does not have."""


@dataclass(frozen=True)
class Returned:
    shape: tuple[int, ...]
    type_is_right: bool
    octets: Array
    changed_arguments: list[str]  # Looked for only with `check: inputs`.


class Device(Protocol):
    def siblings(self) -> dict[str, str]:
        """Every device of this one's driver: names by URI."""

    def cleared_memory(self) -> AbstractContextManager[None]:
        """Calls within it find nothing that earlier ones left in a CPU's memory."""

    def call(self, module: Path, function: str, inputs: Inputs) -> Returned: ...
