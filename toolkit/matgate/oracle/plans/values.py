"""From a plan to the values of its calls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from matgate.graphs.elements import BOOLEAN, Element
from matgate.graphs.tensor import Tensor
from matgate.oracle.data.stream import Stream
from matgate.oracle.layout import arranged
from matgate.oracle.numbers import Array, dtype
from matgate.oracle.plans.lineage import Lineage, ZeroPoint
from matgate.oracle.plans.planner import DataPlan, Grain

_FEW_BITS = 3  # With no more than these, a value is any whole number. Else all are of one size.
_MOST_DRAWN = 262_147  # Values, which then repeat. A prime, so that no tile size divides it.


@dataclass(frozen=True)
class Drawing:
    """One pass through a plan's windows."""

    lineage: Lineage
    plan: DataPlan
    stream: Stream
    baked: Mapping[str, Array] = field(default_factory=dict)
    is_positive: bool = False  # So that relu and its like hide nothing. Nor does a mask.
    is_real: bool = False
    favourite: str = ""

    def calls(self, count: int) -> Iterator[dict[str, Array]]:
        """Of the first so many windows."""
        graph, plan = self.lineage.graph, self.plan
        drawn = {tensor.name: self._draw(tensor) for tensor in graph.inputs if tensor.name not in self.baked}
        windows = {
            name: self._below(plan.grains[name].windows, values.shape)
            for name, values in drawn.items()
            if name in plan.grains and plan.grains[name].windows > 1 and values.size
        }
        masks = (
            []
            if self.is_positive
            else [tensor for tensor in graph.arguments if _is_mask(tensor) and tensor.name in drawn]
        )
        for number in range(count):
            values = {**drawn, **self.baked}
            for name, dealt in windows.items():
                values[name] = np.where(
                    dealt == number % plan.grains[name].windows,
                    values[name],
                    np.zeros((), values[name].dtype),
                )
            for mask in masks:
                hidden = False if mask.element is BOOLEAN else -np.inf
                values[mask.name] = np.where(
                    self._visible(mask), values[mask.name], np.array(hidden, dtype(mask.element))
                )
            for name, zero_point in plan.zero_points.items():
                if name not in self.baked and plan.grains[name].bits < zero_point.of.element.precision:
                    values[name] = _around(zero_point, values[zero_point.input.name], values[name])
            yield {
                tensor.name: values[tensor.name].astype(dtype(tensor.element), copy=False)
                for tensor in graph.inputs
            }

    def _draw(self, tensor: Tensor) -> Array:
        if entries := self.lineage.index_limits.get(tensor.name):
            is_scarce = tensor.size < entries  # Else none is left out.
            indices = (
                self.stream.below(entries, tensor.size) if is_scarce else self.stream.shuffled(tensor.size)
            )
            return (indices % entries).reshape(tensor.shape)
        if tensor.element is BOOLEAN:
            return np.ones(tensor.shape, bool)
        values = self._numbers(
            tensor, self.plan.grains.get(tensor.name, Grain(1)), min(tensor.size, _MOST_DRAWN)
        )
        if not tensor.element.is_integer:
            values = values.astype(dtype(tensor.element))
        return np.resize(values, tensor.shape)

    def _numbers(self, tensor: Tensor, grain: Grain, count: int) -> Array:
        element, stream = self._range_of(tensor), self.stream
        if not grain.bits:
            return np.zeros(count, int)
        if element.is_integer and grain.bits >= element.precision:
            return self._any_integers(element, count)
        magnitudes = self._magnitudes(tensor, grain, count)
        is_centred = tensor.name in self.plan.zero_points
        if self.is_positive or tensor.role == "scale" or (element.kind == "unsigned" and not is_centred):
            return magnitudes
        signed: Array = np.where(stream.bits(count, dtype=np.int8) < 0, -magnitudes, magnitudes)
        return signed

    def _range_of(self, tensor: Tensor) -> Element:
        """A zero point has the range of the values that it is for."""
        ranges = (
            each.of.element for each in self.plan.zero_points.values() if each.input.name == tensor.name
        )
        return next(ranges, tensor.element)

    def _any_integers(self, element: Element, count: int) -> Array:
        values = self.stream.bits(count, dtype=dtype(element))
        if element.is_sub_byte:
            values >>= 8 - element.bits
        if self.is_positive:
            values &= element.integer_limits[1]
        values += values == 0
        return values

    def _magnitudes(self, tensor: Tensor, grain: Grain, count: int) -> Array:
        element, stream = tensor.element, self.stream
        if tensor.name == self.favourite and not element.is_integer:
            return self._wide_magnitudes(element, grain, count)
        if self.is_real and not element.is_integer:
            leading_bit = 2 ** (element.precision - 1)
            significands = leading_bit + stream.below(leading_bit, count)
            return _scaled(significands, grain.top - element.precision - stream.below(2, count))
        least = 1 if grain.bits <= _FEW_BITS else 2 ** (grain.bits - 1)
        whole = least + stream.below(2**grain.bits - least, count)
        if tensor.is_constant:  # No other call can give a baked tensor powers of two, which show lost bits.
            whole[::5] = least
        return whole if element.is_integer else _scaled(whole, grain.unit)

    def _wide_magnitudes(self, element: Element, grain: Grain, count: int) -> Array:
        """As wide as every type on their way, or a bit or two wider for ties, or as wide as their own."""
        widths = np.minimum(
            [grain.bits, grain.bits + 1, grain.bits + 1, grain.bits + 2, element.precision], element.precision
        )
        chosen = self.stream.among(widths, count)
        return _scaled(self.stream.full_numbers(chosen, count), grain.top - chosen)

    def _visible(self, mask: Tensor) -> Array:
        """A row hides its first keys, as padding does, and some others. It shows at least one."""
        if mask.size <= 1:
            return self.stream.below(2, *mask.shape) > (0 if mask.role == "data" else -1)
        *rows, keys = mask.shape
        positions = np.arange(keys)
        hidden_start = self.stream.below(keys, *rows, 1) * self.stream.below(2, *rows, 1)
        is_spared = positions == hidden_start + self.stream.below(keys, *rows, 1) % (keys - hidden_start)
        visible: Array = ((positions >= hidden_start) & (self.stream.below(4, *mask.shape) > 0)) | is_spared
        return visible

    def _below(self, limit: int, shape: tuple[int, ...]) -> Array:
        """Each number is as frequent as any other."""
        count = min(int(np.prod(shape)), _MOST_DRAWN)
        numbers = (self.stream.shuffled(count) + self.stream.below(limit)) % limit
        return np.resize(numbers.astype(np.int32), shape)


def _is_mask(tensor: Tensor) -> bool:
    return tensor.role == "mask" or tensor.element is BOOLEAN


def _around(zero_point: ZeroPoint, zeros: Array, distances: Array) -> Array:
    """A distance that would leave the type goes the other way."""
    of, _, of_read, read = zero_point
    centres = zeros.astype(np.int64)
    if read.dims:
        spread_out = arranged(centres.reshape(read.shape), read.dims, of_read.dims)
        centres = np.broadcast_to(spread_out, of_read.shape).reshape(of.shape)
    lowest, highest = of.element.integer_limits
    values = centres + distances
    return np.where((values < lowest) | (values > highest), centres - distances, values)


def _scaled(values: Array, exponents: Array | int) -> Array:
    scaled: Array = np.ldexp(values, exponents)
    return scaled
