"""A case under mutation, and the reference's computation with places where a fault can get in."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from matgate.families.case import Case
from matgate.graphs.dialects import LINALG
from matgate.graphs.elements import BOOLEAN
from matgate.graphs.scalars import Cast, Operation, Read
from matgate.graphs.steps import Contraction, Map, Rearrangement, Step
from matgate.graphs.tensor import Tensor
from matgate.oracle.arithmetic import BoundedArithmetic
from matgate.oracle.compare import find_wrong
from matgate.oracle.contractions import over_loops
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Accuracy, Estimate, Inputs, NoBound
from matgate.oracle.layout import Region, arranged, as_matrices, from_matrices
from matgate.oracle.numbers import Array, dtype, in_double, rounded_to
from matgate.oracle.plans.calls import PlannedCalls
from matgate.oracle.plans.lineage import Lineage
from matgate.oracle.reference import reference_for

Change = Callable[[Array], Array]
Box = dict[str, range]  # By loop.

TOLERANCE_BITS = 6  # Of a value that passes through exp or erf, or into attention's scores.
_PROBES = 6


@dataclass(frozen=True, kw_only=True)
class Mutant:
    """One of its fields holds the fault."""

    description: str
    tensors: dict[str, Change] = field(default_factory=dict)  # By name: inputs, or the result.
    terms: Change | None = None  # Takes them all, with an axis for each loop.
    partial_sum: Change | None = None  # After each term.
    operations: dict[Cast | Operation, Change] = field(default_factory=dict)  # Take their first operand.
    steps: dict[str, Change] = field(default_factory=dict)  # By their results. They take their first input.
    in_mlir: Callable[[str], str] | None = None  # The same fault, planted in a function's text.
    # For a slight fault, a gross one in its place, which shows whether that place reaches the result.
    gross: "Mutant | None" = None


class Subject:
    def __init__(self, case: Case, chance: random.Random) -> None:
        self.case = case
        self.chance = chance
        self.program = case.program()
        self.graph = graph = self.program.graph
        self.step = chance.choice(graph.contractions)
        self.result = chance.choice(graph.results)
        self.acc = self.step.result.element
        self.k = self.step.product_sizes[-1]
        self.lineage = Lineage(graph)
        gathers = [step for step in graph.steps if isinstance(step, Rearrangement) and step.op == "gather"]
        indices = [step.inputs[1] for step in gathers]
        self.numbers = [each for each in graph.inputs if each not in indices and each.element is not BOOLEAN]
        self.operands = [each for each in (self.step.lhs, self.step.rhs) if each in graph.inputs]
        self.addends = [tensor for tensor in self.numbers if tensor not in self.step.factors]
        # A term that reaches the result. A fault that misses all such changes nothing by definition.
        self.term = {loop: chance.randrange(size) for loop, size in self.step.sizes.items()}
        if case.axes.get("epilogue") == "tril":
            self.term["n"] = chance.randint(0, min(self.term["m"], self.step.sizes["n"] - 1))
        sizes = {dim: size for tensor in graph.tensors for dim, size in tensor.sizes.items()}
        self.place = {dim: chance.randrange(size) for dim, size in sizes.items()} | self.term

    def index_in(self, tensor: Tensor) -> tuple[int, ...]:
        return tuple(self.place[dim] for dim in tensor.dims)

    def is_plantable(self, operand: Tensor | None = None) -> bool:
        """Whether a fault in the contraction, or in how it reads this operand, has one place in the text."""
        is_alone = len(self.graph.contractions) == 1 and self.program.dialect == LINALG
        return is_alone and (operand is None or operand in self.operands)

    def steps_after(self, tensor: Tensor) -> list[Step]:
        names = {tensor.name}
        for step in self.graph.steps:
            if any(each.name in names for each in step.inputs):
                names.add(step.result.name)
        return [
            step for step in self.graph.steps if step.result.name in names and step.result.name != tensor.name
        ]

    def visible_bits(self, tensor: Tensor) -> int:
        """How many of a value's leading bits get through the narrowest type and the tolerance on its way."""
        steps = self.steps_after(tensor)
        elements = [step.result.element for step in steps]
        bits = min(element.precision for element in (tensor.element, *elements))
        inexact = [each.element for each in self.graph.tensors if self.lineage.is_inexact(Read(each))]
        inexact += [step.lhs.element for step in self.graph.contractions if step.is_loose]
        return min([bits, *(each.precision for each in inexact)]) - TOLERANCE_BITS if inexact else bits

    def keeps_proportions(self, tensor: Tensor) -> bool:
        """Whether the results grow as the tensor does, so that its size can be anything."""
        return self.program.is_one_product or (self.lineage.grows_with(tensor) and not self.graph.constants)

    def is_unchanged_by(self, mutant: Mutant) -> bool:
        """As by a fault in a constant that leaves its values as they are, or in what a slice drops."""
        baked = [tensor.name for tensor in self.graph.constants if tensor.name in mutant.tensors]
        with np.errstate(all="ignore"):
            values = next(draw_calls(self.program)).values if baked else {}
            if baked and all(
                np.array_equal(mutant.tensors[name](values[name]), values[name]) for name in baked
            ):
                return True
            if self.program.is_one_product:
                return False
            calls = PlannedCalls(self.program, allowance=0)
            return all(
                self._gives_the_same(calls.real_call(), mutant.gross or mutant) for _ in range(_PROBES)
            )

    def catches(self, mutant: Mutant) -> bool:
        with np.errstate(all="ignore"):
            return any(self._is_wrong(inputs, mutant) for inputs in draw_calls(self.program))

    def _gives_the_same(self, inputs: Inputs, mutant: Mutant) -> bool:
        right = self._results(inputs, Mutant(description="none", terms=mutant.terms and np.asarray))
        return all(map(_are_alike, self._results(inputs, mutant), right))

    def _is_wrong(self, inputs: Inputs, mutant: Mutant) -> bool:
        try:
            reference = reference_for(inputs)
            results = zip(self.graph.results, self._results(inputs, mutant), strict=True)
            return any(find_wrong(reference, tensor, result) is not None for tensor, result in results)
        except NoBound:
            if inputs.is_extra:
                return False
            raise

    def _results(self, inputs: Inputs, mutant: Mutant) -> list[Array]:
        """As a device with this fault would give them."""
        values = {
            name: mutant.tensors.get(name, np.asarray)(each.copy()) for name, each in inputs.values.items()
        }
        faulty = replace(inputs, values=values)
        arithmetic = _FaultyArithmetic(Accuracy(), self.step, mutant)
        replaced = {}
        for name, change in mutant.steps.items():
            source = self.graph.producers[name].inputs[0]
            replaced[name] = change(Evaluator(faulty, arithmetic).estimate(source, {}).values)
        computed = Evaluator(faulty, arithmetic, replaced).everything()
        stored = {
            each.name: np.asarray(computed[each.name]).astype(dtype(each.element))
            for each in self.graph.results
        }
        return [mutant.tensors.get(name, np.asarray)(result) for name, result in stored.items()]


