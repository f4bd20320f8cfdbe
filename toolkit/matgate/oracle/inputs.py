"""A case's inputs, from its seed alone. A change to their values needs a new `GENERATOR_VERSION`."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from matgate.cases.contraction import Contraction, Tensor
from matgate.cases.elements import ELEMENTS, Types
from matgate.oracle.exact import ExactData
from matgate.oracle.integers import IntegerData
from matgate.oracle.numbers import dtype, exponents, to_bytes
from matgate.oracle.real import RealData
from matgate.oracle.special import plant_specials
from matgate.oracle.stream import Array, Stream

_SCALE_EXPONENTS = 4  # MX scales run from 1/2 to 4.
_SMALL_PRECISION = 8

# The oracle holds every tensor in these orders, whatever the case's layout.
_HELD_AS = {"lhs": "bmk", "rhs": "bnk", "lhs_scales": "bmk", "rhs_scales": "bnk"}


class Data(Protocol):
    def operand(self, side: str, stream: Stream, batch: int, rows: int) -> Array: ...
    def addend(self, stream: Stream, rows: int, columns: int) -> Array: ...


@dataclass
class Inputs:
    contraction: Contraction
    # Operands and scales as [batch, rows or columns, k]. Addends broadcast to [batch, m, n].
    values: dict[str, Array] = field(default_factory=dict)
    rounding_units: float = 0  # The tolerance, in rounding units of |A||B| + |C|.
    largest_tolerance: float = np.inf
    # Rows and columns whose only term has a subnormal, which may be flushed to zero.
    flushable: dict[str, list[int]] = field(default_factory=dict)

    def stored(self, tensor: Tensor) -> Array:
        """In the tensor's own layout."""
        order = _HELD_AS.get(tensor.name, "bmn") + "c" * ("c" in tensor.indices)
        sizes = self.contraction.sizes
        values = self.values[tensor.name].reshape(
            [sizes[index] for index in order if index in tensor.indices]
        )
        kept = [index for index in order if index in tensor.indices]
        return values.transpose([kept.index(index) for index in tensor.indices])

    def octets(self, tensor: Tensor) -> Array:
        return to_bytes(self.stored(tensor), tensor.element)

    def constants(self) -> dict[str, bytes]:
        return {
            tensor.name: self.octets(tensor).tobytes() for tensor in self.contraction.inputs if tensor.baked
        }


def held_result(contraction: Contraction, stored: Array) -> Array:
    """A result in its own layout, as [batch, m, n]."""
    indices = contraction.result.indices
    values = stored.transpose([indices.index(index) for index in "bmn" if index in indices])
    return values.reshape([contraction.sizes[index] for index in "bmn"])


def make_inputs(contraction: Contraction, allowance: int = 0, call: int = 0) -> Inputs:
    """`allowance` is the runner's rounding units. Each `call` of a case gets other arguments."""
    case = contraction.case
    seed = case.seed
    inputs = Inputs(contraction)
    m, n, k = case.mnk
    # An empty case has nothing to draw, but planning for one element keeps that from being special.
    data = _choose_data(inputs, Stream(seed, "plan"), (max(m, 1), max(n, 1), max(k, 1)), allowance)
    patterns = dict(zip(("lhs", "rhs", "acc"), case.patterns, strict=True))
    for tensor in contraction.inputs:
        stream = Stream(seed, f"{tensor.name} {0 if tensor.baked else call}")
        values = _draw(contraction, tensor, patterns.get(tensor.name, "random"), data, stream)
        if (
            case.data == "special"
            and tensor.name in ("lhs", "rhs")
            and values.size
            and not tensor.element.is_integer
        ):
            # A subnormal must be the only term of its sums, and a bias is in every row.
            alone = case.init in ("zero", "acc") and case.epilogue != "bias"
            rows = plant_specials(stream, values, tensor.element, contraction.result.element, alone)
            inputs.flushable[tensor.name] = rows
        if tensor.name == "acc" and case.init == "acc":
            values[:, inputs.flushable.get("lhs", [])] = 0
            values[:, :, inputs.flushable.get("rhs", [])] = 0
        inputs.values[tensor.name] = values
    return inputs


def _choose_data(inputs: Inputs, stream: Stream, shape: tuple[int, int, int], allowance: int) -> Data:
    contraction = inputs.contraction
    case = contraction.case
    types, result = case.elements, contraction.result.element
    if types.acc.is_integer:
        return IntegerData(shape[2], types, extreme=case.data == "special")
    is_complex = types.acc.kind == "complex"
    if is_complex:
        result = ELEMENTS["f32"]
        types = Types(result, result, result)
    headroom = 2 * (_SCALE_EXPONENTS - 1) if contraction.op.scaled else int(is_complex)
    if case.data == "real":
        # Terms are below 4, and a narrowed sum must stay finite.
        most_terms = 2 ** max(min(exponents(result).highest - headroom, 40) - 3, 1)
        real = RealData(stream, shape, types, most_terms)
        inputs.rounding_units = (real.terms + 3) * (3 if is_complex else 1) + allowance
        return real
    precision = types.acc.precision - headroom
    if allowance:
        # Smaller sums keep the granted error well below one term.
        precision = max(precision - (8 * allowance).bit_length(), _SMALL_PRECISION)
    if case.data == "special":
        precision = _SMALL_PRECISION
    exact = ExactData(
        stream, shape, types, result, precision, whole_numbers="_" in case.data, headroom=headroom
    )
    inputs.rounding_units = allowance
    inputs.largest_tolerance = exact.unit / (16 if contraction.op.scaled else 4)
    return exact


def _draw(contraction: Contraction, tensor: Tensor, pattern: str, data: Data, stream: Stream) -> Array:
    sizes = contraction.sizes | ({"k": contraction.case.mnk[2]} if "c" in tensor.indices else {})
    order = _HELD_AS.get(tensor.name, "bmn")
    batch, rows, length = shape = tuple(sizes[index] if index in tensor.indices else 1 for index in order)
    kind = dtype(tensor.element)
    if pattern != "random" or 0 in shape:
        values = np.zeros(shape, kind)
        diagonal = np.arange(min(rows, length) if pattern == "identity" else 0)
        values[:, diagonal, diagonal] = 1
        return values
    if tensor.element.kind == "complex":
        part = replace(tensor, element=ELEMENTS["f32"])
        parts = [_draw(contraction, part, pattern, data, stream) for _ in range(2)]
        return np.stack(parts, axis=-1).view(kind).reshape(shape)
    if tensor.name.endswith("_scales"):
        # Neighbouring blocks never share a scale, so taking the wrong one shows.
        steps = 1 + stream.below(_SCALE_EXPONENTS - 1, batch * rows * length).reshape(shape)
        scales: Array = (2.0 ** (steps.cumsum(axis=-1) % _SCALE_EXPONENTS - 1)).astype(kind)
        return scales
    if tensor.name in _HELD_AS:
        return data.operand(tensor.name, stream, batch, rows)
    return data.addend(stream, batch * rows, length).reshape(shape)
