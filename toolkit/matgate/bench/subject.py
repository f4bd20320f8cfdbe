"""One IREE's built benchmarks on this machine's device: verifying them, and setting up their timers."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matgate.bench.bundle import BenchmarkBundle
from matgate.bench.inputs import InputFiles
from matgate.bench.rounds import Series, Stand, time_in_rounds
from matgate.bench.sessions import Sessions, SessionTimer
from matgate.bench.timer import Timer, TimingFailed, ToolTimer
from matgate.execute.messages import OpenRequest
from matgate.execute.programs import program_of
from matgate.files import locked
from matgate.host import foreign_architecture
from matgate.pipeline.runs import BundleRun, Run
from matgate.records.manifest import MatrixProduct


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
    def driver(self) -> str:
        return self.device.partition(":")[0]

    @property
    def on_cpu(self) -> bool:
        return self.built.verified.manifest.hardware == "cpu"

    def products(self, case_id: str) -> list[MatrixProduct]:
        """Gives none for a file that has no reference, or did not compile."""
        entry, module, _ = self.built.timed[case_id][0]
        if "file" in entry.axes:
            return entry.file.products if entry.file else []
        return [step.as_matrix_product for step in program_of(entry, module).graph.contractions]

    @contextmanager
    def device_lock(self) -> Iterator[None]:
        """Waits until no other matgate is timing with this driver. One device can have several URIs."""
        driver = "local" if self.on_cpu else self.driver
        with locked(Path(tempfile.gettempdir(), f"matgate-timing-{driver}"), wait=True):
            yield

    @contextmanager
    def stand(self, inputs: InputFiles, in_sessions: bool) -> Iterator[Stand]:
        runtime, settings = self.run.toolchain.runtime, self.run.settings
        assert runtime
        with ExitStack() as resources:
            if in_sessions:
                sessions = Sessions(
                    OpenRequest(runtime, self.device, settings.run_flags), settings.cores, resources
                )
                yield Stand(partial(self._timers, inputs, sessions), sessions.renew)
            else:
                yield Stand(partial(self._timers, inputs, None))

    @property
    def has_sessions(self) -> bool:
        runtime = self.run.toolchain.runtime
        return not self.on_cpu and bool(runtime and runtime.bindings)

    def _timers(self, inputs: InputFiles, sessions: Sessions | None, case_id: str) -> list[Timer]:
        runtime, settings = self.run.toolchain.runtime, self.run.settings
        plain, *_ = builds = self.built.timed[case_id]
        if foreign_architecture(self.built.verified.manifest.needs.get(plain.entry.module, [])):
            raise TimingFailed("an emulated run is never timed")
        stored = inputs.stored(plain)
        timers: list[Timer] = []
        for entry, module, repeat in builds:
            if not entry.module:
                problem = entry.compiling.headline
                raise TimingFailed(f"the build that repeats its dispatches did not compile: {problem}")
            if sessions:
                timers.append(
                    SessionTimer(sessions, module, entry.function, stored.buffers, repeat, settings.timeout)
                )
                continue
            if not runtime or not runtime.benchmark_module:
                raise TimingFailed("this IREE has no iree-benchmark-module")
            tool = str(runtime.benchmark_module), *settings.run_flags, f"--device={self.device}"
            command = *tool, f"--module={module}", f"--function={entry.function}", *stored.flags
            timers.append(ToolTimer(command, stored.folder, repeat, settings.timeout))
        return timers


def time_benchmarks(
    subjects: Sequence[Subject], ids: list[str], wants_more: Callable[[Series], bool]
) -> Iterator[tuple[str, Series]]:
    """Each must have been verified with all of them."""
    # Times can be compared only if they were taken in the same way.
    in_sessions = all(subject.has_sessions for subject in subjects)
    # A group is timed together, with its inputs all on the disk at once.
    groups = [ids] if in_sessions and ids else [[case_id] for case_id in ids]
    for group in groups:
        with ExitStack() as stack:
            stack.enter_context(subjects[-1].device_lock())
            inputs = InputFiles(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="matgate-"))))
            stands = [stack.enter_context(subject.stand(inputs, in_sessions)) for subject in subjects]
            yield from time_in_rounds(stands, group, wants_more)