def _are_alike(first: Array, second: Array) -> bool:
    """But for the rounding of what cancels, such as a bias that is the same all along a softmax."""
    if first.dtype.kind in "iu":
        return np.array_equal(first, second)
    return np.allclose(in_double(first), in_double(second), rtol=1e-5, atol=1e-6, equal_nan=True)


def zeroing(place: str | Cast | Operation) -> Mutant:
    """A gross fault in a tensor, or in an operation."""
    zeros: Change = np.zeros_like
    if isinstance(place, str):
        return Mutant(description="zeros", tensors={place: zeros})
    return Mutant(description="zeros", operations={place: zeros})


@dataclass(frozen=True)
class _FaultyArithmetic(BoundedArithmetic):
    step: Contraction
    mutant: Mutant

    def contract(
        self, step: Contraction, region: Region, factors: list[Array], start: Estimate | None
    ) -> Estimate:
        if step is self.step and (self.mutant.terms or self.mutant.partial_sum):
            total = self._sum_term_by_term(factors, start)
        else:
            total = super().contract(step, region, factors, start).values
        return Estimate(rounded_to(step.result.element, np.asarray(total)))

    def apply(self, step: Map, part: Cast | Operation, operands: list[Estimate]) -> Estimate:
        if change := self.mutant.operations.get(part):
            return Estimate(rounded_to(part.element, np.asarray(change(operands[0].values))))
        if isinstance(part, Cast) and part.element.is_integer and not part.operand.element.is_integer:
            # A fault can make a float too large for its cast, which a device does all the same.
            operands = [
                Estimate(np.nan_to_num(in_double(operands[0].values)).clip(*part.element.integer_limits))
            ]
        return super().apply(step, part, operands)

    def _sum_term_by_term(self, factors: list[Array], start: Estimate | None) -> Array:
        step, acc = self.step, self.step.result.element
        # Integers of 64 bits wrap like any narrower ones.
        wide = {"signed": np.int64, "complex": np.complex128}.get(acc.kind, np.float64)
        factors = [*(rounded_to(acc, operand) for operand in factors[:2]), *factors[2:]]
        terms: Array = np.ones([1] * len(step.loops), wide)
        for tensor, values in zip(step.factors, factors, strict=True):
            terms = terms * arranged(*over_loops(step, tensor, np.asarray(values).astype(wide)), step.loops)
        if self.mutant.terms:
            terms = self.mutant.terms(terms)
        by_group = tuple(loop for group in step.groups for loop in group)
        terms = arranged(terms, step.loops, by_group).reshape(step.product_sizes)
        total: Array = np.zeros(terms.shape[:-1], wide)
        if start:
            total = total + as_matrices(start.values, step.result.dims, step.groups.of_result)
        if self.mutant.partial_sum:
            for k in range(terms.shape[-1]):
                total = self.mutant.partial_sum(total + terms[..., k])
        else:
            total = total + terms.sum(axis=-1)
        return from_matrices(total, step.result.dims, step.result.shape, step.groups.of_result)
