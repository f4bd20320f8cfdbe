"""The inputs of a program's calls. A change to their values needs a new `GENERATOR_VERSION`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from matgate.graphs.elements import ELEMENTS
from matgate.graphs.graph import Program
from matgate.graphs.steps import Contraction
from matgate.graphs.tensor import Tensor
from matgate.oracle.data.exact import ExactData
from matgate.oracle.data.integers import IntegerData
from matgate.oracle.data.real import RealData
from matgate.oracle.data.special import plant_specials
from matgate.oracle.data.stream import Stream
from matgate.oracle.inputs import Accuracy, Inputs
from matgate.oracle.layout import from_matrices, matrices_shape
from matgate.oracle.numbers import Array, dtype, exponents

_SCALE_EXPONENTS = 4  # MX scales run from 1/2 to 4.
_SMALL_PRECISION = 8


class Data(Protocol):
    def operand(self, side: str, stream: Stream, batch: int, rows: int) -> Array: ...
    def addend(self, stream: Stream, rows: int, columns: int) -> Array: ...


def draw_calls(program: Program, allowance: int = 0, repetition: int = 0) -> Iterator[Inputs]:
    """`allowance` is the runner's rounding units. Each `repetition` of a case gets other arguments."""
    graph = program.graph
    [step] = graph.contractions
    data, accuracy = _choose_data(program, step, allowance)
    values, flushable = {}, {}
    for tensor in graph.inputs:
        stream = Stream(program.seed, f"{tensor.name} {0 if tensor.is_constant else repetition}")
        groups = step.groups.of_result
        if tensor in step.factors:
            groups = step.groups.of_lhs if tensor in step.factors[0::2] else step.groups.of_rhs
        pattern = program.patterns.get(tensor.name, "random")
        drawn = _draw(step, tensor, matrices_shape(tensor.sizes, groups), pattern, data, stream)
        if (
            program.data == "special"
            and tensor in (step.lhs, step.rhs)
            and drawn.size
            and not tensor.element.is_integer
        ):
            addends = [each for each in graph.inputs if each not in step.factors]
            alone = all(each == step.start and not each.is_constant for each in addends)
            flushable[tensor.name] = plant_specials(
                stream, drawn, tensor.element, graph.results[0].element, alone
            )
        if tensor == step.start and not tensor.is_constant:
            drawn[:, flushable.get("lhs", [])] = 0
            drawn[:, :, flushable.get("rhs", [])] = 0
        values[tensor.name] = from_matrices(drawn, tensor.sizes, groups)
    yield Inputs(graph, values, accuracy)


def _choose_data(program: Program, step: Contraction, allowance: int) -> tuple[Data, Accuracy]:
    stream = Stream(program.seed, "plan")
    _, m, n, k = (max(size, 1) for size in step.product_sizes)
    types = step.lhs.element, step.rhs.element, step.result.element
    result = program.graph.results[0].element
    if types[2].is_integer:
        return IntegerData(k, types, extreme=program.data == "special"), Accuracy()
    is_complex = types[2].kind == "complex"
    if is_complex:
        result = ELEMENTS["f32"]
        types = result, result, result
    headroom = 2 * (_SCALE_EXPONENTS - 1) if step.scales else int(is_complex)
    if program.data == "real":
        most_terms = 2 ** max(min(exponents(result).highest - headroom, 40) - 3, 1)
        real = RealData(stream, (m, n, k), types, most_terms)
        return real, Accuracy(rounding_units=(real.terms + 3) * (3 if is_complex else 1) + allowance)
    precision = types[2].precision - headroom
    if allowance:
        precision = max(precision - (8 * allowance).bit_length(), _SMALL_PRECISION)
    is_special = program.data == "special"
    if is_special:
        precision = _SMALL_PRECISION
    exact = ExactData(
        stream, (m, n, k), types, result, precision, whole_numbers=bool(program.patterns), headroom=headroom
    )
    return exact, Accuracy(
        sums_are_exact=not is_special,
        has_specials=is_special,
        rounding_units=allowance,
        largest_error=exact.unit / (16 if step.scales else 4),
    )


def _draw(
    step: Contraction, tensor: Tensor, shape: tuple[int, int, int], pattern: str, data: Data, stream: Stream
) -> Array:
    batch, rows, length = shape
    kind = dtype(tensor.element)
    if pattern != "random" or 0 in shape:
        values = np.zeros(shape, kind)
        diagonal = np.arange(min(rows, length) if pattern == "identity" else 0)
        values[:, diagonal, diagonal] = 1
        return values
    if tensor.element.kind == "complex":
        part = replace(tensor, element=ELEMENTS["f32"])
        parts = [_draw(step, part, shape, pattern, data, stream) for _ in range(2)]
        return np.stack(parts, axis=-1).view(kind).reshape(shape)
    if tensor in step.scales:
        steps = 1 + stream.below(_SCALE_EXPONENTS - 1, batch * rows * length).reshape(shape)
        scales: Array = (2.0 ** (steps.cumsum(axis=-1) % _SCALE_EXPONENTS - 1)).astype(kind)
        return scales
    if tensor.name in (step.lhs.name, step.rhs.name):
        return data.operand("lhs" if tensor.name == step.lhs.name else "rhs", stream, batch, rows)
    return data.addend(stream, batch * rows, length).reshape(shape)
