"""The program in a worker process: opens a device, and checks the cases that it is sent."""

import os
import re
import sys
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

import numpy as np

from matgate.devices.device import Buffer, Device, IreeFailed, Unsupported
from matgate.execute.checking import CaseCheck
from matgate.execute.file_checking import check_file
from matgate.execute.memory import tensor_bytes_of
from matgate.execute.messages import CheckRequest, Opened, OpenRequest, TimeRequest
from matgate.execute.stopwatch import Stopwatch
from matgate.graphs.elements import CARRIERS
from matgate.records.benchmarks import Sample
from matgate.records.observation import Observation, errored, failed_at, skipped

_OUT_OF_MEMORY = re.compile(r"OUT_OF_MEMORY|OutOfMemory|RESOURCE_EXHAUSTED; (system|libc) allocator")
# A case this small runs out of memory only if IREE asks for an absurd size. The canary tells the rest.
_SMALL_CASE_BYTES = 1_000_000


def serve(parent: Connection, stopwatch: Stopwatch) -> None:
    try:
        device = _open(parent.recv())
        parent.send(Opened(device.siblings()))
    except Exception as error:
        parent.send(errored(str(error)))
        return
    while True:
        request = parent.recv()
        if isinstance(request, TimeRequest):
            parent.send(_time(request, device, stopwatch))
        else:
            parent.send(_observe(request, device, stopwatch))


def _open(request: OpenRequest) -> Device:
    if request.runtime.bindings:
        from matgate.devices.bindings import BindingsDevice

        return BindingsDevice(request.runtime.bindings, request.uri, request.run_flags)
    if request.runtime.run_module:
        from matgate.devices.tools import ToolDevice

        return ToolDevice(request.runtime.run_module, request.uri, request.run_flags, request.launcher)
    raise FileNotFoundError("this IREE has neither Python bindings nor iree-run-module")


def _observe(request: CheckRequest, device: Device, stopwatch: Stopwatch) -> Observation:
    try:
        if request.built.file:
            return check_file(request, request.built.file, device, stopwatch.in_iree)
        return CaseCheck(request, device, stopwatch.in_iree).run()
    except Unsupported as error:
        # A file was asked for by name, so leaving it out must not look like success.
        return errored(f"no verdict: {error}") if request.built.file else skipped(str(error))
    except IreeFailed as error:
        # The place in IREE's source changes from release to release, and hides the cause.
        message = re.sub(r"\S+\.(c|cc|h):\d+: ", "", str(error)).strip()
        is_large = tensor_bytes_of(request.built) > _SMALL_CASE_BYTES
        return errored(message) if is_large and _OUT_OF_MEMORY.search(message) else failed_at("run", message)
    except Exception as error:
        return errored(f"matgate could not check it: {error!r}\n{traceback.format_exc()}")


def _time(request: TimeRequest, device: Device, stopwatch: Stopwatch) -> list[Sample] | Observation:
    from matgate.devices.bindings import BindingsDevice

    assert isinstance(device, BindingsDevice)
    carriers = {carrier.name: carrier for carrier in CARRIERS}
    arguments = [
        Buffer(carriers[each.element], each.shape, np.fromfile(each.path, np.uint8), is_scalar=each.is_scalar)
        for each in request.arguments
    ]
    try:
        with stopwatch.in_iree():
            call = device.prepared_call(request.module, request.function, arguments)
            call()
            return [_repetition(call, request.iterations) for _ in range(request.repetitions)]
    except Exception as error:
        return errored(str(error))


def _repetition(call: Callable[[], object], iterations: int) -> Sample:
    cpu_started, started = time.process_time(), time.perf_counter()
    for _ in range(iterations):
        call()
    seconds = time.perf_counter() - started
    return Sample(seconds / iterations, (time.process_time() - cpu_started) / iterations, iterations)


if __name__ == "__main__":
    try:
        connection, stopwatch = map(int, sys.argv[1:])
        serve(Connection(connection), Stopwatch(stopwatch))
    finally:
        os._exit(0)  # Tearing down a device can crash or hang, and nothing depends on it.
