"""The reference for a call."""

from matgate.graphs.tensor import Tensor
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Estimate, Inputs
from matgate.oracle.layout import Region, take
from matgate.oracle.numbers import Array, widened
from matgate.oracle.spread import MeasuredReference


class RecordedReference:
    """It holds a file's right results and tolerances, which were worked out when its bundle was built."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    def estimate(self, tensor: Tensor, region: Region) -> Estimate:
        values, error = self.inputs.recorded[tensor.name]
        part = widened(take(values, tensor.dims, region), tensor.element)
        return Estimate(part, None if error is None else take(error, tensor.dims, region))

    def look_closer(self, wrong: Array | None = None) -> bool:
        return False


Reference = Evaluator | MeasuredReference | RecordedReference


def reference_for(inputs: Inputs) -> Reference:
    """Judging a result by it can raise `NoBound`, as can this."""
    if inputs.recorded:
        return RecordedReference(inputs)
    return MeasuredReference(inputs) if inputs.accuracy.is_measured else Evaluator(inputs)
