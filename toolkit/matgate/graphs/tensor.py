"""A tensor of a graph: its type and its sizes, but not its values."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from matgate.graphs.elements import Element

# What an input's values must be like. A scale is positive, and a mask hides keys but never all of a row's.
Role = Literal["data", "scale", "mask"]


class DerivedSize(NamedTuple):
    """How a function finds a dynamic size that no argument has: `(factor * sum + offset) // divisor`."""

    sources: tuple[str, ...]  # Dimensions.
    factor: int = 1
    offset: int = 0
    divisor: int = 1


@dataclass(frozen=True, slots=True)
class Tensor:
    name: str
    element: Element
    # The names of its dimensions, in the order of storage. One name has one size throughout a graph,
    # but a step may take a tensor under other names of dimensions than it was made with.
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dynamic: tuple[str, ...] = ()  # The dimensions whose size the function does not know.
    is_constant: bool = False  # It is baked into the function, and is no argument.
    role: Role = "data"

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.dims, self.shape, strict=True))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def static_shape(self) -> tuple[int | None, ...]:
        """The shape as the function knows it, with None for a dynamic size."""
        return tuple(None if dim in self.dynamic else size for dim, size in self.sizes.items())

    @property
    def fills_whole_bytes(self) -> bool:
        """Whether each row does, as it must to cross a call."""
        return not self.element.is_packed or self.shape[-1] * self.element.bits % 8 == 0

    @property
    def carrier_shape(self) -> tuple[int, ...]:
        """The shape that crosses the call: a packed tensor's last dimension counts bytes."""
        if not self.element.is_packed:
            return self.shape
        *leading, last = self.shape
        return (*leading, last * self.element.bits // 8)
