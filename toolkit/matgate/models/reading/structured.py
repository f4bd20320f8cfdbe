"""linalg's structured ops, named or generic, as contractions, maps and reductions."""

import ast
import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from matgate.graphs.elements import BOOLEAN, INDEX
from matgate.graphs.scalars import (
    Cast,
    Constant,
    Lookup,
    Operation,
    Position,
    Read,
    Scalar,
    walk,
)
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor
from matgate.models.reading.attributes import AffineMap, Unreadable, affine_formula, integers, linear_terms
from matgate.models.reading.syntax import Op
from matgate.models.reading.tracer import Misfit, Tracer, Value, readable

_REDUCING = (
    "add",
    "multiply",
    "maximum",
    "minimum",
    "fmax",
    "fmin",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
)
_MOST_UNROLLED = 4096  # Rounds of a reduction that has to be followed one by one, such as an argmax.

Formulas = list[Scalar | Unreadable]


def is_structured(op: Op) -> bool:
    return op.name.startswith("linalg.") and bool(op.regions)


def read_structured(tracer: Tracer, op: Op) -> Sequence[Value]:
    return Loops(tracer, op, _maps_of(op, tracer.operands(op))).results()


def _maps_of(op: Op, operands: list[Tensor]) -> list[AffineMap]:
    attributes = op.attributes
    if listed := attributes.get("indexing_maps") or attributes.get("linalg.memoized_indexing_maps"):
        return AffineMap.parse_list(listed)
    rank = max(len(operand.shape) for operand in operands)
    whole = AffineMap.of_axes(rank, range(rank))
    part = AffineMap.of_axes(
        rank, [axis for axis in range(rank) if axis not in integers(attributes.get("dimensions", ""))]
    )
    match op.name:
        case "linalg.transpose":
            return [whole, AffineMap.of_axes(rank, integers(attributes["permutation"]))]
        case "linalg.broadcast":
            return [part, whole]
        case "linalg.reduce":
            return [whole] * len(op.results) + [part] * len(op.results)
        case "linalg.map":
            return [whole] * len(operands)
        case "linalg.fill":
            return [AffineMap.of_axes(rank, []), whole]
    raise Unreadable("this op")


