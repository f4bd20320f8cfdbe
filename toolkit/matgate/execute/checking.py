"""Checking one case on a device: its calls, and each result of each against the reference."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np
from msgspec import structs

from matgate.devices.device import Buffer, Device, Reply
from matgate.execute.buffers import argument_buffers, stray_writes
from matgate.execute.messages import CheckRequest
from matgate.execute.programs import program_of
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls, draw_readable_call
from matgate.oracle.inputs import Inputs, NoBound
from matgate.oracle.mismatch import combined, measure_mismatch, of_several_results, severity
from matgate.oracle.numbers import dtype, rounded_to, to_bytes
from matgate.oracle.reference import Reference, reference_for
from matgate.oracle.spread import MeasuredReference
from matgate.oracle.teeth import Teeth
from matgate.oracle.window import describe_mismatch
from matgate.records.manifest import digest_constants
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
        if verdict.observed != "pass":
            return verdict
        if not self._has_called:
            return errored("no verdict: the values of every call overflow")
        return errored(f"no verdict: {self._teeth.complaint}") if self._teeth.complaint else verdict

    def judge(self, reference: Reference, results: list[Buffer]) -> Observation | None:
        return judge_results(reference, results, self._request.window)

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
        with self._device.cleared_memory():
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
        if program.is_from_file:  # Its globals must start afresh.
            self._device.unload()
        with self._in_iree():
            reply = self._device.call(
                request.module,
                request.built.function,
                list(arguments.values()),
                read_back=program.must_keep_arguments or bool(program.written),
                scrub=scrub,
            )
        changed = _changed_arguments(arguments, reply) if program.must_keep_arguments else []
        results = [*reply.results, *_written_arguments(program.written, arguments, reply)]
        del arguments
        strays = stray_writes(results.pop()) if program.graph.is_guarded else []
        if wrong := self.judge(reference, results):
            return wrong
        if isinstance(reference, MeasuredReference):
            self._teeth.try_on(reference)
        if strays:
            return failed_at("inputs", "\n".join(["the call wrote outside its result", *strays]))
        if changed:
            return failed_at("inputs", f"the call changed its argument: {', '.join(changed)}")
        return PASSED


def judge_results(reference: Reference, results: list[Buffer], window: int) -> Observation | None:
    """Gives the failure, if any result is wrong. It shows the worst one, and its digest covers them all."""
    tensors = reference.inputs.graph.results
    if len(results) != len(tensors):
        return failed_at("compare", f"wrong number of results: {len(results)}, not {len(tensors)}")
    failures: dict[int, tuple[str, Mismatch]] = {}
    for number, (tensor, buffer) in enumerate(zip(tensors, results, strict=True)):
        if buffer.shape != tensor.shape:
            return failed_at("compare", f"wrong shape: {list(buffer.shape)}, not {list(tensor.shape)}")
        if buffer.is_scalar and buffer.element:  # The runtime widens numbers.
            value = rounded_to(tensor.element, buffer.octets.view(dtype(buffer.element)))
            buffer = Buffer(
                tensor.element.carrier, (), to_bytes(value.astype(dtype(tensor.element)), tensor.element)
            )
        if buffer.element is not tensor.element.carrier:
            return failed_at("compare", f"wrong element type: the result is not {tensor.element.name}")
        result = buffer.octets.view(dtype(tensor.element)).reshape(tensor.shape)
        wrong = find_wrong(reference, tensor, result)
        if wrong is not None:
            message = describe_mismatch(reference, tensor, result, wrong, window)
            failures[number] = message, measure_mismatch(reference, tensor, result, wrong)
    if not failures:
        return None
    worst = max(failures, key=lambda number: severity(failures[number][1]))
    message, mismatch = failures[worst]
    if others := [tensors[number].name for number in failures if number != worst]:
        message += f"\nAlso wrong: {', '.join(others)}."
        mismatch = of_several_results(
            {worst: mismatch} | {number: each for number, (_, each) in failures.items()}
        )
    return failed_at("compare", message, mismatch)


def _written_arguments(numbers: tuple[int, ...], sent: dict[str, Buffer], reply: Reply) -> list[Buffer]:
    buffers = list(sent.values())
    return [
        replace(buffers[number], octets=reply.arguments[number][: buffers[number].octets.size])
        for number in numbers
    ]


def _changed_arguments(sent: dict[str, Buffer], reply: Reply) -> list[str]:
    changed = []
    for (name, before), after in zip(sent.items(), reply.arguments, strict=True):
        if not np.array_equal(after, np.concatenate([before.octets, before.beyond])):
            changed.append(name)
    return changed
