"""One IREE's built benchmarks on this machine's device: verifying them, and setting up their timers."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matgate.bench.bundle import BenchmarkBundle
from matgate.bench.timer import Timer, TimingFailed
from matgate.devices.tools import write_tool_inputs
from matgate.execute.buffers import argument_buffers
from matgate.execute.programs import program_of
from matgate.files import locked
from matgate.graphs.graph import Graph, Program
from matgate.oracle.inputs import Inputs
from matgate.oracle.numbers import Array, dtype
from matgate.oracle.plans.calls import PlannedCalls
from matgate.oracle.plans.for_files import calls_of_file, ordinary_calls
from matgate.pipeline.runs import BundleRun, Run

_POOL = 65_537  # Values that are drawn and then repeated. A prime, so that rows differ.


@dataclass(frozen=True)
class Subject:
    run: Run
    built: BenchmarkBundle

    @property
    def verifier(self) -> BundleRun:
        run = self.run
        return BundleRun(
            run.toolchain, run.settings, expectations=run.expectations, bundle=self.built.verified
        )

    @property
    def device(self) -> str:
        return self.run.settings.device or self.built.verified.manifest.driver

    @property
    def on_cpu(self) -> bool:
        return self.built.verified.manifest.hardware == "cpu"

    def graph(self, case_id: str) -> Graph | None:
        """None for a file that cannot be read, or did not compile."""
        entry, module = self.built.timed[case_id]
        if "file" in entry.axes and not (entry.file and entry.file.program):
            return None
        return program_of(entry, module).graph

    @contextmanager
    def device_lock(self) -> Iterator[None]:
        """Waits until no other matgate is timing with this driver. One device can have several URIs."""
        driver = "local" if self.on_cpu else self.device.partition(":")[0]
        with locked(Path(tempfile.gettempdir(), f"matgate-timing-{driver}"), wait=True):
            yield

    @contextmanager
    def timer(self, case_id: str) -> Iterator[Timer]:
        entry, module = self.built.timed[case_id]
        runtime, settings = self.run.toolchain.runtime, self.run.settings
        if not runtime or not runtime.benchmark_module:
            raise TimingFailed("this IREE has no iree-benchmark-module")
        if not entry.module:
            problem = entry.compiling.headline
            raise TimingFailed(f"the build that repeats its dispatches did not compile: {problem}")
        with tempfile.TemporaryDirectory(prefix="matgate-") as name:
            arguments = argument_buffers(dense_inputs(program_of(entry, module)))
            command = (
                str(runtime.benchmark_module),
                *settings.run_flags,
                f"--device={self.device}",
                f"--module={module}",
                f"--function={entry.function}",
                *write_tool_inputs(arguments, Path(name)),
            )
            yield Timer(command, Path(name), self.built.record.repeat, settings.timeout)


def dense_inputs(program: Program) -> Inputs:
    """No zeros and no subnormals. The oracle's data can be mostly zeros, on which hardware runs faster."""
    if program.is_from_file:
        return next(
            itertools.chain(() if program.recorded else ordinary_calls(program), calls_of_file(program, 0))
        )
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
