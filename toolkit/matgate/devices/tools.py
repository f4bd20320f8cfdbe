"""A device through `iree-run-module`, for builds without Python bindings, and inputs for IREE's tools."""

import math
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from matgate.devices.device import Buffer, IreeFailed, Octets, Reply, Unsupported
from matgate.graphs.elements import CARRIERS, Element
from matgate.processes import describe_exit, killed_from_outside

_PRINTED_TENSOR = re.compile(r"^(?P<shape>(?:\d+x)*)(?P<element>\w+)=", re.MULTILINE)
_PARSED_FLOATS = ("f16", "bf16", "f32", "f64")
_NEEDS_BINDINGS = "That needs IREE's Python bindings, which releases before 3.11 have up to Python 3.13"
_MOST_INLINE = 128
_SMALLEST_INLINE = 2**-14  # Below it, f16 is subnormal.


def tool_type(shape: tuple[int, ...], carrier: Element) -> str:
    """A shape and an element type, as IREE's tools write them."""
    return "x".join([*map(str, shape), _tool_name(carrier)])


def write_tool_inputs(arguments: Mapping[str, Buffer], folder: Path, *, inline: bool = False) -> list[str]:
    """Gives the `--input` flags for a tool that runs in `folder`, and writes the files that they name.

    With `inline`, values that are few or all the same stand in their flag.
    """
    flags = []
    for name, argument in arguments.items():
        assert argument.element
        if argument.is_scalar:
            flags.append(f"--input={argument.number + 0}")
            continue
        value = _spelt_out(argument.octets, argument.element) if inline or not argument.octets.size else None
        if value is None:
            (folder / f"{name}.bin").write_bytes(argument.octets.data)
            value = f"@{name}.bin"
        flags.append(f"--input={tool_type(argument.shape, argument.element)}={value}")
    return flags


def _spelt_out(octets: Octets, carrier: Element) -> str | None:
    """None unless the tools would surely parse it to the same bits."""
    if not octets.size:
        return ""
    if not carrier.is_integer and carrier.name not in _PARSED_FLOATS:
        return None
    elements = octets.reshape(-1, carrier.bytes)
    elements = elements[:1] if (elements == elements[0]).all() else elements
    if len(elements) > _MOST_INLINE:
        return None
    values = elements.reshape(-1).view(f"i{carrier.bytes}" if carrier.is_integer else np.dtype(carrier.dtype))
    numbers = values.tolist()
    if not all(number == 0 or _SMALLEST_INLINE <= abs(number) < math.inf for number in numbers):
        return None
    return ",".join(str(number).removesuffix(".0") for number in numbers)


def _tool_name(carrier: Element) -> str:
    return "cf64" if carrier.kind == "complex" else carrier.mlir  # The tools count both parts' bits.


class ToolDevice:
    def __init__(
        self, run_module: Path, uri: str, flags: tuple[str, ...], launcher: tuple[str, ...] = ()
    ) -> None:
        self._command = [*launcher, str(run_module), *flags]
        # Where Debian and Ubuntu put another architecture's C library.
        emulated = re.search(r"qemu-(\w+)", " ".join(launcher))
        libraries = {"QEMU_LD_PREFIX": f"/usr/{emulated[1]}-linux-gnu"} if emulated else {}
        self._environment = libraries | dict(os.environ)
        self._uri = uri
        self._listing = self._run([f"--list_devices={uri.partition(':')[0]}"], None)
        if not self.siblings():
            raise IreeFailed("iree-run-module lists no such device")

    def siblings(self) -> dict[str, str]:
        return {uri: uri for uri in self._listing.split()}

    def cleared_memory(self) -> AbstractContextManager[None]:
        return nullcontext()  # Each call is a new process.

    def unload(self) -> None:
        """Each call is a process of its own anyway."""

    def call(
        self, module: Path, function: str, arguments: Sequence[Buffer], *, read_back: bool, scrub: bool
    ) -> Reply:
        if read_back:
            raise Unsupported(f"iree-run-module cannot show its arguments after the call. {_NEEDS_BINDINGS}")
        with tempfile.TemporaryDirectory(prefix="matgate-") as name:
            folder = Path(name)
            named = {f"argument{index}": argument for index, argument in enumerate(arguments)}
            call = [f"--device={self._uri}", f"--module={module}", f"--function={function}"]
            call += write_tool_inputs(named, folder)
            # The tool either prints results, with their shapes and types, or saves their bytes.
            printed = self._run([*call, "--output_max_element_count=1"], folder)
            if re.search(r"^result\[\d+\]: [if]\d+=", printed, re.MULTILINE):
                raise Unsupported(f"iree-run-module cannot save a result that is a number. {_NEEDS_BINDINGS}")
            headers = list(_PRINTED_TENSOR.finditer(printed))
            if not headers:
                raise ValueError(f"iree-run-module printed no tensor: {printed[:200]}")
            files = [f"result{index}.bin" for index in range(len(headers))]
            self._run([*call, *(f"--output=@{file}" for file in files)], folder)
            contents = [np.fromfile(folder / file, np.uint8) for file in files]
        return Reply(list(map(_result, headers, contents)), [])

    def _run(self, arguments: list[str], folder: Path | None) -> str:
        # A plain child: it shares the worker's process group and time limit.
        finished = subprocess.run(
            [*self._command, *arguments],
            cwd=folder,
            env=self._environment,
            capture_output=True,
            text=True,
            errors="replace",
        )
        ending = f"iree-run-module ended with {describe_exit(finished.returncode)}"
        if killed_from_outside(finished.returncode) or "No space left" in finished.stderr:
            raise OSError(f"{ending}\n{finished.stderr}")
        if finished.returncode:
            raise IreeFailed(f"crashed: {ending}" if finished.returncode < 0 else finished.stderr or ending)
        return finished.stdout


def _result(header: re.Match[str], octets: Octets) -> Buffer:
    carriers = {_tool_name(carrier): carrier for carrier in CARRIERS}
    shape = tuple(int(size) for size in header["shape"].split("x") if size)
    return Buffer(carriers.get(re.sub("^[su]i", "i", header["element"])), shape, octets)
