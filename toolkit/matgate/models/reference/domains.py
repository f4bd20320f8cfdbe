"""A domain says which values suit an argument. A file does not say, so it is learnt from trial runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from matgate.graphs.elements import BOOLEAN, Element
from matgate.models.reference.exact import Bound, Compare, Elementwise
from matgate.models.reference.rounding import Conversion, Multiply
from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import IntegerRange, Step, Trace, Unsuitable, Value

# They are tried in order: for most ops, for a root or a logarithm, for asin, against overflow, for acosh.
FLOAT_RANGES = ((-2.0, 2.0), (0.125, 2.0), (0.05, 0.95), (2.0**-8, 2.0**-4), (1.05, 3.0))
_MASKING_FACTOR = -1000  # A value that is multiplied by less than this is taken for a mask.
_MOST_CONSTANTS = 16


@dataclass
class Domain:
    element: Element
    lowest: int = 0  # Of an integer.
    highest: int = 0
    multiple_of: int = 1
    is_limited: bool = False  # The program has asked for this range of integers, as it does for an index.
    is_distinct: bool = False  # Its integers differ from each other, as far as its range allows.
    float_range: int = 0  # An index into FLOAT_RANGES.
    is_mask: bool = False
    # A weight is scaled so that its product is about as large as the other factor. 0 for other arguments.
    weight_scale: float = 0
    thresholds: list[float] = field(default_factory=list)  # The constants that it may be compared with.

    @property
    def holds_terms(self) -> bool:
        """Whether zeros in it leave terms out of a sum. Those in an index or a mask do not."""
        return not self.is_mask and not self.is_limited

    def narrow_floats(self) -> bool:
        """Moves on to the next range, and says whether there was one."""
        if self.element.is_integer or self.is_mask or self.float_range + 1 == len(FLOAT_RANGES):
            return False
        self.float_range += 1
        return True

    def narrow_to(self, wanted: IntegerRange) -> bool:
        """Takes on a range of integers, and says whether that has changed anything."""
        if not self.element.is_integer:
            return False
        lowest = self.lowest if wanted.lowest is None else max(self.lowest, wanted.lowest)
        highest = self.highest if wanted.highest is None else min(self.highest, wanted.highest)
        narrowed = lowest, highest, math.lcm(self.multiple_of, wanted.multiple_of)
        if lowest > highest or narrowed == (self.lowest, self.highest, self.multiple_of):
            return False
        self.lowest, self.highest, self.multiple_of = narrowed
        return True

    def narrow_integers(self) -> bool:
        """Shrinks the range blindly, and says whether it could. Negative numbers go once it is small."""
        if self.lowest < 0 and self.highest < 2**7:
            return self.narrow_to(IntegerRange(lowest=0))
        highest = self.highest >> max(self.highest.bit_length() // 4, 1)
        return self.narrow_to(IntegerRange(-highest, highest))


def widest_domain(element: Element, most_bits: int) -> Domain:
    if not element.is_integer:
        return Domain(element)
    lowest, highest = element.integer_limits
    return Domain(
        element, max(lowest, -(2**most_bits)), min(highest, 2**most_bits - 1), is_mask=element is BOOLEAN
    )


def narrow(domains: dict[int, Domain], problem: Unsuitable) -> bool:
    """Changes the domains that could be to blame for a problem, and says whether any was left to change."""
    blamed = [domains[number] for number in sorted(problem.sources) if number in domains]
    if problem.wants_distinct:
        repeating = [domain for domain in blamed if domain.element.is_integer and not domain.is_distinct]
        for domain in repeating:
            domain.is_distinct = domain.is_limited = True
        return bool(repeating)
    for wanted in problem.ranges:
        limited = [domain for domain in blamed if domain.narrow_to(wanted)]
        for domain in limited:
            domain.is_limited = True
        if limited:
            return True
    if problem.blames_floats:
        # An integer without a limit yet is huge, and so a likelier cause than any float.
        huge = [each for each in blamed if not each.is_limited and each.highest > 2**16 and not each.is_mask]
        if _any_changes([domain.narrow_to(IntegerRange(-127, 127)) for domain in huge]):
            return True
        if _any_changes([domain.narrow_floats() for domain in blamed]):
            return True
    if _any_changes([domain.narrow_integers() for domain in blamed]):
        return True
    return not problem.owner_failed and _any_changes([domain.narrow_floats() for domain in blamed])


def learn_roles(domains: dict[int, Domain], trace: Trace) -> bool:
    """Finds the weights, the masks and the thresholds. It says whether a weight or a mask is new."""
    is_new = False
    for step in trace.steps:
        weight = _weight_of(step, trace)
        if weight in domains and not domains[weight].weight_scale:
            assert isinstance(step.kind, Sum)
            domains[weight].weight_scale = 2.0 ** -round(math.log2(max(step.kind.length(step), 1)) / 2)
            is_new = True
        mask = _mask_of(step)
        if mask in domains and not domains[mask].is_mask:
            domains[mask].is_mask = is_new = True
        for number in step.result.sources & domains.keys() if _thresholds_of(step) else ():
            known = domains[number].thresholds
            domains[number].thresholds = list(dict.fromkeys([*known, *_thresholds_of(step)]))[
                :_MOST_CONSTANTS
            ]
    return is_new


def argument_behind(value: Value, trace: Trace) -> int | None:
    """Gives the number of the argument that a value is, apart from moves and conversions."""
    value = value.before_moves
    while value.step and isinstance(value.step.kind, Conversion):
        value = value.step.operands[0].before_moves
    return trace.arguments.index(value) if value.sources and not value.step else None


def _any_changes(changes: Sequence[bool]) -> bool:
    """It takes a list, and not a generator, so that every domain has been narrowed."""
    return any(changes)


def _weight_of(step: Step, trace: Trace) -> int | None:
    if not isinstance(step.kind, Sum) or len(step.kind.factors) < 2 or not step.result.element:
        return None
    arguments = [argument_behind(step.operands[number], trace) for number in step.kind.factors]
    if arguments[0] == arguments[1]:
        return None
    return arguments[0] if arguments[1] is None and step.operands[1].sources else arguments[1]


def _mask_of(step: Step) -> int | None:
    if not isinstance(step.kind, Multiply) or len(step.result.sources) != 1:
        return None
    if any(constant < _MASKING_FACTOR for constant in _constants_of(step)):
        return min(step.result.sources)
    return None


def _thresholds_of(step: Step) -> list[float]:
    compares_integers = type(step.kind) is Elementwise and step.result.array.dtype == bool
    if compares_integers or isinstance(step.kind, Compare | Bound):
        return [constant for constant in _constants_of(step) if math.isfinite(constant)]
    return []


def _constants_of(step: Step) -> list[float]:
    """Gives the operands that depend on no argument and hold one number throughout."""
    arrays = (operand.array for operand in step.operands if not operand.sources and operand.array.size)
    return [*step.numbers, *(array.flat[0].item() for array in arrays if np.all(array == array.flat[0]))]
