"""A trace records one run of a program, op by op, so that it can be replayed with changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matgate.graphs.elements import F32, Element
from matgate.models.reading.tracer import MAX_ELEMENTS
from matgate.models.reference.noise import Noise
from matgate.oracle.numbers import Array, in_double, limits

Compute = Callable[..., Array]

# The levels of poison. An undefined element holds some value, so `true or undefined` is still true.
UNDEFINED, POISON = 1, 2
# Rough seconds of one core. Budgets count these and not the clock, so every machine draws the same calls.
_SECONDS_PER_STEP = 3e-5
_SECONDS_PER_ELEMENT = 6e-9
_SECONDS_PER_TERM = 8e-11
_MOST_ROUNDS = 10_000  # Of a loop.
_MOST_DRAWN_ROUNDS = 256


class NoReference(Exception):
    """The owner cannot run this program, whatever its arguments are."""


class IntegerRange(NamedTuple):
    lowest: int | None = None
    highest: int | None = None
    multiple_of: int = 1


@dataclass
class Unsuitable(Exception):
    """The program has no defined result for these values, so other values must be drawn."""

    reason: str
    sources: frozenset[int]  # The numbers of the arguments that could be to blame.
    blames_floats: bool = False
    # Ranges that might suit the integers among those arguments, from the widest to the narrowest.
    ranges: Sequence[IntegerRange] = ()
    wants_distinct: bool = False  # Its integers must differ from each other.
    owner_failed: bool = False  # The owner raised an error, which may have nothing to do with the values.

    def __str__(self) -> str:
        return self.reason


class Poison(NamedTuple):
    """The elements of a value that have no defined content. They do harm only if they reach a result."""

    levels: Array  # 0, UNDEFINED or POISON for each element.
    cause: Unsuitable


@dataclass(eq=False)
class Value:
    array: Array  # Floats are held in f64, whatever the program declares.
    element: Element | None  # The declared type of a float. None for integers and truth values.
    sources: frozenset[int] = frozenset()  # The numbers of the arguments that it depends on.
    step: "Step | None" = None  # None for an argument or a constant.
    poison: Poison | None = None

    @property
    def before_moves(self) -> "Value":
        """The value that this one is a reshape, a transpose or a slice of."""
        value = self
        while value.step and value.step.kind.only_moves:
            value = value.step.operands[0]
        return value


class Fault(NamedTuple):
    """A way in which a compiler could get one step wrong."""

    name: str
    wrong_result: Callable[[], Array]


class StepKind:
    """A kind of step says how it rounds and how it could be miscompiled. This base class is exact."""

    only_moves = False
    is_elementwise = False

    def poison_made(self, step: "Step", wants_finite: bool) -> Poison | None:
        """Gives the poison that the step itself makes. It raises `Unsuitable` for undefined behaviour."""
        return None

    def spread_poison(self, step: "Step", levels: list[Array]) -> Array:
        """Gives the result's levels of poison, from those of the operands."""
        if not self.is_elementwise:
            return np.asarray(max(each.max(initial=0) for each in levels))
        return np.asarray(np.maximum.reduce(np.broadcast_arrays(*levels)))

    def prepare(self, step: "Step", trace: "Trace") -> bool:
        """Works out and stores what `with_noise` needs. It says whether the step rounds at all."""
        return False

    def with_noise(self, step: "Step", operands: list[Array], noise: Noise) -> Array:
        return step.recomputed(operands)

    def faults(self, step: "Step") -> Iterator[Fault]:
        return iter(())


@dataclass(eq=False)
class Step:
    place: str  # Such as "MatMul at line 3".
    kind: StepKind
    compute: Compute  # Takes an array for each operand.
    operands: Sequence[Value]
    result: Value
    terms: int = 0  # How many terms a sum adds up, in all its elements together.
    numbers: Sequence[float] = ()  # Plain numbers that it takes besides its operands.

    @property
    def arrays(self) -> list[Array]:
        return [operand.array for operand in self.operands]

    @property
    def estimated_seconds(self) -> float:
        elements = 0 if self.kind.only_moves else self.result.array.size
        if self.terms:
            elements += sum(array.size for array in self.arrays) // 4
        return _SECONDS_PER_STEP + _SECONDS_PER_ELEMENT * elements + _SECONDS_PER_TERM * self.terms

    def recomputed(self, operands: Sequence[Array]) -> Array:
        """Gives the result for these operands, at no cost if they are the recorded ones."""
        if all(array is operand.array for array, operand in zip(operands, self.operands, strict=True)):
            return self.result.array
        return np.asarray(self.compute(*operands))

    def with_operand(self, number: int, array: Array) -> Array:
        operands = self.arrays
        operands[number] = array
        return self.recomputed(operands)

    def unsuitable(self, what: str, *ranges: IntegerRange, blames_floats: bool = False) -> Unsuitable:
        return Unsuitable(f"{self.place} {what}", self.result.sources, blames_floats, ranges)

    def poison_where(
        self, marks: Array, what: str, *ranges: IntegerRange, blames_floats: bool = False
    ) -> Poison | None:
        if not marks.any():
            return None
        cause = self.unsuitable(what, *ranges, blames_floats=blames_floats)
        return Poison(marks.astype(np.uint8) * POISON, cause)


