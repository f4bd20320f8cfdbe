"""A graph, and a program: a graph with the data that it is called with."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from matgate.graphs.dialects import LINALG
from matgate.graphs.scalar_ops import SCALAR_OPS, ScalarOp
from matgate.graphs.scalars import Operation, walk
from matgate.graphs.steps import Contraction, Idiom, Map, Step
from matgate.graphs.tensor import DerivedSize, Tensor

GUARD_BYTES = 65_536


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Tensor, ...]  # Arguments in the order of the call, and constants among them.
    steps: tuple[Step, ...]  # Each comes after those whose results it takes.
    results: tuple[Tensor, ...]
    # The first result is written into a buffer of the caller's, between two guards. That buffer is one more
    # argument, and is given back as one more result.
    is_guarded: bool = False
    scalars: frozenset[str] = frozenset()  # The arguments that are passed as numbers, and not as tensors.
    idioms: tuple[Idiom, ...] = ()  # Of two with one result, the later holds the earlier.
    derived_sizes: Mapping[str, DerivedSize] = field(default_factory=dict)  # By dimension.

    @property
    def arguments(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if not tensor.is_constant]

    @property
    def constants(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if tensor.is_constant]

    @property
    def contractions(self) -> list[Contraction]:
        return [step for step in self.steps if isinstance(step, Contraction)]

    @cached_property
    def producers(self) -> dict[str, Step]:
        """The steps, by the names of their results."""
        return {step.result.name: step for step in self.steps}

    def idioms_of(self, result: Tensor) -> dict[str, Idiom]:
        """By name, the outermost first."""
        return {idiom.name: idiom for idiom in reversed(self.idioms) if idiom.result.name == result.name}

    @cached_property
    def operations(self) -> list[ScalarOp]:
        parts = (part for step in self.steps if isinstance(step, Map) for part in walk(step.formula))
        return [SCALAR_OPS[part.op] for part in parts if isinstance(part, Operation)]

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.inputs, *(step.result for step in self.steps)]

    @property
    def terms(self) -> int:
        """How many products one call sums."""
        return sum(math.prod(step.sizes.values()) for step in self.contractions)

    @property
    def elements(self) -> int:
        """How many values cross one call, constants included."""
        return sum(tensor.size for tensor in (*self.inputs, *self.results))


class RecordedCall(NamedTuple):
    """It holds arrays, in the order of a graph's arguments and results."""

    arguments: Sequence[Any]
    results: Sequence[Any]
    tolerances: Sequence[Any]  # None for a result that must be exact.


@dataclass(frozen=True, kw_only=True)
class Program:
    graph: Graph
    seed: int
    data: str = "exact"  # The kind of random values: see docs/oracle.md.
    # By name, inputs that hold `zero` or `identity`. With any entry, the others hold whole numbers.
    patterns: Mapping[str, str] = field(default_factory=dict)
    must_keep_arguments: bool = False
    # It is one contraction of inputs, with addends and an epilogue, for which there is sharper data.
    is_one_product: bool = False
    dialect: str = LINALG
    form: str = "named"  # See FORMS.
    recorded: Callable[[], Iterator[RecordedCall]] | None = None  # A file's calls, which are read as needed.
    written: tuple[
        int, ...
    ] = ()  # The arguments that the call writes. The graph's last results stand for them.

    @property
    def is_from_file(self) -> bool:
        return self.recorded is not None
