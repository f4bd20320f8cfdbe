"""Putting a graph together, a step at a time.

A dimension's name is a letter, and a number if it is derived from another. It is dynamic if its letter is.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from matgate.graphs.elements import Element
from matgate.graphs.graph import Graph
from matgate.graphs.scalars import Scalar, tensors_in
from matgate.graphs.steps import Contraction, Dims, Idiom, Map, Rearrangement, Reduction, Step
from matgate.graphs.tensor import DerivedSize, Role, Tensor

STATIC = "_"  # A letter that is never dynamic.


class Meaningless(ValueError):
    """The steps that were asked for do not fit together."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Meaningless(reason)


def replacing(dims: Dims, axis: int, *new: str, count: int = 1) -> Dims:
    return (*dims[:axis], *new, *dims[axis + count :])


class GraphBuilder:
    def __init__(self, sizes: Mapping[str, int], is_dynamic: Callable[[str, str], bool]) -> None:
        """`is_dynamic` takes a tensor's name and a letter."""
        self.sizes = dict(sizes)
        self.static_letters: set[str] = set()  # Those whose sizes the steps so far need to know.
        self.more_results: list[Tensor] = []
        self._is_dynamic = is_dynamic
        self.inputs: list[Tensor] = []
        self.steps: dict[str, Step] = {}  # By the names of their results.
        self._idioms: list[Idiom] = []
        self._derived: dict[str, DerivedSize] = {}
        self._names: Counter[str] = Counter()

    def finish(self, results: Sequence[Tensor], is_guarded: bool = False) -> Graph:
        by_name = {tensor.name: tensor for tensor in (*results, *self.more_results)}
        return Graph(
            inputs=tuple(self.inputs),
            steps=tuple(self.steps.values()),
            results=tuple(by_name.values()),
            is_guarded=is_guarded,
            idioms=tuple(self._idioms),
            derived_sizes=self._derived,
        )

    def new_dim(self, like: str, size: int) -> str:
        dim = f"{like[0]}{len(self.sizes)}"
        self.sizes[dim] = size
        return dim

    def derived_dim(self, *sources: str, factor: int = 1, offset: int = 0, divisor: int = 1) -> str:
        total = sum(self.sizes[source] for source in sources)
        dim = self.new_dim(sources[0], (factor * total + offset) // divisor)
        self._derived[dim] = DerivedSize(sources, factor, offset, divisor)
        return dim

    def relabelled(self, tensor: Tensor, dims: Dims) -> Tensor:
        """The same tensor under other names of its dimensions."""
        assert tensor.shape == tuple(self.sizes[dim] for dim in dims)
        for old, new in zip(tensor.dims, dims, strict=True):
            if old != new:
                self._derived.setdefault(new, DerivedSize((old,)))
            if old[0] != new[0]:  # One of them could be dynamic without the other.
                self.static_letters |= {old[0], new[0]}
        renamed = dict(zip(tensor.dims, dims, strict=True))
        return replace(tensor, dims=dims, dynamic=tuple(renamed[dim] for dim in tensor.dynamic))

    def input(
        self, name: str, element: Element, dims: Iterable[str], is_constant: bool = False, role: Role = "data"
    ) -> Tensor:
        tensor = replace(self._tensor(name, element, dims), role=role)
        if is_constant:
            tensor = replace(tensor, dynamic=(), is_constant=True)
            self.static_letters.update(dim[0] for dim in tensor.dims)
        self.inputs.append(tensor)
        return tensor

    def map(self, name: str, formula: Scalar, dims: Iterable[str] | None = None, loops: Dims = ()) -> Tensor:
        """Without `dims`, the result has those of the first tensor that has the most."""
        if dims is None:
            dims = max((tensor.dims for tensor in tensors_in(formula)), key=len)
        result = self._tensor(name, formula.element, dims)
        return self._add(Map(result=result, loops=loops or result.dims, formula=formula))

    def contract(
        self, name: str, element: Element, dims: Iterable[str], lhs: Tensor, rhs: Tensor, **details: Any
    ) -> Tensor:
        """`details` are other fields of `Contraction`."""
        result = self._tensor(name, element, dims)
        summed = tuple(dim for dim in rhs.dims if dim not in result.dims)
        details.setdefault("loops", result.dims + summed)
        return self._add(Contraction(result=result, lhs=lhs, rhs=rhs, **details))

    def reduce(
        self, name: str, op: str, operand: Tensor, *dims: str, flags: frozenset[str] = frozenset()
    ) -> Tensor:
        kept = (each for each in operand.dims if each not in dims)
        result = self._tensor(name, operand.element, kept)
        return self._add(Reduction(result=result, operand=operand, op=op, flags=flags))

    def rearrange(self, op: str, dims: Dims, *inputs: Tensor, **parameters: Any) -> Tensor:
        result = self._tensor(op, inputs[0].element, dims)
        return self._add(Rearrangement(result=result, inputs=inputs, op=op, parameters=parameters))

    def pad(self, tensor: Tensor, widths: Mapping[str, tuple[int, int]], *fill: Tensor) -> Tensor:
        """`widths` are by dimension. `fill` is a tensor of rank 0, and without one the padding is zero."""
        all_widths = [widths.get(dim, (0, 0)) for dim in tensor.dims]
        dims = tuple(
            self.derived_dim(dim, offset=sum(pair)) if any(pair) else dim
            for dim, pair in zip(tensor.dims, all_widths, strict=True)
        )
        return (
            tensor if dims == tensor.dims else self.rearrange("pad", dims, tensor, *fill, widths=all_widths)
        )

    def split(self, tensor: Tensor, dim: str, outer: str, inner: str) -> Tensor:
        """The inner dimension must be static."""
        axis = tensor.dims.index(dim)
        self.static_letters.add(inner[0])
        if outer[0] != dim[0]:
            self.static_letters |= {outer[0], dim[0]}
        self._derived.setdefault(outer, DerivedSize((dim,), divisor=self.sizes[inner]))
        return self.rearrange("reshape", replacing(tensor.dims, axis, outer, inner), tensor, axis=axis)

    def merge(self, tensor: Tensor, outer: str, dim: str) -> Tensor:
        """Makes `dim` of `outer` and the dimension after it."""
        axis = tensor.dims.index(outer)
        inner = tensor.dims[axis + 1]
        self.static_letters.add(inner[0])
        if outer[0] != dim[0]:
            self.static_letters |= {outer[0], dim[0]}
        self._derived.setdefault(dim, DerivedSize((outer,), factor=self.sizes[inner]))
        return self.rearrange("reshape", replacing(tensor.dims, axis, dim, count=2), tensor, axis=axis)

    def idiom(
        self, name: str, result: Tensor, operands: Mapping[str, Tensor | None], **attributes: Any
    ) -> Tensor:
        """Notes that the steps from these operands to this result have a name. Gives the result."""
        given = {role: tensor for role, tensor in operands.items() if tensor}
        self._idioms.append(Idiom(name, result, given, attributes))
        return result

    def _add(self, step: Step) -> Tensor:
        self.steps[step.result.name] = step
        return step.result

    def _tensor(self, name: str, element: Element, dims: Iterable[str]) -> Tensor:
        dims = tuple(dims)
        self._names[name] += 1
        unique = name if self._names[name] == 1 else f"{name}{self._names[name]}"
        dynamic = tuple(dim for dim in dims if self._is_dynamic(name, dim[0]))
        return Tensor(unique, element, dims, tuple(self.sizes[dim] for dim in dims), dynamic)
