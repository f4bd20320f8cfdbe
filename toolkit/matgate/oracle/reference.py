"""The reference for a call."""

from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Inputs
from matgate.oracle.spread import MeasuredReference

Reference = Evaluator | MeasuredReference


def reference_for(inputs: Inputs) -> Reference:
    """Judging a result by it can raise `NoBound`, as can this."""
    return MeasuredReference(inputs) if inputs.accuracy.is_measured else Evaluator(inputs)
