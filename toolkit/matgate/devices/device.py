"""What matgate needs of a device, however it reaches it. It knows nothing of cases or of the oracle."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from matgate.graphs.elements import ELEMENTS, I64, Element

Octets = NDArray[np.uint8]
NO_OCTETS = np.zeros(0, np.uint8)


class IreeFailed(Exception):
    """The runtime reported an error, or crashed."""


class Unsupported(Exception):
    """The call needs something that this way to the device does not have."""


@dataclass(frozen=True)
class Buffer:
    element: Element | None  # One of CARRIERS. None for a result of any other type.
    shape: tuple[int, ...]
    octets: Octets
    # For an argument: bytes to put right after it, where the device can.
    beyond: Octets = field(default_factory=lambda: NO_OCTETS)
    is_scalar: bool = False  # It crosses the call as a number.

    @property
    def number(self) -> int | float:
        assert self.element
        value: int | float = self.octets.view(self.element.dtype)[0].item()
        return value

    @staticmethod
    def of_number(number: float) -> "Buffer":
        element = I64 if isinstance(number, int) else ELEMENTS["f64"]
        return Buffer(element, (), np.array([number], element.dtype).view(np.uint8), is_scalar=True)


@dataclass(frozen=True)
class Reply:
    results: list[Buffer]
    arguments: list[Octets]  # As they are after the call, with what lies beyond them. Only on request.


class Device(Protocol):
    def siblings(self) -> dict[str, str]:
        """Every device of this one's driver: names by URI."""

    def cleared_memory(self) -> AbstractContextManager[None]:
        """Calls within it find nothing that earlier ones left in memory, where the device allows that.

        No earlier `Reply` may be kept, since its buffers would outlive their device.
        """

    def unload(self) -> None:
        """Has the next call load its module anew, so that it finds nothing in the module's globals."""

    def call(
        self, module: Path, function: str, arguments: Sequence[Buffer], *, read_back: bool, scrub: bool
    ) -> Reply:
        """`read_back` asks for the arguments too. `scrub` leaves no result in memory that is used again."""
