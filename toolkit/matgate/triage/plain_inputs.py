"""Values for a bug report: those of the failing call, and plainer ones to try in their place."""

import itertools
from dataclasses import replace

import numpy as np

from matgate.graphs.tensor import Tensor
from matgate.oracle.data.draw import draw_calls, draw_readable_call
from matgate.oracle.inputs import Accuracy, Inputs, NoBound
from matgate.oracle.reference import reference_for
from matgate.triage.failure import Failure

_SINGLE_PRECISION = 24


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
    """None where the right result of that could be disputed."""
    if inputs.expected or inputs.accuracy.has_specials:
        return None
    ones = {tensor.name: np.ones_like(inputs.values[tensor.name]) for tensor in arguments}
    accuracy = Accuracy(is_measured=True, rounding_units=allowance)
    plainer = replace(inputs, values={**inputs.values, **ones}, accuracy=accuracy)
    try:
        reference = reference_for(plainer)
    except NoBound:
        return None
    # Equal terms round the same way each time, so a narrow sum of them may rightly stall.
    is_wide = all(step.result.element.precision >= _SINGLE_PRECISION for step in inputs.graph.contractions)
    is_exact = all(reference.estimate(tensor, {}).error is None for tensor in inputs.graph.results)
    return plainer if is_wide or is_exact else None