class Trace:
    def __init__(self, *, is_drawn: bool, keeps_f64: bool = True, allowance: int = 0) -> None:
        self.is_drawn = is_drawn  # The values are matgate's, so doubtful ones can be avoided.
        self.wants_finite = is_drawn  # NaN and overflow count as poison.
        self.allowance = allowance  # Further rounding units for each sum of products.
        self.place = ""  # The owner sets this to the op that it is running.
        self.arguments: list[Value] = []
        self.steps: list[Step] = []
        self.results: list[Value] = []
        self.decisions: list[Value] = []  # Those that chose a branch or a size. A replay cannot follow them.
        self.estimated_seconds = 0.0  # Spent on it so far, roughly.
        self._keeps_f64 = keeps_f64
        self._elements = 0

    def argument(self, array: Array, element: Element) -> Value:
        number = len(self.arguments)
        value = self._input(array, element, frozenset([number]))
        self.arguments.append(value)
        return value

    def constant(self, array: Array, element: Element | None = None) -> Value:
        """Adds a constant. A float needs its declared type."""
        value = self._input(array, element, frozenset())
        # A constant may hold infinities, as a mask or the start of a maximum does.
        if self.wants_finite and value.element:
            _poison_input(value, np.isnan(value.array), "a constant is NaN")
        return value

    def require_finite(self) -> None:
        """Takes NaN and overflow for poison even in given values, as a program with `nnan` does."""
        self.wants_finite = True
        for value in self.arguments:
            if value.element:
                _poison_input(value, ~np.isfinite(value.array), "an argument is not finite, despite fastmath")

    def record(
        self,
        kind: StepKind | Callable[[Array], StepKind],
        compute: Compute,
        operands: Sequence[Value],
        element: Element | None = None,
    ) -> Value:
        """Runs one step. A float result has the type `element`, or else that of the first float operand.

        `kind` may be a function that chooses one by the step's result.
        """
        sources = frozenset[int]().union(*(operand.sources for operand in operands))
        array = self._computed(compute, operands, sources)
        kind = kind if isinstance(kind, StepKind) else kind(array)
        if array.dtype.kind == "c":
            raise NoReference(f"{self.place} gives complex numbers")
        result = Value(array, None, sources)
        if array.dtype.kind == "f":
            declared = [element, *(operand.element for operand in operands), F32]
            result.element = self._as_compiled(next(filter(None, declared)))
        step = result.step = Step(self.place, kind, compute, operands, result)
        result.poison = _poison_of(step, kind.poison_made(step, self.wants_finite))
        self.steps.append(step)
        self._elements += 0 if kind.only_moves and array.base is not None else array.size
        require_room(self._elements)
        self.estimated_seconds += 2 * step.estimated_seconds
        return result

    def decide(self, value: Value) -> Array:
        """Gives a value's content, for the owner to choose a branch or a size by."""
        if value.poison:
            raise value.poison.cause
        if value.step:
            self.decisions.append(value)
        return value.array

    def avoid(self, value: Value, what: str, *ranges: IntegerRange) -> None:
        """Refuses drawn values that are allowed, but that would prove little."""
        if self.is_drawn and value.sources:
            raise Unsuitable(f"{self.place} {what}", value.sources, ranges=ranges)

    def limit_rounds(self, bound: Value, rounds: float) -> None:
        """Refuses a loop that is too long to record. `bound` is the value that decides its length."""
        if rounds > _MOST_DRAWN_ROUNDS:
            self.avoid(bound, "loops for too long", IntegerRange(0, _MOST_DRAWN_ROUNDS // 8))
        if rounds > _MOST_ROUNDS:
            raise NoReference(f"{self.place} has more than {_MOST_ROUNDS:,} rounds")

    def finish(self, results: Sequence[Value]) -> None:
        """Drops the steps that nothing needs. It raises `Unsuitable` if poison has reached a result."""
        self.results = list(results)
        for result in results:
            if result.poison:
                raise result.poison.cause
        needed = {*results, *self.decisions}
        for step in reversed(self.steps):
            if step.result in needed:
                needed.update(step.operands)
        self.steps = [step for step in self.steps if step.result in needed]

    @property
    def tensor_bytes(self) -> int:
        """The size of its inputs and of its largest value, in their declared types."""

        def size(value: Value) -> int:
            return value.array.size * (value.element.bytes if value.element else value.array.itemsize)

        inputs = {operand for step in self.steps for operand in step.operands if not operand.step}
        largest = max((size(step.result) for step in self.steps), default=0)
        return sum(map(size, {*inputs, *self.arguments, *self.results})) + largest

    @cached_property
    def computed_with(self) -> set[Value]:
        """The values that are not just moved on their way to the results."""
        values: set[Value] = set()
        for step in reversed(self.steps):
            if not step.kind.only_moves or step.result in values:
                values.update(step.operands)
        return values

    def replay(
        self,
        evaluate: Callable[[Step, list[Array]], Array],
        replaced: Mapping[Value, Array],
        revisited: Callable[[Step], bool] = lambda step: False,
    ) -> list[Array] | None:
        """Gives the results after some values are replaced, or None if the program would take another path.

        It evaluates the steps whose operands have changed, and those that `revisited` picks.
        """
        changed = dict(replaced)
        for step in self.steps:
            if revisited(step) or any(operand in changed for operand in step.operands):
                self.estimated_seconds += step.estimated_seconds
                try:
                    array = evaluate(step, [changed.get(each, each.array) for each in step.operands])
                except Exception:  # Each owner has its own errors, such as for an index out of range.
                    return None
                if array.shape != step.result.array.shape:
                    return None
                if array is not step.result.array:
                    changed[step.result] = array
            for value in self._last_used_by.get(step, ()):
                changed.pop(value, None)
        if not all(np.array_equal(changed.get(each, each.array), each.array) for each in self.decisions):
            return None
        return [changed.get(result, result.array) for result in self.results]

    @cached_property
    def _last_used_by(self) -> dict[Step, list[Value]]:
        last_users = {operand: step for step in self.steps for operand in step.operands}
        for kept in (*self.results, *self.decisions):
            last_users.pop(kept, None)
        values: dict[Step, list[Value]] = {}
        for value, step in last_users.items():
            values.setdefault(step, []).append(value)
        return values

    def _input(self, array: Array, element: Element | None, sources: frozenset[int]) -> Value:
        if element is None or element.is_integer:
            return Value(array, None, sources)
        return Value(in_double(array), self._as_compiled(element), sources)

    def _as_compiled(self, element: Element) -> Element:
        return F32 if element.name == "f64" and not self._keeps_f64 else element

    def _computed(self, compute: Compute, operands: Sequence[Value], sources: frozenset[int]) -> Array:
        try:
            return np.asarray(compute(*(operand.array for operand in operands)))
        except (NoReference, Unsuitable, MemoryError):
            raise
        except Exception as error:  # Each owner has its own errors.
            reason = f"{self.place} fails: {first_line(error)}"
            # The usual cause is an index that is out of range. Its limit is then a size of some operand.
            indices = [each for each in operands[1:] if not each.element and each.sources]
            sizes = {size for operand in operands for size in operand.array.shape}
            ranges = [IntegerRange(0, size - 1) for size in sorted(sizes, reverse=True)]
            blamed = frozenset[int]().union(*(each.sources for each in indices))
            raise Unsuitable(reason, blamed or sources, ranges=ranges, owner_failed=not indices) from None


def require_room(elements: int) -> None:
    if elements > MAX_ELEMENTS:
        raise NoReference(f"it has {elements:,} elements or more, beyond the limit of {MAX_ELEMENTS:,}")


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


def largest_of(element: Element) -> float:
    return float(limits(element).max)


def _poison_input(value: Value, marks: Array, reason: str) -> None:
    if marks.any():
        value.poison = Poison(marks * np.uint8(POISON), Unsuitable(reason, value.sources))


def _poison_of(step: Step, own: Poison | None) -> Poison | None:
    inherited = [operand.poison for operand in step.operands if operand.poison]
    if not inherited:
        return own and Poison(np.broadcast_to(own.levels, step.result.array.shape), own.cause)
    levels = [
        operand.poison.levels if operand.poison else np.broadcast_to(np.uint8(0), operand.array.shape)
        for operand in step.operands
    ]
    spread = np.broadcast_to(step.kind.spread_poison(step, levels), step.result.array.shape)
    if not spread.any():
        return own
    return Poison(np.maximum(spread, own.levels) if own else spread, inherited[0].cause)
