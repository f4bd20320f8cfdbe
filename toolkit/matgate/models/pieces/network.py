"""A model's ops and what flows between them, whatever its format."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

# A product is a contraction, a convolution or attention. What is fusible can share its kernel.
Role = Literal["product", "fusible", "softmax", "other"]
_LONGEST_SHAPE = 16


@dataclass(frozen=True, eq=False)
class NetworkNode:
    """An op on tensors. Constants, and arithmetic on sizes, go with whichever node needs them."""

    kind: str
    role: Role
    place: str  # In the model, for people.
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Carving(NamedTuple):
    """Some of a model's nodes as a file of their own."""

    content: bytes
    inputs: list[str]  # For `--input`. Empty if the file says it all.
    has_sizes: bool  # Without them, it can only be compiled.
    likeness: str  # The same for two that differ only in names and in the values of their weights.


class Uncarvable(Exception):
    """The sizes of a tensor that would cross the call are not known, or do not fit together."""


class Network(ABC):
    suffix: ClassVar[str]
    nodes: list[NetworkNode]  # Each after those whose outputs it takes.
    results: list[str]
    unreached: list[str]  # In words, the products that lie within a node, such as a loop.

    @abstractmethod
    def carve(self, nodes: Sequence[NetworkNode], *, with_weights: bool = False) -> Carving:
        """What they take from other nodes becomes an argument. What none of them takes becomes a result."""

    @abstractmethod
    def bypasses(self) -> Iterator["Network"]:
        """Each lacks one op, whose users take one of its operands instead."""

    @property
    @abstractmethod
    def sizes(self) -> set[int]: ...

    @abstractmethod
    def resized(self, changes: Mapping[int, int]) -> Carving:
        """With other numbers wherever these stand as sizes. It need not be valid."""

    @cached_property
    def users(self) -> dict[str, list[NetworkNode]]:
        users = defaultdict(list)
        for node in self.nodes:
            for name in dict.fromkeys(node.inputs):
                users[name].append(node)
        return users

    @cached_property
    def producers(self) -> dict[str, NetworkNode]:
        return {name: node for node in self.nodes for name in node.outputs}

    def results_of(self, nodes: Sequence[NetworkNode]) -> list[str]:
        taken = {name for node in nodes for name in node.inputs}
        outputs = [name for node in nodes for name in node.outputs]
        wanted = [name for name in outputs if name in self.results or self.users[name]]
        return [name for name in wanted or outputs if name in self.results or name not in taken]


def is_weight(elements: int, is_wide_integer: bool) -> bool:
    """A few wide integers are sizes or axes, without which their op would mean something else."""
    return elements > (_LONGEST_SHAPE if is_wide_integer else 1)


def resized_shape(shape: Sequence[int], changes: Mapping[int, int]) -> list[int]:
    return [changes.get(size, size) for size in shape]
