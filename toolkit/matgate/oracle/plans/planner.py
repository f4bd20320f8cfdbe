"""Walking a graph from its results to its inputs, and telling each what its values should be like."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from matgate.graphs.elements import BOOLEAN, Element
from matgate.graphs.graph import Graph
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import Cast, Constant, Lookup, Operation, Position, Read, Scalar, tensors_in
from matgate.graphs.steps import Contraction, Map, Rearrangement, Reduction
from matgate.graphs.tensor import Tensor
from matgate.oracle.numbers import exponents
from matgate.oracle.plans.lineage import Lineage, ZeroPoint

_USUAL_SHIFT = -3
_SAMPLE = 4096
WRAPS = 200  # The bits of an integer result, whose sums may wrap.


@dataclass(frozen=True)
class Grain:
    """Whole numbers of so many bits, times 2**unit. With no bits, zeros."""

    bits: int
    unit: int = 0
    windows: int = 1  # The elements are dealt out to so many calls, and are zero in the others.

    @property
    def top(self) -> int:
        """Magnitudes are below 2**top."""
        return self.bits + self.unit

    def at_most(self, bits: int) -> "Grain":
        return replace(self, bits=min(self.bits, bits))


@dataclass
class DataPlan:
    grains: dict[str, Grain] = field(default_factory=dict)  # By the names of the inputs that hold numbers.
    zero_points: dict[str, ZeroPoint] = field(default_factory=dict)  # Such an input's grain is about that.

    @property
    def windows(self) -> int:
        return max((grain.windows for grain in self.grains.values()), default=1)


def bits_for(count: float) -> int:
    """How many more bits a sum of so many terms can have than one."""
    return math.ceil(math.log2(max(count, 1)))


class DataPlanner(ABC):
    """Each method takes a wish, and gives the grain that will come of it. A value that is used twice keeps
    what it got first. A subclass says how a product and a sum share a wish among their operands.
    """

    def __init__(self, lineage: Lineage, baked: Mapping[str, Grain], allowance: int) -> None:
        self.lineage = lineage
        self.graph: Graph = lineage.graph
        self.allowance = allowance
        self.baked = baked
        self.plan = DataPlan()
        self.granted: dict[str | Scalar, Grain] = {}
        self._terms: dict[Scalar, int] = {}  # Of the products that stand for contractions.

    @abstractmethod
    def of_result(self, element: Element) -> Grain: ...

    @abstractmethod
    def within(self, wish: Grain, element: Element) -> Grain:
        """What is left of a wish in a value of this type."""

    @abstractmethod
    def product(self, first: Scalar, second: Scalar, wish: Grain, terms: int) -> Grain: ...

    @abstractmethod
    def sum(self, first: Scalar, second: Scalar, wish: Grain) -> Grain: ...

    @abstractmethod
    def curve(self, step: Map, wish: Grain) -> Grain:
        """Of a map with an op such as exp, whose operands have to be of about the size of 1."""

    def make_plan(self) -> DataPlan:
        for result in self.graph.results:
            self.tensor(result, self.of_result(result.element))
        return self.plan

    def tensor(self, tensor: Tensor, wish: Grain) -> Grain:
        if tensor.name not in self.granted:
            grain = self._plan_tensor(tensor, self.within(wish, tensor.element))
            wraps = tensor.element.is_integer and grain.top > tensor.element.precision
            self.granted[tensor.name] = Grain(tensor.element.precision) if wraps else grain
        return self.granted[tensor.name]

    def _plan_tensor(self, tensor: Tensor, wish: Grain) -> Grain:
        match step := self.graph.producers.get(tensor.name):
            case None:
                self.plan.grains[tensor.name] = grain = self.baked.get(tensor.name) or self.input(
                    tensor, wish
                )
                return grain
            case Contraction():
                return self.contraction(step, wish)
            case Map():
                return (
                    self.curve(step, wish)
                    if self.lineage.is_curved(step)
                    else self.scalar(step.formula, wish)
                )
            case Reduction() if step.op == "add":
                terms = step.operand.size // step.result.size
                return self.product(Read(step.operand), Constant(1, tensor.element), wish, terms)
            case Reduction():
                return self.tensor(step.operand, wish)
            case Rearrangement():
                first, *others = step.inputs
                grain = self.tensor(first, wish)
                for other in others if step.op in ("concat", "insert") else ():
                    self.tensor(other, replace(grain, windows=wish.windows))
                return grain

    def input(self, tensor: Tensor, wish: Grain) -> Grain:
        element = tensor.element
        if tensor.role == "scale":
            wish = Grain(max(wish.bits, 1), wish.unit)
        if element.is_integer:
            return replace(wish.at_most(element.precision), unit=0)
        grain = wish.at_most(element.precision)
        lowest, highest = exponents(element)
        return replace(grain, unit=max(min(grain.unit, highest - grain.bits), lowest))

    def contraction(self, step: Contraction, wish: Grain) -> Grain:
        """Its start is added to it."""
        product = Operation("multiply", (Read(step.lhs), Read(step.rhs)), step.result.element)
        self._terms[product] = step.product_sizes[-1]
        return self.sum(product, Read(step.start), wish) if step.start else self.scalar(product, wish)

    def scalar(self, part: Scalar, wish: Grain) -> Grain:
        if part not in self.granted:
            self.granted[part] = self._plan_scalar(part, self.within(wish, part.element))
        return self.granted[part]

    def _plan_scalar(self, part: Scalar, wish: Grain) -> Grain:
        match part:
            case Read() | Lookup():
                return self.tensor(part.tensor, wish)
            case Constant():
                return Grain(1, math.frexp(part.value)[1] - 1)
            case Position():
                return Grain(1)
            case Cast() if part.element.is_integer and not part.operand.element.is_integer:
                grain = self.scalar(part.operand, self.to_be_quantized(wish, part.element))
                return Grain(max(grain.top, 1)).at_most(part.element.precision)
            case Cast() if part.element.precision < part.operand.element.precision:
                return self.scalar(part.operand, self.to_be_narrowed(wish))
            case Cast():
                return self.scalar(part.operand, wish)
            case Operation():
                return self._plan_operation(part, wish)

    def to_be_quantized(self, wish: Grain, element: Element) -> Grain:
        return replace(wish.at_most(element.bits - 1), unit=0)

    def to_be_narrowed(self, wish: Grain) -> Grain:
        return wish

    def _plan_operation(self, part: Operation, wish: Grain) -> Grain:
        if part.op in ("add", "subtract"):
            if zero_point := self.lineage.zero_point(part):
                return self._centred(part, zero_point, wish)
            return self.sum(part.operands[0], part.operands[1], wish)
        if part.op == "multiply":
            return self.product(part.operands[0], part.operands[1], wish, self._terms.get(part, 1))
        if part.op == "divide":
            return self.quotient(part.operands[0], part.operands[1], wish)
        numbers = [each for each in part.operands if each.element is not BOOLEAN and tensors_in(each)]
        grains = [self.scalar(operand, wish) for operand in numbers]
        return grains[0] if grains and not SCALAR_OPS[part.op].compares else Grain(1)

    def quotient(self, dividend: Scalar, divisor: Scalar, wish: Grain) -> Grain:
        """A power of two as the divisor keeps it exact."""
        if self.lineage.depends_on_same(dividend, divisor):  # As in a softmax.
            grain = self.scalar(dividend, wish)
            return replace(grain, unit=grain.unit - self.scalar(divisor, wish).top + 1)
        shift = _USUAL_SHIFT
        if not self.lineage.is_adjustable(dividend):
            shift = self.distance(self.scalar(dividend, wish), wish)
        shift = self.scalar(divisor, Grain(1, unit=shift)).top - 1
        grain = self.scalar(dividend, replace(wish, unit=wish.unit + shift))
        return replace(grain, unit=grain.unit - shift)

    def distance(self, grain: Grain, wish: Grain) -> int:
        """The exponent of what values of this grain must be divided by."""
        return grain.unit - wish.unit

    def _centred(self, part: Operation, zero_point: ZeroPoint, wish: Grain) -> Grain:
        """The zero point may be anything, and the values lie around it."""
        self.plan.zero_points[zero_point.of.name] = zero_point
        self.plan.grains[zero_point.input.name] = Grain(zero_point.of.element.precision)
        return self.scalar(part.operands[0], wish)
