"""A tensor of a graph: its type and its sizes, but not its values."""

import math
from dataclasses import dataclass

from matgate.graphs.elements import Element


@dataclass(frozen=True, slots=True)
class Tensor:
    name: str
    element: Element
    # The names of its dimensions, in the order of storage. One name has one size throughout a graph.
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dynamic: tuple[str, ...] = ()  # The dimensions whose size the function does not know.
    is_constant: bool = False  # It is baked into the function, and is no argument.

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
    def carrier_shape(self) -> tuple[int, ...]:
        """The shape that crosses the call: a packed tensor's last dimension counts bytes."""
        if not self.element.is_packed:
            return self.shape
        *leading, last = self.shape
        return (*leading, last * self.element.bits // 8)