class Loops:
    """An op's loops, and how its operands are indexed by them. The last operands start its results."""

    def __init__(self, tracer: Tracer, op: Op, maps: list[AffineMap]) -> None:
        self._tracer = tracer
        self._op = op
        self._maps = maps
        self._operands = tracer.operands(op)
        self._first_out = len(maps) - len(op.results)
        sizes: dict[str, int] = {}
        for operand, (_, indices) in zip(self._operands, maps, strict=True):
            for index, size in zip(indices, operand.shape, strict=True):
                if isinstance(index, ast.Name) and sizes.setdefault(index.id, size) != size:
                    raise Misfit(
                        f"{op.name} has a loop of {sizes[index.id]} in one operand and of {size} in another"
                    )
        self._names = dict(
            zip(maps[0].variables, tracer.new_dims(map(sizes.__getitem__, maps[0].variables)), strict=True)
        )
        self.dims = tuple(self._names.values())
        self._windows: dict[str, dict[str, int]] = {}

    def results(self) -> list[Value]:
        tracer, outs = self._tracer, range(self._first_out, len(self._maps))
        if 0 in tracer.sizes_of(self.dims):
            return [self._operands[out] for out in outs]
        elements = [self._maybe_element(number) for number in range(len(self._maps))]
        formulas = tracer.formulas(self._op.body, elements, self.indices())
        results: list[Value] = []
        unrolled = None
        for out, formula in zip(outs, formulas, strict=True):
            try:
                result = self._result(out, formula, elements)
                if result is None:
                    unrolled = unrolled or self._unrolled()
                    result = unrolled[out - self._first_out]
                results.append(tracer.reshaped(result, self._operands[out].shape))
            except Unreadable as problem:
                results.append(problem)
        return results

    def indices(self, at: dict[str, Scalar] | None = None) -> list[Scalar]:
        """Of each loop. `at` has those that are fixed."""
        return [(at or {}).get(dim, Position(dim)) for dim in self.dims]

    def dims_of(self, number: int) -> Dims:
        """The loops that index an operand, which must each be one of its dimensions."""
        indices = [index for index in self._maps[number].results if not _is_zero(index)]
        names = [index.id for index in indices if isinstance(index, ast.Name)]
        if len(set(names)) != len(indices):
            raise Unreadable("indexing this operand by more than its loops")
        return tuple(map(self._names.__getitem__, names))

    def whole(self, number: int) -> Tensor:
        """An operand under the names of the loops."""
        tracer, dims = self._tracer, self.dims_of(number)
        return tracer.under(tracer.reshaped(self._operands[number], tracer.sizes_of(dims)), dims)

    def element(self, number: int, at: dict[str, Scalar] | None = None) -> Scalar:
        """An operand's element. `at` has the indices of some loops."""
        operand, (_, indices) = self._operands[number], self._maps[number]
        if isinstance(uniform := self._tracer.element_of(operand), Constant):
            return uniform
        names = [index.id for index in indices if isinstance(index, ast.Name)]
        has_unit_zeros = all(
            size == 1 for index, size in zip(indices, operand.shape, strict=True) if _is_zero(index)
        )
        if not at and has_unit_zeros and len(set(names)) == len(indices) - sum(map(_is_zero, indices)):
            return Read(self.whole(number))
        variables = dict(zip(self._names, self.indices(at), strict=True))
        return Lookup(operand, tuple(affine_formula(index, variables) for index in indices))

    def _maybe_element(self, number: int) -> Scalar | Unreadable:
        """Each start is a formula of its own, so that its use can be told from that of an equal number."""
        try:
            return Read(self.whole(number)) if number >= self._first_out else self.element(number)
        except Unreadable as problem:
            return problem

    def _result(self, out: int, formula: Scalar | Unreadable, elements: Formulas) -> Tensor | None:
        """None for a reduction that is not of the usual form."""
        tracer, dims = self._tracer, self.dims_of(out)
        formula = readable(formula)
        summed = [dim for dim in self.dims if dim not in dims]
        if not summed:
            return tracer.map("map", formula, dims)
        start, starts = elements[out], elements[self._first_out :]
        if not isinstance(formula, Operation) or formula.op not in _REDUCING or start not in formula.operands:
            return None
        term = formula.operands[formula.operands[0] is start]
        if any(part in starts for part in walk(term)):
            return None
        if formula.op == "add" and (product := self._contraction(out, summed)):
            return product
        terms = tracer.map("terms", term, self.dims)
        combined = tracer.reduce("reduced", formula.op, terms, *summed, flags=formula.flags)
        if formula.op == "add" and tracer.is_zero(self.whole(out)):
            return combined
        with_start = replace(formula, operands=(Read(combined), tracer.element_of(self.whole(out))))
        return tracer.map("map", with_start, dims)

    def _contraction(self, out: int, summed: list[str]) -> Tensor | None:
        """If each term is a product of two factors."""
        tracer, dims = self._tracer, self.dims_of(out)
        elements = [self._windowed(number) or self._spanning(number) for number in range(len(self._maps))]
        formula = tracer.formulas(self._op.body, elements, self.indices())[out - self._first_out]
        assert isinstance(formula, Operation)
        term = formula.operands[formula.operands[0] is elements[out]]
        if not isinstance(term, Operation) or term.op != "multiply" or term.element is BOOLEAN:
            return None
        lhs, rhs = map(self._factor, term.operands)
        if not lhs or not rhs:
            return None
        loops = {loop for dim in lhs.dims + rhs.dims for loop in self._windows.get(dim, [dim])}
        if loops != set(self.dims) or not set(summed) <= set(lhs.dims + rhs.dims):
            return None
        start = None if tracer.is_zero(self.whole(out)) else self.whole(out)
        windows = {dim: terms for dim, terms in self._windows.items() if dim in lhs.dims + rhs.dims}
        flags = formula.flags | term.flags
        return tracer.contract(
            "sum", term.element, dims, lhs, rhs, loops=self.dims, start=start, windows=windows, flags=flags
        )

    def _spanning(self, number: int) -> Scalar | Unreadable:
        """A constant that is the same everywhere keeps its loops, so that it can be a factor."""
        element = self._maybe_element(number)
        if isinstance(element, Constant) and self._operands[number].dims:
            with suppress(Unreadable, Misfit):
                return Read(self.whole(number))
        return element

    def _windowed(self, number: int) -> Read | None:
        """An operand of a convolution, with a dimension of its own for each sum of loops."""
        operand, (_, indices) = self._operands[number], self._maps[number]
        all_terms = list(map(linear_terms, indices))
        if not all(all_terms) or all(isinstance(index, ast.Name) for index in indices):
            return None
        dims = []
        for index, terms, size in zip(indices, filter(None, all_terms), operand.shape, strict=True):
            dim = self._names[index.id] if isinstance(index, ast.Name) else self._tracer.new_dims([size])[0]
            if dim not in self.dims:
                self._windows[dim] = {self._names[name]: factor for name, factor in terms.items()}
                if (
                    sum(
                        (self._tracer.sizes[loop] - 1) * factor for loop, factor in self._windows[dim].items()
                    )
                    >= size
                ):
                    raise Misfit(f"a window of {self._op.name} reaches beyond its operand")
            dims.append(dim)
        return Read(self._tracer.under(operand, tuple(dims)))

    def _factor(self, formula: Scalar) -> Tensor | None:
        parts = walk(formula)
        dims = [dim for part in parts if isinstance(part, Read) for dim in part.tensor.dims]
        dims += [part.dim for part in parts if isinstance(part, Position)]
        inner = formula.operand if isinstance(formula, Cast) else formula
        is_widened = (
            inner.element.is_integer == formula.element.is_integer
            and inner.element.bits <= formula.element.bits
        )
        has_flags = isinstance(formula, Cast) and formula.flags
        if isinstance(inner, Read) and is_widened and not has_flags and inner.element is not BOOLEAN:
            return inner.tensor
        loops = [loop for dim in dict.fromkeys(dims) for loop in self._windows.get(dim, [dim])]
        if len(loops) > len(set(loops)):  # It would have a loop both in a window and beside it.
            return None
        return self._tracer.map("factor", formula, dict.fromkeys(dims))

    def _unrolled(self) -> list[Tensor]:
        """Its body once for each index of the summed loops, in their order."""
        tracer, outs = self._tracer, range(self._first_out, len(self._maps))
        dims = self.dims_of(self._first_out)
        summed = [dim for dim in self.dims if dim not in dims]
        if math.prod(tracer.sizes_of(tuple(summed))) > _MOST_UNROLLED or any(
            set(self.dims_of(out)) != set(dims) for out in outs
        ):
            raise Unreadable(f"a reduction of this form, over more than {_MOST_UNROLLED} elements")
        carried = list(map(self.whole, outs))
        for place in itertools.product(*map(range, tracer.sizes_of(tuple(summed)))):
            at: dict[str, Scalar] = {
                dim: Constant(index, INDEX) for dim, index in zip(summed, place, strict=True)
            }
            elements = [*(self.element(number, at) for number in range(self._first_out)), *map(Read, carried)]
            formulas = tracer.formulas(self._op.body, elements, self.indices(at))
            carried = [
                tracer.map("round", readable(formula), old.dims)
                for formula, old in zip(formulas, carried, strict=True)
            ]
        return carried


def _is_zero(index: ast.expr) -> bool:
    return isinstance(index, ast.Constant) and index.value == 0
