"""Running a bundle's cases on a pool of workers."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Self

from matgate.bundles.manifest import Bundle, Entry
from matgate.errors import NoVerdict
from matgate.execute.memory import bytes_available, bytes_needed
from matgate.execute.messages import Check, Finding, Open, Opened
from matgate.execute.worker import Worker
from matgate.host import missing_features
from matgate.packages.toolchain import Runtime
from matgate.processes import Children
from matgate.settings import Settings
from matgate.verdicts.results import CaseResult

# Each worker's device has a thread for every core, so more workers only get in each other's way.
_MOST_CPU_WORKERS = 8
_CANARY_SECONDS = 30


def observation(entry: Entry, finding: Finding | None = None, seconds: float = 0.0) -> CaseResult:
    """Without a finding, what compiling showed."""
    # Missing evidence stands unless running showed something graver.
    if finding is None or (entry.stage == "evidence" and finding.observed not in ("fail", "error")):
        seconds = seconds if finding and finding.observed == "pass" else 0.0
        finding = Finding(entry.observed, entry.stage, entry.message)
    return CaseResult(
        id=entry.case.id,
        outcome=finding.observed,
        observed=finding.observed,
        stage=finding.stage,
        message=finding.message,
        axes=entry.case,
        compile_seconds=entry.compile_seconds,
        run_seconds=round(seconds, 6),
        mismatch=finding.mismatch,
    )


class Pool:
    """Entering it opens the devices, and raises NoVerdict if there is none."""

    def __init__(self, runtime: Runtime, driver: str, settings: Settings, most_cases: int) -> None:
        self._runtime = runtime
        self._settings = settings
        self._uri = settings.device or driver
        self._on_cpu = self._uri.startswith("local")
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
            self._open_devices()
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def run(self, bundle: Bundle, entries: list[Entry]) -> Iterator[CaseResult]:
        """In the order in which they finish."""
        available = bytes_available()
        ordinary, huge = [], []
        for entry in entries:
            if not entry.module:
                yield observation(entry)
            elif refusal := _refusal(entry, bundle):
                yield observation(entry, refusal)
            elif bytes_needed(entry.case) * len(self._workers) > available:
                huge.append(entry)
            else:
                ordinary.append(entry)
        if not self._on_cpu:
            self._drop_unfit_devices(bundle)
        # A worker keeps one module loaded. Large cases go first, so that small ones fill the end.
        ordinary.sort(key=lambda entry: (entry.module, -bytes_needed(entry.case)))
        yield from self._share(bundle, ordinary, self._workers)
        yield from self._share(bundle, huge, self._workers[:1])

    def _open_devices(self) -> None:
        count = min(self._settings.cores, _MOST_CPU_WORKERS, self._most_cases) if self._on_cpu else 1
        self._start_workers([self._uri] * count)
        opened = self._workers[0].ready()
        if not isinstance(opened, Opened):
            raise NoVerdict(f"cannot open the device {self._uri}: {opened.message}")
        if not self._on_cpu and not self._settings.device and len(opened.devices) > 1:
            self._stop_workers()
            self._start_workers(list(opened.devices))
        self._names = opened.devices
        self._name_device()

    def _start_workers(self, uris: list[str]) -> None:
        requests = (Open(self._runtime, uri, self._settings.run_flags) for uri in uris)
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
        findings = {worker: self._canary(worker, bundle) for worker in self._workers}
        # A wrong answer shows that the code ran. Whose fault that is, the cases will tell.
        fit = [
            worker
            for worker, finding in findings.items()
            if finding.observed == "pass" or finding.stage == "compare"
        ]
        if not fit:
            problem = findings[self._workers[0]].message
            raise NoVerdict(f"{self.device_name} cannot run the code for {bundle.manifest.runner}: {problem}")
        for worker in set(self._workers) - set(fit):
            worker.stop()
        self._workers = fit
        self._name_device()

    def _canary(self, worker: Worker, bundle: Bundle) -> Finding:
        canary = bundle.manifest.canary
        if not canary.module:
            return Finding("error", None, f"it did not compile: {canary.message}")
        request = Check(canary, bundle.module_path(canary.module), repeat=1, window=2, on_cpu=self._on_cpu)
        return worker.check(request, _CANARY_SECONDS)

    def _share(self, bundle: Bundle, entries: list[Entry], workers: list[Worker]) -> Iterator[CaseResult]:
        waiting = deque(entries)
        finished: SimpleQueue[CaseResult | None] = SimpleQueue()
        shifts = [self._threads.submit(self._work, worker, bundle, waiting, finished) for worker in workers]
        for shift in shifts:
            shift.add_done_callback(lambda _: finished.put(None))
        for _ in shifts:
            yield from iter(finished.get, None)
        sickness = [shift.result() for shift in shifts]
        for entry in waiting:
            yield observation(entry, Finding("error", None, f"not run, because {sickness[0]}"))

    def _work(
        self, worker: Worker, bundle: Bundle, waiting: deque[Entry], finished: SimpleQueue[CaseResult | None]
    ) -> str | None:
        """Takes cases until there is none, or until its device is sick. Then it says how."""
        settings = self._settings
        while True:
            try:
                entry = waiting.popleft()
            except IndexError:
                return None
            started = time.perf_counter()
            request = Check(
                entry, bundle.module_path(entry.module), settings.repeat, settings.window, self._on_cpu
            )
            finding = worker.check(request, settings.timeout)
            seconds = time.perf_counter() - started
            if finding.stage == "run" or finding.observed == "error":
                worker.stop()  # An error can leave a device's queue failed for good.
                if (canary := self._canary(worker, bundle)).observed != "pass":
                    sickness = f"the device is sick: a known-good canary failed: {canary.message}"
                    finished.put(
                        observation(entry, Finding("error", None, f"{sickness}\nBefore: {finding.message}"))
                    )
                    return sickness
            finished.put(observation(entry, finding, seconds))


def _refusal(entry: Entry, bundle: Bundle) -> Finding | None:
    if missing := missing_features(entry.cpu_features):
        return Finding("compiled", None, f"not run, because this CPU lacks {', '.join(missing)}")
    if missing := missing_features(bundle.manifest.needs.get(entry.module, [])):
        return Finding("error", None, f"this CPU cannot run code that was compiled for {', '.join(missing)}")
    return None
