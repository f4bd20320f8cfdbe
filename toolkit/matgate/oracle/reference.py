"""The reference for a call."""

from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Inputs
from matgate.oracle.spread import MeasuredReference

Reference = Evaluator | MeasuredReference


def reference_for(inputs: Inputs) -> Reference:
    """Raises `NoBound`."""
    return MeasuredReference(inputs) if inputs.accuracy.is_measured else Evaluator(inputs)
