"""Running a bundle's cases on a pool of workers."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Self

from msgspec import structs

from matgate.errors import NoVerdict
from matgate.execute.backlog import Backlog
from matgate.execute.memory import bytes_available, bytes_needed
from matgate.execute.messages import CheckRequest, Opened, OpenRequest
from matgate.execute.worker import Worker
from matgate.families.table import load_case
from matgate.host import missing_features
from matgate.packages.toolchain import Runtime
from matgate.processes import Children
from matgate.records.manifest import BuiltCase, Bundle, Hardware
from matgate.records.observation import Observation, errored
from matgate.records.results import CaseResult
from matgate.settings import Settings

# Each worker's device has a thread for every core, so more workers only get in each other's way.
_MOST_CPU_WORKERS = 8
_CANARY_SECONDS = 30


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
        self, runtime: Runtime, driver: str, hardware: Hardware, settings: Settings, most_cases: int
    ) -> None:
        self._runtime = runtime
        self._settings = settings
        self._uri = settings.device or driver
        self._hardware = hardware
        self._on_cpu = hardware == "cpu"
        self._most_cases = max(most_cases, 1)
        self._workers: list[Worker] = []
        self.device_name = ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._threads = ThreadPoolExecutor()
            self._children = Children()
            # In reverse: kill the processes, which ends the threads, and then tidy up after both.
            stack.callback(self._stop_workers)
            stack.enter_context(self._threads)
            stack.enter_context(self._children)
            count = min(self._settings.cores, _MOST_CPU_WORKERS, self._most_cases) if self._on_cpu else 1
            self._start_workers([self._uri] * count)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def run(self, bundle: Bundle, entries: list[BuiltCase]) -> Iterator[CaseResult]:
        """In the order in which they finish."""
        available = bytes_available()
        ordinary, huge = [], []
        for entry in entries:
            if not entry.module:
                yield result_of(entry)
            elif refusal := _refusal(entry, bundle):
                yield result_of(entry, refusal)
            elif bytes_needed(load_case(entry.axes)) * len(self._workers) > available:
                huge.append(entry)
            else:
                ordinary.append(entry)
        if not self._on_cpu:
            self._drop_unfit_devices(bundle)
        # Large cases go first, so that small ones fill the end.
        ordinary.sort(key=lambda entry: load_case(entry.axes).tensor_bytes, reverse=True)
        yield from self._share(bundle, ordinary, self._workers)
        yield from self._share(bundle, huge, self._workers[:1])

    def wait_for_devices(self) -> None:
        """Raises NoVerdict if there is none."""
        opened = self._workers[0].ready()
        if not isinstance(opened, Opened):
            raise NoVerdict(f"cannot open the device {self._uri}: {opened.message}")
        if not self._on_cpu and not self._settings.device and len(opened.devices) > 1:
            self._stop_workers()
            self._start_workers(list(opened.devices))
        self._names = opened.devices
        self._name_device()

    def _start_workers(self, uris: list[str]) -> None:
        requests = (OpenRequest(self._runtime, uri, self._settings.run_flags) for uri in uris)
        self._workers = [Worker(self._children, request) for request in requests]

    def _stop_workers(self) -> None:
        for worker in self._workers:
            worker.stop()

    def _name_device(self) -> None:
        only = next(iter(self._names.values())) if len(self._names) == 1 and not self._on_cpu else None
        names = {self._names.get(worker.uri, only or worker.uri) for worker in self._workers}
        self.device_name = ", ".join(sorted(names))

    def _drop_unfit_devices(self, bundle: Bundle) -> None:
        """The driver knows best which code a GPU can run: a newer NVIDIA card takes sm_80 code."""
        observations = {worker: self._canary(worker, bundle) for worker in self._workers}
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
            if observation.stage == "run" or observation.observed == "error":
                worker.stop()  # An error can leave a device's queue failed for good.
                if (canary := self._canary(worker, bundle)).observed != "pass":
                    sickness = f"the device is sick: a known-good canary failed: {canary.message}"
                    finished.put(result_of(entry, errored(f"{sickness}\nBefore: {observation.message}")))
                    return sickness
            finished.put(result_of(entry, observation, seconds))
        return None


def _refusal(entry: BuiltCase, bundle: Bundle) -> Observation | None:
    if missing := missing_features(entry.cpu_features):
        return Observation(
            observed="compiled", message=f"not run, because this CPU lacks {', '.join(missing)}"
        )
    if missing := missing_features(bundle.manifest.needs.get(entry.module, [])):
        return errored(f"this CPU cannot run code that was compiled for {', '.join(missing)}")
    return None
