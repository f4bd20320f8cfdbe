"""A case under mutation, and the reference's computation with places where a fault can get in."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from matgate.families.case import Case
from matgate.graphs.tensor import Tensor
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Accuracy, Inputs
from matgate.oracle.layout import arranged, as_matrices, from_matrices
from matgate.oracle.numbers import Array, dtype, rounded_to

Change = Callable[[Array], Array]
Box = dict[str, range]  # By loop.


@dataclass(frozen=True, kw_only=True)
class Mutant:
    """One of its fields holds the fault."""

    description: str
    tensors: dict[str, Change] = field(default_factory=dict)  # By name: inputs, or the result.
    terms: Change | None = None  # Takes them all, with an axis for each loop.
    partial_sum: Change | None = None  # After each term.
    epilogue: Change | None = None  # In the place of the right one.
    in_mlir: Callable[[str], str] | None = None  # The same fault, planted in a function's text.


class Subject:
    def __init__(self, case: Case, chance: random.Random) -> None:
        self.case = case
        self.chance = chance
        self.program = case.program()
        self.graph = self.program.graph
        [self.step] = self.graph.contractions
        [self.result] = self.graph.results
        self.acc = self.step.result.element
        self.operands = [self.step.lhs, self.step.rhs]
        self.addends = [tensor for tensor in self.graph.inputs if tensor not in self.step.factors]
        self.k = self.step.product_sizes[-1]
        # A term that reaches the result. A fault that misses all such changes nothing by definition.
        self.place = {loop: chance.randrange(size) for loop, size in self.step.sizes.items()}
        if case["epilogue"] == "tril":
            self.place["n"] = chance.randint(0, min(self.place["m"], self.step.sizes["n"] - 1))

    def index_in(self, tensor: Tensor) -> tuple[int, ...]:
        return tuple(self.place[dim] for dim in tensor.dims)

    def is_unchanged_by(self, mutant: Mutant) -> bool:
        """A fault in a baked tensor that leaves its values as they are leaves the function so too."""
        baked = [tensor.name for tensor in self.graph.constants if tensor.name in mutant.tensors]
        if not baked:
            return False
        values = next(draw_calls(self.program)).values
        with np.errstate(all="ignore"):
            return all(np.array_equal(mutant.tensors[name](values[name]), values[name]) for name in baked)

    def catches(self, mutant: Mutant) -> bool:
        with np.errstate(all="ignore"):
            return any(self._is_wrong(inputs, mutant) for inputs in draw_calls(self.program))

    def _is_wrong(self, inputs: Inputs, mutant: Mutant) -> bool:
        values = {name: mutant.tensors.get(name, np.asarray)(each) for name, each in inputs.values.items()}
        faulty = replace(inputs, values=values, accuracy=Accuracy())
        if mutant.terms or mutant.partial_sum:
            total = self._sum_term_by_term(faulty, mutant)
        else:
            total = Evaluator(faulty).estimate(self.step.result, {}).values
        total = rounded_to(self.acc, np.asarray(total))
        if mutant.epilogue:
            result = mutant.epilogue(total)
        else:
            with_sum = replace(faulty, values={**values, self.step.result.name: total})
            result = Evaluator(with_sum).estimate(self.result, {}).values
        stored = np.asarray(result).astype(dtype(self.result.element))
        stored = mutant.tensors.get(self.result.name, np.asarray)(stored)
        return find_wrong(Evaluator(inputs), self.result, stored) is not None

    def _sum_term_by_term(self, inputs: Inputs, mutant: Mutant) -> Array:
        step = self.step
        # Integers of 64 bits wrap like any narrower ones.
        wide = {"signed": np.int64, "complex": np.complex128}.get(self.acc.kind, np.float64)

        def over_loops(tensor: Tensor) -> Array:
            values = inputs.values[tensor.name]
            if tensor in self.operands:
                values = rounded_to(self.acc, values)
            return arranged(values.astype(wide), tensor.dims, step.loops)

        lhs, rhs, *scales = map(over_loops, step.factors)
        terms = lhs * rhs * (scales[0] * scales[1] if scales else 1)
        if mutant.terms:
            terms = mutant.terms(terms)
        terms = terms.reshape(step.product_sizes)
        total = np.zeros(terms.shape[:-1], wide)
        if step.start:
            start = Evaluator(inputs).estimate(step.start, {}).values
            total = total + as_matrices(start, step.result.dims, step.groups.of_result)
        if mutant.partial_sum:
            for k in range(self.k):
                total = mutant.partial_sum(total + terms[..., k])
        else:
            total = total + terms.sum(axis=-1)
        return from_matrices(total, step.result.dims, step.result.shape, step.groups.of_result)
