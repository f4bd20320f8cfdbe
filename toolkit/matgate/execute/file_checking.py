"""A user's file is checked as any case is, and then its verdict says what it rests on."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from matgate.devices.device import Buffer, Device
from matgate.execute.checking import CaseCheck, InIree, judge_results
from matgate.execute.messages import CheckRequest
from matgate.oracle.inputs import Estimate
from matgate.oracle.numbers import in_double, rounding_unit
from matgate.oracle.reference import RecordedReference, Reference
from matgate.records.manifest import CarriedFile
from matgate.records.observation import Observation, errored

_CLOSE_UNITS = 2  # Within so many rounding units of an expected value, a result needs no measured tolerance.


def check_file(request: CheckRequest, file: CarriedFile, device: Device, in_iree: InIree) -> Observation:
    if not file.calls:
        return errored(f"no verdict: {file.problem}")
    passes = math.ceil(request.repeat / file.repetitions)
    check = _FileCheck(structs.replace(request, repeat=passes), device, in_iree)
    verdict = check.run()
    source = [f"The reference is {file.source}."] if file.source else []
    if verdict.observed == "fail" and verdict.stage != "run":
        notes = [note for note in file.notes if "--atol" in note]
        return structs.replace(verdict, message="\n".join([verdict.message, *source, *notes]))
    if verdict.observed != "pass":
        return verdict
    if doubt := check.doubt or file.doubt:
        return errored(f"no verdict: {doubt}")
    repeated = (
        ["A bundle repeats the same values. For new ones, give --repeat to `matgate build`."]
        if passes > 1
        else []
    )
    message = "\n".join([*source, *file.notes, *repeated])
    return structs.replace(verdict, message=message, share_of_terms=file.share_of_terms)


class _FileCheck(CaseCheck):
    doubt = ""

    def judge(self, reference: Reference, results: list[Buffer]) -> Observation | None:
        file = self._request.built.file
        assert file
        wrong = super().judge(reference, results)
        if not wrong and file.unmeasured:
            differing = judge_results(_nearly_exact(reference), results, self._request.window)
            if differing and differing.mismatch:
                count, largest = differing.mismatch.wrong, differing.mismatch.largest_error
                self.doubt = (
                    f"{count} elements differ from {file.source} by up to {largest}, which could be rounding."
                    f" Set a tolerance with --atol and --rtol. matgate can measure none: {file.unmeasured}"
                )
        return wrong


def _nearly_exact(reference: Reference) -> Reference:
    recorded = {}
    for tensor in reference.inputs.graph.results:
        values = reference.inputs.recorded[tensor.name].values
        units = 0 if tensor.element.is_integer else _CLOSE_UNITS * rounding_unit(tensor.element)
        recorded[tensor.name] = Estimate(values, np.asarray(units * np.abs(in_double(values))))
    return RecordedReference(replace(reference.inputs, recorded=recorded))
