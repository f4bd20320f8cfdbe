"""Values for a bug report: those of the failing call, and plainer ones to try in their place."""

import itertools
from dataclasses import replace

import numpy as np

from matgate.graphs.tensor import Tensor
from matgate.oracle.data.draw import draw_calls, draw_readable_call
from matgate.oracle.inputs import Accuracy, Inputs, NoBound
from matgate.oracle.spread import MeasuredReference
from matgate.triage.failure import Failure


def failing_inputs(failure: Failure) -> Inputs | None:
    """None for a file that cannot be called."""
    if not failure.recipe.can_be_run:
        return None
    program, allowance = failure.recipe.program, failure.recipe.allowance
    if failure.result.call is None and (readable := draw_readable_call(program, allowance)):
        return readable
    calls = draw_calls(program, allowance, failure.run.settings.repeat)
    return next(itertools.islice(calls, failure.result.call, None), None)


def with_ones(inputs: Inputs, arguments: list[Tensor], allowance: int) -> Inputs | None:
    """None where there would be no reference."""
    if inputs.recorded or inputs.accuracy.has_specials:
        return None
    ones = {tensor.name: np.ones_like(inputs.values[tensor.name]) for tensor in arguments}
    accuracy = Accuracy(is_measured=True, rounding_units=allowance, may_be_biased=True)
    plainer = replace(inputs, values={**inputs.values, **ones}, accuracy=accuracy)
    try:
        MeasuredReference(plainer).settle()
    except NoBound:
        return None
    return plainer
