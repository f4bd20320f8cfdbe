"""Running a bundle's cases on a pool of workers."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from msgspec import structs

from matgate.errors import NoVerdict
from matgate.execute.backlog import Backlog
from matgate.execute.memory import bytes_available, bytes_needed
from matgate.execute.messages import CheckRequest, Opened, OpenRequest
from matgate.execute.worker import Worker
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.host import foreign_architecture, missing_features
from matgate.packages.foreign import foreign_runtime
from matgate.packages.toolchain import Toolchain
from matgate.processes import Children
from matgate.records.manifest import BuiltCase, Bundle, Hardware
from matgate.records.observation import Observation, errored
from matgate.records.results import CaseResult
from matgate.settings import Settings

# Each worker's device has a thread for every core, so more workers only get in each other's way.
_MOST_CPU_WORKERS = 8
# While one worker has the GPU, the others make inputs, load modules and check results.
_MOST_WORKERS_OF_A_GPU = 8
_CASES_WORTH_A_GPU_WORKER = 50  # Opening a GPU takes about as long as these.
_LARGEST_SHARING_A_GPU = 256_000_000  # Bytes of a case's tensors.
_CANARY_SECONDS = 30
_MOST_THREADS = 256


def result_of(built: BuiltCase, running: Observation | None = None, seconds: float = 0.0) -> CaseResult:
    """What compiling showed, unless running showed more."""
    decisive = running or built.compiling
    # Missing evidence stands, unless running showed something graver.
    if built.compiling.stage == "evidence" and decisive.observed not in ("fail", "error"):
        seconds = seconds if decisive.observed == "pass" else 0.0
        decisive = built.compiling
    return CaseResult(
        id=built.id,
        outcome=decisive.observed,
        axes=built.axes,
        compile_seconds=built.compile_seconds,
        run_seconds=round(seconds, 6),
        **structs.asdict(decisive),
    )


class Pool:
    """Entering it starts the workers, which take a moment to open their devices."""

    def __init__(
        self, toolchain: Toolchain, driver: str, hardware: Hardware, settings: Settings, most_cases: int
    ) -> None:
        assert toolchain.runtime
        self._toolchain = toolchain
        self._runtime = toolchain.runtime
        self._settings = settings
        self._uri = settings.device or driver
        self._hardware = hardware
        self._on_cpu = hardware == "cpu"
        self._most_cases = max(most_cases, 1)
        self._workers: list[Worker] = []
        self._emulated: dict[str, list[Worker]] = {}  # By architecture.
        self._has_tried_devices = self._on_cpu
        self.device_name = ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._threads = ThreadPoolExecutor(_MOST_THREADS)
            self._children = Children()
            # In reverse: kill the processes, which ends the threads, and then tidy up after both.
            stack.callback(self._stop_workers)
            stack.enter_context(self._threads)
            stack.enter_context(self._children)
            self._start_workers([self._uri] * self._workers_for_each_of(devices=1))
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def run(self, bundle: Bundle, entries: list[BuiltCase]) -> Iterator[CaseResult]:
        """In the order in which they finish."""
        if not self._has_tried_devices:
            self._drop_unfit_devices(bundle)
        available = bytes_available()
        ordinary: list[BuiltCase] = []
        huge: list[BuiltCase] = []
        foreign = defaultdict(list)
        for entry in entries:
            if not entry.module:
                yield result_of(entry)
            elif self._settings.launcher and (
                architecture := foreign_architecture(bundle.manifest.needs[entry.module])
            ):
                foreign[architecture].append(entry)
            elif refusal := _refusal(entry, bundle):
                yield result_of(entry, refusal)
            else:
                (huge if self._is_huge(load_case(entry.axes), available) else ordinary).append(entry)
        # Large cases go first, so that small ones fill the end.
        ordinary.sort(key=lambda entry: load_case(entry.axes).tensor_bytes, reverse=True)
        by_id = {entry.id: entry for entry in ordinary}
        for result in self._share(bundle, ordinary, self._workers):
            if self._shares_a_gpu and result.stage == "run" and "timed out" in result.cause:
                huge.append(by_id[result.id])  # Another worker's call may have held the GPU.
            else:
                yield result
        yield from self._share(bundle, huge, self._workers[:1])
        for architecture, its_entries in foreign.items():
            yield from self._share(bundle, its_entries, self._emulators_for(architecture))

    def wait_for_devices(self) -> None:
        """Raises NoVerdict if there is none."""
        opened = self._workers[0].ready()
        if not isinstance(opened, Opened):
            raise NoVerdict(f"cannot open the device {self._uri}: {opened.message}")
        if not self._on_cpu and not self._settings.device and len(opened.devices) > 1:
            self._stop_workers()
            self._start_workers(list(opened.devices) * self._workers_for_each_of(len(opened.devices)))
        self._names = opened.devices
        self._name_device()

    def _workers_for_each_of(self, devices: int) -> int:
        cores, cases = self._settings.cores, self._most_cases
        if self._on_cpu:
            return min(cores, _MOST_CPU_WORKERS, cases)
        return max(
            min(cores, cases // _CASES_WORTH_A_GPU_WORKER, _MOST_WORKERS_OF_A_GPU * devices) // devices, 1
        )

    @property
    def _shares_a_gpu(self) -> bool:
        return not self._on_cpu and len({worker.uri for worker in self._workers}) < len(self._workers)

    def _is_huge(self, case: Case, available: int) -> bool:
        """Such a case runs while no other does."""
        if self._shares_a_gpu and case.tensor_bytes > _LARGEST_SHARING_A_GPU:
            return True
        return bytes_needed(case) * len(self._workers) > available

    def _emulators_for(self, architecture: str) -> list[Worker]:
        """Raises NoVerdict."""
        if architecture not in self._emulated:
            settings = self._settings
            runtime = foreign_runtime(self._toolchain.info, architecture, settings.cache)
            request = OpenRequest(runtime, self._uri, settings.run_flags, settings.launcher)
            self._emulated[architecture] = [Worker(self._children, request) for _ in self._workers]
            if not isinstance(opened := self._emulated[architecture][0].ready(), Opened):
                raise NoVerdict(
                    f"{settings.launcher[0]} cannot run IREE's runtime for {architecture}: {opened.message}"
                )
            self.device_name += f", and {architecture} under {Path(settings.launcher[0]).name}"
        return self._emulated[architecture]

    def _start_workers(self, uris: list[str]) -> None:
        requests = (OpenRequest(self._runtime, uri, self._settings.run_flags) for uri in uris)
        self._workers = [Worker(self._children, request) for request in requests]

    def _stop_workers(self) -> None:
        for worker in itertools.chain(self._workers, *self._emulated.values()):
            worker.stop()

    def _name_device(self) -> None:
        only = next(iter(self._names.values())) if len(self._names) == 1 and not self._on_cpu else None
        names = {self._names.get(worker.uri, only or worker.uri) for worker in self._workers}
        self.device_name = ", ".join(sorted(names))

    def _drop_unfit_devices(self, bundle: Bundle) -> None:
        """The driver knows best which code a GPU can run: a newer NVIDIA card takes sm_80 code."""
        self._has_tried_devices = True
        canaries = self._threads.map(lambda worker: self._canary(worker, bundle), self._workers)
        observations = dict(zip(self._workers, canaries, strict=True))
        # A wrong answer shows that the code ran. Whose fault that is, the cases will tell.
        fit = [
            worker
            for worker, observation in observations.items()
            if observation.observed == "pass" or observation.stage == "compare"
        ]
        if not fit:
            problem = observations[self._workers[0]].message
            raise NoVerdict(f"{self.device_name} cannot run the code for {bundle.manifest.runner}: {problem}")
        for worker in set(self._workers) - set(fit):
            worker.stop()
        self._workers = fit
        self._name_device()

    def _canary(self, worker: Worker, bundle: Bundle) -> Observation:
        canary = bundle.manifest.canary
        if not canary.module:
            return errored(f"it did not compile: {canary.compiling.message}")
        return worker.check(self._request(bundle, canary, repeat=1), _CANARY_SECONDS)

    def _request(self, bundle: Bundle, built: BuiltCase, repeat: int) -> CheckRequest:
        return CheckRequest(
            built=built,
            module=bundle.module_path(built.module),
            hardware=self._hardware,
            repeat=repeat,
            window=self._settings.window,
        )

    def _share(self, bundle: Bundle, entries: list[BuiltCase], workers: list[Worker]) -> Iterator[CaseResult]:
        if not entries:
            return
        waiting = Backlog(entries)
        finished: SimpleQueue[CaseResult | None] = SimpleQueue()
        shifts = [self._threads.submit(self._work, worker, bundle, waiting, finished) for worker in workers]
        for shift in shifts:
            shift.add_done_callback(lambda _: finished.put(None))
        for _ in shifts:
            yield from iter(finished.get, None)
        sickness = [shift.result() for shift in shifts]
        for entry in waiting:
            yield result_of(entry, errored(f"not run, because {sickness[0]}"))

    def _work(
        self,
        worker: Worker,
        bundle: Bundle,
        waiting: Backlog,
        finished: SimpleQueue[CaseResult | None],
    ) -> str | None:
        """Takes cases until there is none, or until its device is sick. Then it says how."""
        settings = self._settings
        for entry in waiting:
            started = time.perf_counter()
            observation = worker.check(self._request(bundle, entry, settings.repeat), settings.timeout)
            seconds = time.perf_counter() - started
            # An emulator starts anew for each call, and cannot run the canary.
            if worker in self._workers and (observation.stage == "run" or observation.observed == "error"):
                worker.stop()  # An error can leave a device's queue failed for good.
                if (canary := self._canary(worker, bundle)).observed != "pass":
                    sickness = f"the device is sick: a known-good canary failed: {canary.message}"
                    finished.put(result_of(entry, errored(f"{sickness}\nBefore: {observation.message}")))
                    return sickness
            finished.put(result_of(entry, observation, seconds))
        return None


def _refusal(entry: BuiltCase, bundle: Bundle) -> Observation | None:
    if missing := missing_features(entry.cpu_features):
        hint = f". Try --launcher qemu-{other}" if (other := foreign_architecture(entry.cpu_features)) else ""
        return Observation(
            observed="compiled", message=f"not run, because this CPU lacks {', '.join(missing)}{hint}"
        )
    if missing := missing_features(bundle.manifest.needs.get(entry.module, [])):
        return errored(f"this CPU cannot run code that was compiled for {', '.join(missing)}")
    return None
