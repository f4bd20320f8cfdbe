"""The values that a benchmark is timed with."""

import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matgate.bench.bundle import Timed
from matgate.devices.tools import write_tool_inputs
from matgate.execute.buffers import argument_buffers
from matgate.execute.messages import StoredBuffer
from matgate.execute.programs import program_of
from matgate.graphs.graph import Program
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.inputs import Inputs
from matgate.oracle.numbers import Array, dtype
from matgate.oracle.plans.calls import PlannedCalls

_POOL = 65_537  # Values that are drawn and then repeated. A prime, so that rows differ.


class StoredInputs(NamedTuple):
    folder: Path
    flags: list[str]  # For a tool that runs in that folder.
    buffers: list[StoredBuffer]


class InputFiles:
    """Each benchmark's are written once, for all sides."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored: dict[str, StoredInputs] = {}

    def stored(self, timed: Timed) -> StoredInputs:
        if timed.entry.id not in self._stored:
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            arguments = argument_buffers(_inputs_of(timed))
            flags = write_tool_inputs(arguments, folder)
            buffers = []
            for name, argument in arguments.items():
                assert argument.element
                if not (path := folder / f"{name}.bin").exists():  # It is a number, or empty.
                    path.write_bytes(argument.octets.data)
                buffers.append(StoredBuffer(argument.element.name, argument.shape, argument.is_scalar, path))
            self._stored[timed.entry.id] = StoredInputs(folder, flags, buffers)
        return self._stored[timed.entry.id]


def _inputs_of(timed: Timed) -> Inputs:
    program = program_of(timed.entry, timed.module)
    if timed.entry.file:
        return next(itertools.islice(draw_calls(program), timed.entry.file.timed_call, None))
    return dense_inputs(program)


def dense_inputs(program: Program) -> Inputs:
    """No zeros and no subnormals. The oracle's data can be mostly zeros, on which hardware runs faster."""
    if not program.is_one_product:
        return PlannedCalls(program, allowance=0).real_call()
    graph = program.graph
    scales = [scale for step in graph.contractions for scale in step.scales]
    generator = np.random.default_rng(program.seed)
    values = {}
    for tensor in graph.arguments:
        element = tensor.element
        if element.is_integer:
            pool: Array = generator.integers(1, 2 ** min(element.precision, 62), _POOL)
        else:
            pool = generator.uniform(0.5, 1.5, _POOL)
        if element.kind != "unsigned" and tensor not in scales:
            pool *= generator.choice((-1, 1), _POOL)
        values[tensor.name] = np.resize(pool.astype(dtype(element)), tensor.shape)
    return Inputs(graph, values)
