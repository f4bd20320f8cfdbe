"""Checking one case on a device: its calls, and each result of each against the reference."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from msgspec import structs

from matgate.devices.device import Buffer, Device, Reply
from matgate.execute.buffers import argument_buffers, stray_writes
from matgate.execute.messages import CheckRequest
from matgate.execute.programs import program_of
from matgate.models.reading.attributes import parse_element
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls, draw_readable_call
from matgate.oracle.inputs import Inputs, NoBound
from matgate.oracle.mismatch import combined, measure_mismatch
from matgate.oracle.numbers import dtype, rounded_to, to_bytes
from matgate.oracle.reference import Reference, reference_for
from matgate.oracle.spread import MeasuredReference
from matgate.oracle.teeth import Teeth
from matgate.oracle.window import describe_mismatch
from matgate.records.manifest import CarriedFile, digest_constants
from matgate.records.observation import PASSED, Mismatch, Observation, errored, failed_at

InIree = Callable[[], AbstractContextManager[None]]  # Marks the time for which IREE is in charge.


class CaseCheck:
    def __init__(self, request: CheckRequest, device: Device, in_iree: InIree) -> None:
        self._request = request
        self._device = device
        self._in_iree = in_iree
        self._program = program_of(request.built, request.module)
        self._teeth = Teeth()
        self._has_called = False

    def run(self) -> Observation:
        """Raises what the device raises."""
        try:
            verdict = self._check_calls()
        except NoBound as reason:
            return errored(f"no verdict: {reason}")
        if self._request.built.file:
            verdict = _as_far_as_it_is_known(verdict, self._request.built.file)
        if verdict.observed != "pass":
            return verdict
        if not self._has_called:
            return errored(
                "no verdict: no values that were tried suit it. Give its arguments' values with --input"
            )
        return errored(f"no verdict: {self._teeth.complaint}") if self._teeth.complaint else verdict

    def _check_calls(self) -> Observation:
        built = self._request.built
        verdict = PASSED
        numbers = itertools.count()  # `enumerate` would keep a large case in memory twice.
        for inputs in draw_calls(self._program, built.allowance, self._request.repeat):
            number = next(numbers)
            # Every call has the first one's constants, which can be large.
            if number == 0 and not built.file and digest_constants(inputs.constants()) != built.constants:
                return errored("the bundle's baked constants are not those that this matgate generates")
            if verdict is PASSED and inputs.share_of_terms < 1:
                verdict = structs.replace(PASSED, share_of_terms=inputs.share_of_terms)
            observation = structs.replace(self._call_and_judge(inputs), call=number)
            del inputs
            if observation.stage == "compare":
                return self._examine(observation) if observation.mismatch else observation
            # A changed argument may be a known fault, which must not hide wrong values in a later call.
            if observation.observed == "fail" and verdict.observed == "pass":
                verdict = observation
        return verdict

    def _examine(self, first: Observation) -> Observation:
        """Rules and the gate know a fault by its wrong answer, so that is taken from every call."""
        shown = first
        mismatches: dict[int, Mismatch] = {}
        calls = draw_calls(self._program, self._request.built.allowance)
        for number, observation in enumerate(map(self._call_afresh, calls)):
            if observation.mismatch:
                shown = shown if mismatches else structs.replace(observation, call=number)
                mismatches[number] = observation.mismatch
        if not mismatches:  # It comes and goes.
            return first
        if readable := draw_readable_call(self._program, self._request.built.allowance):
            observation = self._call_afresh(readable)
            shown = structs.replace(observation, call=None) if observation.mismatch else shown
        return structs.replace(shown, mismatch=combined(mismatches))

    def _call_afresh(self, inputs: Inputs) -> Observation:
        """A kernel that reads what it never wrote would else give another wrong answer each time."""
        with self._device.cleared_memory() if self._request.hardware == "cpu" else nullcontext():
            return self._call_and_judge(inputs)

    def _call_and_judge(self, inputs: Inputs) -> Observation:
        try:
            observation = self._call_against(reference_for(inputs))
        except NoBound:
            if inputs.is_extra:
                return PASSED
            raise
        self._has_called = True
        return observation

    def _call_against(self, reference: Reference) -> Observation:
        program, request = self._program, self._request
        arguments = argument_buffers(reference.inputs)
        # A simple pattern can give the same result twice, and the allocator reuses buffers. But a result
        # may also be one of the module's own constants.
        scrub = bool(program.patterns) and not program.graph.constants
        with self._in_iree():
            reply = self._device.call(
                request.module,
                request.built.function,
                list(arguments.values()),
                read_back=program.must_keep_arguments,
                scrub=scrub,
            )
        changed = _changed_arguments(arguments, reply) if program.must_keep_arguments else []
        del arguments
        results = list(reply.results)
        strays = stray_writes(results.pop()) if program.graph.is_guarded else []
        if wrong := judge_results(reference, results, request.window):
            return wrong
        if isinstance(reference, MeasuredReference):
            self._teeth.try_on(reference)
        if strays:
            return failed_at("inputs", "\n".join(["the call wrote outside its result", *strays]))
        if changed:
            return failed_at("inputs", f"the call changed its argument: {', '.join(changed)}")
        return PASSED


def check_case(request: CheckRequest, device: Device, in_iree: InIree) -> Observation:
    file = request.built.file
    if file and not file.program and not file.calls:
        return errored(f"no verdict: {file.problem}")
    return CaseCheck(request, device, in_iree).run()


def _as_far_as_it_is_known(verdict: Observation, file: CarriedFile) -> Observation:
    if verdict.observed == "pass" and file.doubt:
        return errored(f"no verdict: {file.doubt}")
    if verdict.mismatch and not file.program:
        elements = (
            parse_element(each.element) for call in file.calls for each in (*call.arguments, *call.results)
        )
        if not all(element.is_integer for element in elements):
            wrong, largest = verdict.mismatch.wrong, verdict.mismatch.largest_error
            differs = f"{wrong} elements differ from {file.source}, by up to {largest}"
            return errored(
                f"no verdict: {differs}, and there is no tolerance: {file.problem.partition('. To go on')[0]}"
            )
    if not file.source or verdict.stage == "run":
        return verdict
    return structs.replace(verdict, message=f"{verdict.message}\nThe reference is {file.source}.".lstrip())


def judge_results(reference: Reference, results: list[Buffer], window: int) -> Observation | None:
    """The failure of the first result that is wrong, if any is."""
    tensors = reference.inputs.graph.results
    if len(results) != len(tensors):
        return failed_at("compare", f"wrong number of results: {len(results)}, not {len(tensors)}")
    for tensor, buffer in zip(tensors, results, strict=True):
        if buffer.shape != tensor.shape:
            return failed_at("compare", f"wrong shape: {list(buffer.shape)}, not {list(tensor.shape)}")
        if buffer.is_scalar and buffer.element:  # The runtime widens numbers.
            number = rounded_to(tensor.element, buffer.octets.view(dtype(buffer.element)))
            buffer = Buffer(
                tensor.element.carrier, (), to_bytes(number.astype(dtype(tensor.element)), tensor.element)
            )
        if buffer.element is not tensor.element.carrier:
            return failed_at("compare", f"wrong element type: the result is not {tensor.element.name}")
        result = buffer.octets.view(dtype(tensor.element)).reshape(tensor.shape)
        wrong = find_wrong(reference, tensor, result)
        if wrong is not None:
            message = describe_mismatch(reference, tensor, result, wrong, window)
            return failed_at("compare", message, measure_mismatch(reference, tensor, result, wrong))
    return None


def _changed_arguments(sent: dict[str, Buffer], reply: Reply) -> list[str]:
    changed = []
    for (name, before), after in zip(sent.items(), reply.arguments, strict=True):
        if not np.array_equal(after, np.concatenate([before.octets, before.beyond])):
            changed.append(name)
    return changed
