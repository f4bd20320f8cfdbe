"""Faults in what is read, summed or written: an element, a bit, a term, a tile or an index."""

from collections.abc import Callable

import numpy as np

from matgate.graphs.tensor import Tensor
from matgate.oracle.numbers import Array
from mutation.planting import scaled_terms, stuck_bit
from mutation.subject import Box, Change, Mutant, Subject, zeroing

_TILE_SIDES = (1, 2, 4, 8, 16, 32)
_FACTORS = {0: "dropped", 2: "doubled", -1: "negated"}


def element(subject: Subject) -> Mutant | None:
    """One element of an input counts wrongly, or another is read in its place."""
    chance = subject.chance
    tensor = chance.choice(subject.graph.inputs)
    index = subject.index_in(tensor)
    if tensor in subject.operands and set(tensor.dims) <= subject.term.keys() and chance.random() < 0.5:
        box = {dim: range(subject.place[dim], subject.place[dim] + 1) for dim in tensor.dims}
        return _scaling(subject, box, f"{tensor.name}{list(index)}")
    if tensor in subject.addends and chance.random() < 0.5:
        return Mutant(
            description=f"{tensor.name}{list(index)} dropped",
            tensors={tensor.name: _assigning(index, lambda _: 0)},
        )
    axis = _any_axis(subject, tensor)
    if axis is None:
        return None
    other = (*index[:axis], _another_index(subject, index[axis], tensor.shape[axis]), *index[axis + 1 :])
    misread = _assigning(index, lambda values: values[other])
    return Mutant(
        description=f"{tensor.name}{list(index)} read at {list(other)}", tensors={tensor.name: misread}
    )


def bit(subject: Subject) -> Mutant | None:
    """One bit is flipped in one element, or stuck in all."""
    chance = subject.chance
    tensor = chance.choice([*subject.numbers, subject.result])
    position = chance.choice(_bits_that_count(subject, tensor))
    is_slight = not tensor.element.is_integer and position < tensor.element.precision - 1
    if chance.random() < 0.5:
        index = subject.index_in(tensor)
        flip = _on_bits(tensor, _assigning(index, lambda bits: bits[index] ^ (1 << position)))
        dropped = Mutant(description="dropped", tensors={tensor.name: _assigning(index, lambda _: 0)})
        return Mutant(
            description=f"bit {position} of {tensor.name}{list(index)} flipped",
            tensors={tensor.name: flip},
            gross=dropped if is_slight else None,
        )
    # Many results cannot have every bit set, whatever the inputs.
    is_set = tensor is subject.result or chance.random() < 0.5
    stick = _on_bits(
        tensor, lambda bits: bits | (1 << position) if is_set else bits & ~bits.dtype.type(1 << position)
    )
    return Mutant(
        description=f"bit {position} of {tensor.name} stuck at {int(is_set)}",
        tensors={tensor.name: stick},
        gross=zeroing(tensor.name) if is_slight and tensor is not subject.result else None,
        in_mlir=stuck_bit(tensor.name, tensor.element, position, is_set)
        if subject.is_plantable(tensor)
        else None,
    )


def term(subject: Subject) -> Mutant:
    box = {loop: range(at, at + 1) for loop, at in subject.term.items()}
    return _scaling(subject, box, f"the term at {subject.term}")


def tile(subject: Subject) -> Mutant:
    box = {}
    for loop, at in subject.term.items():
        side = subject.chance.choice(_TILE_SIDES)
        start = at - at % side
        box[loop] = range(start, start + side)
    return _scaling(subject, box, f"the terms in {box}")


def index(subject: Subject) -> Mutant | None:
    """One index along a dimension is wrong, or all are off by one, or the tensor is read transposed."""
    chance = subject.chance
    tensor = chance.choice([*subject.graph.inputs, subject.result])
    axis = _any_axis(subject, tensor)
    if axis is None:
        return None
    dim, size = tensor.dims[axis], tensor.shape[axis]
    how = chance.choice(["one", "all", "transposed"])
    if how == "transposed":
        if sum(size > 1 for size in tensor.shape) < 2:
            return None
        return Mutant(
            description=f"{tensor.name} transposed",
            tensors={tensor.name: lambda values: values.T.reshape(values.shape)},
        )
    indices = np.arange(size)
    if how == "all":
        indices = np.roll(indices, chance.choice((1, -1)))
    else:
        indices[subject.place[dim]] = _another_index(subject, subject.place[dim], size)
    return Mutant(
        description=f"{dim} = {subject.place[dim]} of {tensor.name} is {indices[subject.place[dim]]} ({how})",
        tensors={tensor.name: lambda values: values.take(indices, axis)},
    )


def _scaling(subject: Subject, box: Box, what: str) -> Mutant:
    factor = subject.chance.choice(list(_FACTORS))
    spans = (box.get(loop, range(size)) for loop, size in subject.step.sizes.items())
    region = tuple(slice(span.start, span.stop) for span in spans)
    return Mutant(
        description=f"{what} {_FACTORS[factor]}",
        terms=_assigning(region, lambda terms: terms[region] * factor),
        in_mlir=scaled_terms(subject, box, factor) if subject.is_plantable() else None,
    )


def _assigning(where: tuple[int | slice, ...], value_from: Callable[[Array], object]) -> Change:
    def change(values: Array) -> Array:
        changed = values.copy()
        changed[where] = value_from(values)
        return changed

    return change


def _on_bits(tensor: Tensor, change: Change) -> Change:
    def on_values(values: Array) -> Array:
        changed = np.asarray(change(values.copy().view(f"u{values.itemsize}"))).view(values.dtype)
        spare = 8 - tensor.element.bits
        if tensor.element.is_integer and spare > 0:  # The sign of a narrow integer fills its byte.
            return (changed << spare) >> spare
        return changed

    return on_values


def _bits_that_count(subject: Subject, tensor: Tensor) -> range:
    element = tensor.element
    if element.name == "tf32":
        return range(32 - element.bits, 32)
    if not subject.program.is_one_product:
        lost = 0 if element.is_integer else element.precision - max(subject.visible_bits(tensor), 1)
        return range(lost, element.bits)
    if subject.acc.is_integer and subject.case["epilogue"] != "relu":  # Higher bits wrap away.
        return range(min(element.bits, subject.result.element.bits))
    return range(element.bits)


def _any_axis(subject: Subject, tensor: Tensor) -> int | None:
    axes = [axis for axis, size in enumerate(tensor.shape) if size > 1]
    return subject.chance.choice(axes) if axes else None


def _another_index(subject: Subject, at: int, size: int) -> int:
    """As often a neighbour as any other."""
    distance = (
        subject.chance.choice((1, size - 1))
        if subject.chance.random() < 0.5
        else subject.chance.randrange(1, size)
    )
    return (at + distance) % size
