"""From a call's values to the buffers that a device takes."""

from functools import cache

import numpy as np

from matgate.devices.device import Buffer, Octets
from matgate.graphs.elements import ELEMENTS, Element
from matgate.graphs.graph import GUARD_BYTES
from matgate.oracle.inputs import Inputs
from matgate.oracle.numbers import poison

GUARDED = "guarded"  # The argument that a guarded result is written into.
GUARD_FILLING = 0xA5
_POISON_BYTES = 4096


def argument_buffers(inputs: Inputs) -> dict[str, Buffer]:
    """By name. Poison follows each, so that a read past its end which reaches the result spoils it."""
    buffers = {
        tensor.name: Buffer(
            tensor.element.carrier,
            tensor.carrier_shape,
            inputs.octets(tensor),
            _poison_for(tensor.element),
            is_scalar=tensor.name in inputs.graph.scalars,
        )
        for tensor in inputs.graph.arguments
    }
    if inputs.graph.is_guarded:
        result = inputs.graph.results[0]
        size = GUARD_BYTES + result.size * result.element.bytes + GUARD_BYTES
        buffers[GUARDED] = Buffer(ELEMENTS["i8"], (size,), np.full(size, GUARD_FILLING, np.uint8))
    return buffers


def stray_writes(guarded: Buffer) -> list[str]:
    """In words, for each guard that was changed."""
    before = guarded.octets[GUARD_BYTES - 1 :: -1]
    after = guarded.octets[-GUARD_BYTES:]
    findings = []
    for guard, where in (before, "before its start"), (after, "after its end"):
        changed = np.flatnonzero(guard != GUARD_FILLING)
        if changed.size:
            findings.append(f"{changed.size} bytes, from {changed[0] + 1} to {changed[-1] + 1} bytes {where}")
    return findings


@cache
def _poison_for(element: Element) -> Octets:
    return np.resize(poison(element), _POISON_BYTES)
