"""The program in a worker process: makes a case's inputs, calls IREE, and compares."""

import os
import re
import sys
import traceback
from multiprocessing.connection import Connection

from matgate.bundles.manifest import digest
from matgate.cases.contraction import Contraction
from matgate.execute.device import CannotCheck, Device, IreeFailed, Returned
from matgate.execute.messages import ENTERING_IREE, LEFT_IREE, Check, Finding, Open, Opened
from matgate.oracle.compare import find_wrong
from matgate.oracle.inputs import Inputs, make_inputs
from matgate.oracle.numbers import dtype

_OUT_OF_MEMORY = re.compile(r"OUT_OF_MEMORY|OutOfMemory|RESOURCE_EXHAUSTED; (system|libc) allocator")
# A case this small runs out of memory only if IREE asks for an absurd size. The canary tells the rest.
_SMALL_CASE_BYTES = 1_000_000


def serve(parent: Connection) -> None:
    try:
        device = _open(parent.recv())
        parent.send(Opened(device.siblings()))
    except Exception as error:
        parent.send(Finding("error", message=str(error)))
        return
    while True:
        request = parent.recv()
        try:
            finding = _check(request, device, parent)
        except CannotCheck as error:
            finding = Finding("skip", message=str(error))
        except IreeFailed as error:
            # The place in IREE's source changes from release to release, and hides the cause.
            message = re.sub(r"\S+\.(c|cc|h):\d+: ", "", str(error)).strip()
            sick = _OUT_OF_MEMORY.search(message) and sum(request.entry.case.tensor_bytes) > _SMALL_CASE_BYTES
            finding = Finding("error", None, message) if sick else Finding("fail", "run", message)
        except Exception as error:
            finding = Finding(
                "error", None, f"matgate could not check it: {error!r}\n{traceback.format_exc()}"
            )
        parent.send(finding)


def _open(request: Open) -> Device:
    if request.runtime.bindings:
        from matgate.execute.bindings import BindingsDevice

        return BindingsDevice(request.runtime.bindings, request.uri, request.run_flags)
    if request.runtime.run_module:
        from matgate.execute.tools import ToolDevice

        return ToolDevice(request.runtime.run_module, request.uri, request.run_flags)
    raise FileNotFoundError("this IREE has neither Python bindings nor iree-run-module")


def _check(request: Check, device: Device, parent: Connection) -> Finding:
    entry = request.entry
    contraction = Contraction(entry.case)
    verdict = Finding("pass")
    for call in range(request.repeat):
        inputs = make_inputs(contraction, entry.allowance, call)
        if entry.constants and digest(b"".join(inputs.constants().values())) != entry.constants:
            return Finding(
                "error", None, "the bundle's baked constants are not those that this matgate generates"
            )
        parent.send(ENTERING_IREE)
        returned = device.call(request.module, entry.function, inputs)
        parent.send(LEFT_IREE)
        note = f"\nThis was call {call + 1} of {request.repeat}." if call else ""
        finding = _find_fault(inputs, returned, request.window, note)
        if finding and finding.mismatch and request.on_cpu:
            # A kernel that reads what it never wrote gives another wrong answer each time. Rules and the
            # gate must know a fault by its answer, so it is asked for again, without such leftovers.
            del returned  # A buffer must not outlive its device.
            parent.send(ENTERING_IREE)
            with device.cleared_memory():
                returned = device.call(request.module, entry.function, inputs)
            parent.send(LEFT_IREE)
            again = _find_fault(inputs, returned, request.window, note)
            return again if again and again.mismatch else finding
        if finding and finding.stage == "compare":
            return finding
        # A changed argument may be a known fault, which must not hide wrong values in a later call.
        if finding and verdict.observed == "pass":
            verdict = finding
        del inputs, returned  # Or a large case would be in memory twice.
    return verdict


def _find_fault(inputs: Inputs, returned: Returned, window: int, note: str) -> Finding | None:
    tensor = inputs.contraction.result
    if returned.shape != tensor.shape:
        return Finding(
            "fail", "compare", f"wrong shape: {list(returned.shape)}, not {list(tensor.shape)}{note}"
        )
    if not returned.type_is_right:
        return Finding(
            "fail", "compare", f"wrong element type: the result is not {tensor.element.name}{note}"
        )
    result = returned.octets.view(dtype(tensor.element)).reshape(tensor.shape)
    if (wrong := find_wrong(inputs, result)) is not None:
        from matgate.oracle.window import describe, locate

        message = describe(inputs, result, wrong, window) + note
        return Finding("fail", "compare", message, locate(inputs, result, wrong))
    if returned.changed_arguments:
        return Finding(
            "fail", "inputs", f"the call changed its argument: {', '.join(returned.changed_arguments)}{note}"
        )
    return None


if __name__ == "__main__":
    try:
        serve(Connection(int(sys.argv[1])))
    finally:
        os._exit(0)  # Tearing down a device can crash or hang, and nothing depends on it.
