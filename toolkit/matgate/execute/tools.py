"""A device through `iree-run-module`, for builds without Python bindings, and inputs for IREE's tools."""

import re
import subprocess
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from matgate.cases.contraction import Tensor
from matgate.execute.device import CannotCheck, IreeFailed, Returned
from matgate.oracle.inputs import Inputs
from matgate.processes import describe_exit, killed_from_outside


def tool_type(tensor: Tensor) -> str:
    """Shape and element type, as IREE's tools write them."""
    element = tensor.element.carrier.replace("complex<f32>", "cf64")
    return "x".join([*map(str, tensor.carrier_shape), element])


def write_tool_inputs(inputs: Inputs, folder: Path) -> list[str]:
    """Writes the arguments into `folder`, and gives the `--input` flags for a tool that runs there."""
    flags = []
    for tensor in inputs.contraction.arguments:
        octets = inputs.octets(tensor)
        (folder / f"{tensor.name}.bin").write_bytes(octets.data)
        flags.append(f"--input={tool_type(tensor)}=" + (f"@{tensor.name}.bin" if octets.size else ""))
    return flags


class ToolDevice:
    def __init__(self, run_module: Path, uri: str, flags: tuple[str, ...]) -> None:
        self._command = [str(run_module), *flags]
        self._uri = uri
        self._listing = self._run([f"--list_devices={uri.partition(':')[0]}"], None)
        if not self.siblings():
            raise IreeFailed("iree-run-module lists no such device")

    def siblings(self) -> dict[str, str]:
        return {uri: uri for uri in self._listing.split()}

    def cleared_memory(self) -> AbstractContextManager[None]:
        return nullcontext()  # Each call is a new process.

    def call(self, module: Path, function: str, inputs: Inputs) -> Returned:
        if inputs.contraction.case.check == "inputs":
            raise CannotCheck("iree-run-module cannot show its arguments after the call")
        with tempfile.TemporaryDirectory(prefix="matgate-") as name:
            folder = Path(name)
            call = [f"--device={self._uri}", f"--module={module}", f"--function={function}"]
            call += write_tool_inputs(inputs, folder)
            # The tool either prints a result, with its shape and type, or saves its bytes.
            printed = self._run([*call, "--output_max_element_count=1"], folder)
            self._run([*call, "--output=@result.bin"], folder)
            octets = np.fromfile(folder / "result.bin", np.uint8)
        found = re.search(r"^((?:\d+x)*)(\w+)=", printed, re.MULTILINE)
        if not found:
            raise ValueError(f"iree-run-module printed no tensor: {printed[:200]}")
        shape = tuple(map(int, found[1].split("x")[:-1]))
        return Returned(shape, found[2] == tool_type(inputs.contraction.result).split("x")[-1], octets, [])

    def _run(self, arguments: list[str], folder: Path | None) -> str:
        # A plain child: it shares the worker's process group and time limit.
        finished = subprocess.run(
            [*self._command, *arguments], cwd=folder, capture_output=True, text=True, errors="replace"
        )
        ending = f"iree-run-module ended with {describe_exit(finished.returncode)}"
        if killed_from_outside(finished.returncode) or "No space left" in finished.stderr:
            raise OSError(f"{ending}\n{finished.stderr}")
        if finished.returncode:
            raise IreeFailed(f"crashed: {ending}" if finished.returncode < 0 else finished.stderr or ending)
        return finished.stdout
