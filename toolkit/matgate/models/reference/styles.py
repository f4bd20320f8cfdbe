"""A style says what the values of one call are like. Each style shows faults that the others hide."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from matgate.models.reference.domains import FLOAT_RANGES, Domain
from matgate.models.reference.trace import largest_of
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array, dtype, in_double, rounded_to

_MOST_SHUFFLED = 2**20  # In a wider range, random integers are distinct anyway.
_SPIKE = 32  # A spike is so many times larger than the values around it.


class Window(NamedTuple):
    """One argument is zero but for one element in `turns`. The windows of all turns cover it once."""

    argument: int
    turns: int
    turn: int


class Spike(NamedTuple):
    """Along every axis of this length, the values at this place are far larger than the others."""

    length: int
    place: int
    is_negative: bool = False


@dataclass(frozen=True, kw_only=True)
class Style:
    # "usual" takes an integer of 32 bits or more for a mask, unless the program has limited it.
    integers: Literal["usual", "wide", "small", "masks", "thresholds"] = "usual"
    mask: Literal["usual", "opposite", "ones", "random"] = "random"
    floats: Literal["real", "whole", "thresholds"] = "real"
    largest_whole: int = 3
    # `scale`, `varies_by_row` and `one_in` do not apply to weights. Either `sign` makes weights positive.
    scale: float = 1
    sign: int = 0
    varies_by_row: bool = False
    one_in: int = 1  # The others are zero.
    window: Window | None = None
    spike: Spike | None = None

    @property
    def share_of_terms(self) -> float:
        return 1 / (self.window.turns if self.window else self.one_in)


ORDINARY = Style(mask="usual")
WIDE = Style(integers="wide")
# The most telling come first, since a large model can afford only a few.
STYLES = (
    ORDINARY,
    Style(integers="wide", mask="ones", scale=8),
    Style(integers="masks", mask="opposite", sign=-1),  # A maximum that starts at 0 goes wrong.
    Style(integers="small", floats="whole"),  # Sums are exact, so there is no tolerance to hide in.
    Style(integers="small", sign=1),  # A ReLU hides nothing.
    Style(scale=2**7),  # A softmax overflows without its maximum.
    Style(scale=2**-9),  # A norm's epsilon counts.
    Style(integers="thresholds", floats="thresholds"),
    Style(integers="wide", varies_by_row=True),
    Style(integers="small", floats="whole", largest_whole=63),  # Exact sums are rounded to a narrow type.
    Style(integers="small", floats="whole", largest_whole=15, scale=1 / 4),  # Roundings meet ties.
    Style(integers="masks", scale=2**7, sign=-1),
    Style(integers="wide", scale=2**-4),
    Style(integers="thresholds", scale=2**12),
    Style(integers="wide", scale=2, one_in=4),  # A term stands out among fewer.
    Style(mask="ones", scale=4, one_in=16),
    Style(mask="ones", scale=1 / 4),
    Style(integers="masks", scale=2**-18),
)


def draw(domain: Domain, number: int, shape: tuple[int, ...], style: Style, stream: Stream) -> Array:
    """Gives the values of the argument with this number, in its own type."""
    is_windowed = style.window is not None and style.window.argument == number
    if domain.is_mask:
        values = _mask(shape, style, stream)
    elif domain.element.is_integer:
        values = _integers(domain, shape, style, stream)
    else:
        values = _floats(domain, shape, style, stream)
        values = np.sign(values) if is_windowed else values
        largest = largest_of(domain.element)
        values = rounded_to(domain.element, np.asarray(values.clip(-largest, largest)))
    if is_windowed:
        assert style.window
        values = np.where(_in_window(shape, style.window), values, 0)
    return np.asarray(values).astype(dtype(domain.element))


def _mask(shape: tuple[int, ...], style: Style, stream: Stream) -> Array:
    """Gives zeros and ones. No row is all zeros, since attention would then have nothing to attend to."""
    if style.mask == "ones":
        return np.ones(shape, bool)
    # The usual mask is the same in every call, so that each element is a zero in it or in its opposite.
    source = stream if style.mask == "random" else Stream(0, "mask")
    values = np.asarray(source.below(3, *shape) > 0)
    if shape and shape[-1] > 1 and values.size:
        if style.mask != "random":
            values[..., 0], values[..., -1] = True, False
        values[..., 0] |= ~values.any(axis=-1)
    return np.asarray(~values if style.mask == "opposite" else values)


def _integers(domain: Domain, shape: tuple[int, ...], style: Style, stream: Stream) -> Array:
    lowest, highest = domain.lowest, domain.highest
    may_be_a_mask = not domain.is_limited and domain.element.bits >= 32
    is_mask = style.integers == "masks" or (style.integers == "usual" and may_be_a_mask)
    if is_mask and not domain.is_limited:
        return _mask(shape, style, stream)
    if style.integers == "small" and not domain.is_limited:
        lowest, highest = max(lowest, -3), min(highest, 3)
        lowest, highest = (1, highest) if style.sign > 0 else (lowest, highest)
    # The arithmetic wraps in 64 bits, so that the whole range of any type can be drawn.
    first = -(-lowest // domain.multiple_of)
    count = max(highest // domain.multiple_of - first + 1, 1)
    steps = stream.bits(*shape, dtype=np.uint64)
    steps = steps if count == 2**64 else steps % np.uint64(count)
    if domain.is_distinct and count <= _MOST_SHUFFLED:
        steps = np.resize(stream.shuffled(count), shape).astype(np.uint64)
    values = np.asarray((steps + np.uint64(first % 2**64)) * np.uint64(domain.multiple_of)).view(np.int64)
    near = [int(each) + offset for each in domain.thresholds for offset in (0, 0, -1, 1)]
    near = [each for each in near if lowest <= each <= min(highest, 2**62) and each % domain.multiple_of == 0]
    if style.integers == "thresholds" and near and not domain.is_distinct:
        return np.where(stream.below(4, *shape) > 0, stream.among(np.array(near), *shape), values)
    return values


def _floats(domain: Domain, shape: tuple[int, ...], style: Style, stream: Stream) -> Array:
    lowest, highest = FLOAT_RANGES[domain.float_range]
    shares = in_double(stream.bits(*shape, dtype=np.uint64)) / 2.0**64
    values = lowest + (highest - lowest) * shares
    if highest < 1 or lowest > 1:  # No other style would suit it.
        return np.asarray(values)
    if style.floats == "whole":
        values = np.copysign(np.ceil(np.abs(values) / highest * style.largest_whole), values)
    if style.floats == "thresholds" and domain.thresholds and not domain.weight_scale:
        near = stream.among(np.array(domain.thresholds), *shape)
        values = np.where(stream.below(2, *shape) > 0, near, values * np.maximum(np.abs(near), 1))
        values = np.abs(values) if lowest > 0 else values
    if style.sign:
        keeps_positive = domain.weight_scale or lowest > 0
        values = np.abs(values) * (1 if keeps_positive else style.sign)
    if style.spike:
        values = _with_spike(np.asarray(values), style.spike)
    if domain.weight_scale:
        return np.asarray(values if style.floats == "whole" else values * domain.weight_scale)
    if style.varies_by_row and shape:
        values = values * 2.0 ** (stream.below(11, *shape[:-1], 1) - 6)
    if style.one_in > 1 and lowest < 0:
        values = np.where(stream.below(style.one_in, *shape) == 0, values, 0)
    return np.asarray(values * style.scale)


def _with_spike(values: Array, spike: Spike) -> Array:
    for axis in np.flatnonzero(np.equal(values.shape, spike.length)):
        line = np.moveaxis(values, axis, 0)[spike.place, ...]
        line[...] = (np.abs(line) + 1) * (-_SPIKE if spike.is_negative else _SPIKE)
    return values


def _in_window(shape: tuple[int, ...], window: Window) -> Array:
    """Marks shuffled diagonals, so that the share is the same along every axis."""
    diagonals = np.zeros((), np.int32)
    for axis, size in enumerate(shape):
        order = Stream(axis, "window").shuffled(size).astype(np.int32)
        diagonals = np.add.outer(diagonals, order)
    return np.asarray(diagonals % window.turns == window.turn)
