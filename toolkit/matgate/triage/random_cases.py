"""Seeded random cases across all axes, in an order that finds faults early.

Most faults need two things at once, such as an epilogue and a variant. So of several random functions, the
one whose pairs of axis values were tried least is taken. Compiling is what costs, so a round's functions
share their flags, and each is called with as many shapes and kinds of data as it can take.
"""

import itertools
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from matgate.cases.runner import Runner
from matgate.families.case import AxisValues, Case, Family
from matgate.families.table import GENERATED, make_case
from matgate.families.types import draw_rare_types

_FUNCTIONS_IN_A_ROUND = 8
_COMMON_ROUNDS = 4  # Before each round of rare types.
_CANDIDATES = 6
_CALLS = 10


def random_rounds(seed: int, runner: Runner) -> Iterator[list[Case]]:
    """Without end, and without a case twice. The cases of a round are worth compiling together."""
    chance = random.Random(seed)
    tried: Counter[object] = Counter()
    seen: set[Case] = set()
    for variants, has_rare_types in _plan_rounds(chance, runner):
        cases = []
        for variant in variants:
            candidates = [draw_case(chance, variant, has_rare_types) for _ in range(_CANDIDATES)]
            first = max(candidates, key=lambda case: sum(0.5 ** tried[pair] for pair in _pairs(case)))
            tried.update(_pairs(first))
            cases += [first, *_more_calls(chance, first)]
        yield [case for case in dict.fromkeys(cases) if case not in seen]
        seen.update(cases)


def _plan_rounds(chance: random.Random, runner: Runner) -> Iterator[tuple[list[str], bool]]:
    """Each round's variants, one for each function, and whether its types are rare ones."""
    # A schedule is valid only for the types and shapes that it was written for.
    names = [name for name, variant in runner.variants.items() if not variant.schedule]
    shuffled = (name for _ in itertools.count() for name in chance.sample(names, len(names)))
    for number, name in enumerate(shuffled, 1):
        yield [name] * _FUNCTIONS_IN_A_ROUND, False
        if number % _COMMON_ROUNDS == 0:
            # Rare types often fail to compile, which is costly in a batch. Other flags keep them apart.
            yield chance.sample(names, min(len(names), _FUNCTIONS_IN_A_ROUND)), True


def _pairs(case: Case) -> Iterator[object]:
    function = [(name, case[name]) for name, axis in case.family.axes.items() if axis.affects == "function"]
    return itertools.combinations([*function, ("variant", case.variant)], 2)


def _draw_axes(chance: random.Random, family: Family, affects: str) -> AxisValues:
    drawn = {}
    for name, axis in family.axes.items():
        if axis.affects == affects and axis.draw:
            drawn[name] = axis.draw(chance)
        elif axis.affects == affects:
            [drawn[name]] = chance.choices(list(axis.weights), list(axis.weights.values()))
    return drawn


def draw_case(chance: random.Random, variant: str, has_rare_types: bool) -> Case:
    [family] = chance.choices(GENERATED, [family.weight for family in GENERATED])
    while True:
        axes = _draw_axes(chance, family, "function")
        if has_rare_types:
            axes["types"] = draw_rare_types(chance)
        with suppress(ValueError):  # The combination means nothing.
            axes |= family.draw_sizes(chance, axes)
            case = make_case(axes | _draw_axes(chance, family, "calls"), variant)
            if _can_be_called(case):
                return case


def _can_be_called(case: Case) -> bool:
    return all(tensor.fills_whole_bytes for tensor in case.program().graph.inputs)


def _more_calls(chance: random.Random, first: Case) -> Iterator[Case]:
    """Other cases that the first one's function can take."""
    for _ in range(_CALLS):
        sizes = first.family.redraw_sizes(chance, first)
        if sizes is None:
            return
        with suppress(ValueError):
            case = make_case(first.axes | sizes | _draw_axes(chance, first.family, "calls"), first.variant)
            if case.function_key == first.function_key and _can_be_called(case):
                yield case
