"""From a call's values to the buffers that a device takes."""

from functools import cache

import numpy as np

from matgate.devices.device import Buffer, Octets
from matgate.graphs.elements import Element
from matgate.oracle.inputs import Inputs
from matgate.oracle.numbers import poison

_POISON_BYTES = 4096


def argument_buffers(inputs: Inputs) -> dict[str, Buffer]:
    """By name. Poison follows each, so that a read past its end which reaches the result spoils it."""
    return {
        tensor.name: Buffer(
            tensor.element.carrier, tensor.carrier_shape, inputs.octets(tensor), _poison_for(tensor.element)
        )
        for tensor in inputs.graph.arguments
    }


@cache
def _poison_for(element: Element) -> Octets:
    return np.resize(poison(element), _POISON_BYTES)
