"""The inputs of a program's calls. A change to their values needs a new `GENERATOR_VERSION`."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from matgate.graphs.graph import Program
from matgate.oracle.data.dense_kinds import exact_data, real_data, small_data
from matgate.oracle.data.integers import extreme_integer_calls, integer_calls
from matgate.oracle.data.mirroring import mirrored, revealing
from matgate.oracle.data.product import Call, Product
from matgate.oracle.data.scales import draw_scales
from matgate.oracle.data.special import special_calls
from matgate.oracle.data.ties import TieData
from matgate.oracle.data.wide import WideData
from matgate.oracle.inputs import Accuracy, Estimate, Inputs
from matgate.oracle.layout import from_matrices
from matgate.oracle.numbers import Array
from matgate.oracle.plans.calls import PlannedCalls


def draw_calls(program: Program, allowance: int = 0, repeat: int = 1) -> Iterator[Inputs]:
    """`allowance` is the runner's rounding units. Each repetition has other arguments."""
    if program.is_from_file:
        return itertools.chain.from_iterable(_recorded_calls(program) for _ in range(repeat))
    if program.is_one_product:
        return _calls_of_product(program, allowance, repeat)
    planned = PlannedCalls(program, allowance)
    return itertools.chain.from_iterable(planned.calls() for _ in range(repeat))


def _recorded_calls(program: Program) -> Iterator[Inputs]:
    graph = program.graph
    assert program.recorded
    for call in program.recorded():
        values = {tensor.name: each for tensor, each in zip(graph.arguments, call.arguments, strict=True)}
        estimates = map(Estimate, call.results, call.tolerances)
        recorded = {tensor.name: each for tensor, each in zip(graph.results, estimates, strict=True)}
        yield Inputs(graph, values, Accuracy(is_measured=True), recorded=recorded)


def _calls_of_product(program: Program, allowance: int, repeat: int) -> Iterator[Inputs]:
    product = Product(program, allowance)
    spans_range = program.data == "exact" and not program.patterns
    is_mirrored = product.hides_signs and not program.patterns and not product.is_empty
    baked: dict[str, Array] = {}
    calls = (call for repetition in range(repeat) for call in _calls(program, product, repetition))
    for turn, call in enumerate(calls):
        matrices = draw_scales(product, spans_range, turn) | call.matrices
        if turn == 0:
            baked = {part.name: matrices[part.name] for part in product.parts if part.is_baked}
            baked = revealing(product, baked) if is_mirrored else baked
        matrices |= baked
        yield _as_inputs(program, product, call, matrices)
        if is_mirrored and product.can_mirror:
            yield _as_inputs(program, product, call, mirrored(product, matrices))
        del call, matrices  # Or a large case would be in memory twice.


def draw_readable_call(program: Program, allowance: int) -> Inputs | None:
    """Small whole numbers in the place of the default data, if the function can take them."""
    if program.data != "exact" or program.patterns or program.graph.constants or program.is_from_file:
        return None
    return next(draw_calls(replace(program, data="small"), allowance))


def _calls(program: Program, product: Product, repetition: int) -> Iterator[Call]:
    if product.is_empty:
        return iter([Call({part.name: part.zeros() for part in product.parts})])
    if program.patterns:
        calls = _whole_numbers(product, program.patterns, repetition)
        return (_with_patterns(product, call, program.patterns) for call in calls)
    match program.data, product.acc.is_integer:
        case "small", _:
            return small_data(product).calls(repetition)
        case "real", _:
            return real_data(product).calls(repetition)
        case "special", True:
            return extreme_integer_calls(product)
        case "special", False:
            return special_calls(product, repetition)
        case _, True:
            return integer_calls(product, repetition)
    return _exact_calls(product, repetition)


def _exact_calls(product: Product, repetition: int) -> Iterator[Call]:
    # Baked weights must serve every call, so each kind of call gets ks of its own. The first stays dense.
    free_ks = range(1 if product.rhs.is_baked and product.k > 1 else 0, product.k)
    ties = TieData(product, free_ks)
    wide = WideData(product, free_ks[: len(free_ks) - len(ties.ks)] if product.rhs.is_baked else free_ks)
    lhs, rhs = product.lhs.name, product.rhs.name
    for call in exact_data(product).calls(repetition):
        for other in (wide, ties) if product.rhs.is_baked else ():
            if other.ks:
                call.matrices[lhs][:, :, other.ks] = 0
                call.matrices[rhs][:, :, other.ks] = other.call(turn=0).matrices[rhs][:, :, other.ks]
        yield call
        del call
    yield from wide.calls(repetition)
    yield from ties.calls(repetition)


def _whole_numbers(product: Product, patterns: Mapping[str, str], repetition: int) -> Iterator[Call]:
    """Small ones first, so that a failure is shown with those if it can be."""
    small = small_data(product).calls(repetition)
    if patterns[product.lhs.name] == "random":
        yield from small
    else:  # A pattern takes the place of the LHS's windows.
        yield replace(next(small), share_of_terms=1)
    if product.acc.is_integer:
        yield from integer_calls(product, repetition)
    elif not product.rhs.is_baked:
        yield from WideData(product, range(product.k), whole_numbers=True).calls(repetition)


def _with_patterns(product: Product, call: Call, patterns: Mapping[str, str]) -> Call:
    matrices = dict(call.matrices)
    for part in product.parts:
        pattern = patterns.get(part.name, "random")
        if pattern != "random":
            matrices[part.name] = values = part.zeros()
            diagonal = np.arange(min(part.shape[1:]) if pattern == "identity" else 0)
            values[:, diagonal, diagonal] = 1
    return replace(call, matrices=matrices)


def _as_inputs(program: Program, product: Product, call: Call, matrices: dict[str, Array]) -> Inputs:
    values = {
        part.name: from_matrices(matrices[part.name], part.tensor.dims, part.tensor.shape, part.groups)
        for part in product.parts
    }
    return Inputs(program.graph, values, call.accuracy, call.share_of_terms)
