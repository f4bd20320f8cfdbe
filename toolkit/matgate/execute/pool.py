"""Running a bundle's cases on a pool of workers."""

import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue
from typing import Self

from msgspec import structs

from matgate.errors import NoVerdict
from matgate.execute.backlog import Backlog
from matgate.execute.crew import Crew
from matgate.execute.memory import bytes_available, bytes_needed, tensor_bytes_of
from matgate.execute.messages import CheckRequest
from matgate.execute.worker import Worker
from matgate.host import foreign_architecture, missing_features
from matgate.packages.toolchain import Toolchain
from matgate.processes import Children
from matgate.records.manifest import BuiltCase, Bundle, Hardware
from matgate.records.observation import Observation, errored
from matgate.records.results import CaseResult
from matgate.settings import Settings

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
        self._settings = settings
        self._has_tried_devices = hardware == "cpu"
        self._start_crew = partial(
            Crew,
            toolchain=toolchain,
            uri=settings.device or driver,
            on_cpu=hardware == "cpu",
            settings=settings,
            cases=most_cases,
        )

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # In reverse: kill the processes, which ends the threads, and then tidy up after both.
            tidying = stack.enter_context(ExitStack())
            self._threads = stack.enter_context(ThreadPoolExecutor(_MOST_THREADS))
            self.crew = self._start_crew(stack.enter_context(Children()))
            tidying.callback(self.crew.stop)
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
            architecture = foreign_architecture(bundle.manifest.needs.get(entry.module, []))
            if not entry.module:
                yield result_of(entry)
            elif self._settings.launcher and architecture:
                foreign[architecture].append(entry)
            elif refusal := _refusal(entry, bundle, architecture):
                yield result_of(entry, refusal)
            else:
                (huge if self._is_huge(tensor_bytes_of(entry), available) else ordinary).append(entry)
        # Large cases go first, so that small ones fill the end.
        ordinary.sort(key=tensor_bytes_of, reverse=True)
        by_id = {entry.id: entry for entry in ordinary}
        for result in self._share(bundle, ordinary, self.crew.workers):
            if self.crew.shares_a_gpu and result.stage == "run" and "timed out" in result.cause:
                huge.append(by_id[result.id])  # Another worker's call may have held the GPU.
            else:
                yield result
        yield from self._share(bundle, huge, self.crew.workers[:1])
        for architecture, its_entries in foreign.items():
            yield from self._share(bundle, its_entries, self.crew.emulators_for(architecture))

    def _is_huge(self, tensor_bytes: int, available: int) -> bool:
        """Such a case runs while no other does."""
        if self.crew.shares_a_gpu and tensor_bytes > _LARGEST_SHARING_A_GPU:
            return True
        return bytes_needed(tensor_bytes) * len(self.crew.workers) > available

    def _drop_unfit_devices(self, bundle: Bundle) -> None:
        """The driver knows best which code a GPU can run: a newer NVIDIA card takes sm_80 code."""
        self._has_tried_devices = True
        canaries = self._threads.map(lambda worker: self._canary(worker, bundle), self.crew.workers)
        observations = dict(zip(self.crew.workers, canaries, strict=True))
        # A wrong answer shows that the code ran. Whose fault that is, the cases will tell.
        fit = [
            worker
            for worker, observation in observations.items()
            if observation.observed == "pass" or observation.stage == "compare"
        ]
        if not fit:
            problem = observations[self.crew.workers[0]].message
            raise NoVerdict(
                f"{self.crew.device_name} cannot run the code for {bundle.manifest.runner}: {problem}"
            )
        self.crew.keep_only(fit)

    def _canary(self, worker: Worker, bundle: Bundle) -> Observation:
        canary = bundle.manifest.canary
        if not canary.module:
            return errored(f"it did not compile: {canary.compiling.message}")
        return worker.check(self._request(bundle, canary, repeat=1), _CANARY_SECONDS)

    def _request(self, bundle: Bundle, built: BuiltCase, repeat: int) -> CheckRequest:
        return CheckRequest(
            built=built,
            module=bundle.module_path(built.module),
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
            if worker in self.crew.workers and (
                observation.stage == "run" or observation.observed == "error"
            ):
                worker.stop()  # An error can leave a device's queue failed for good.
                if (canary := self._canary(worker, bundle)).observed != "pass":
                    sickness = f"the device is sick: a known-good canary failed: {canary.message}"
                    finished.put(result_of(entry, errored(f"{sickness}\nBefore: {observation.message}")))
                    return sickness
            finished.put(result_of(entry, observation, seconds))
        return None


def _refusal(entry: BuiltCase, bundle: Bundle, foreign: str | None) -> Observation | None:
    hint = f". Try --launcher qemu-{foreign}" if foreign else ""
    if missing := missing_features(entry.cpu_features):
        return Observation(
            observed="compiled", message=f"not run, because this CPU lacks {', '.join(missing)}{hint}"
        )
    if missing := missing_features(bundle.manifest.needs.get(entry.module, [])):
        return errored(f"this CPU cannot run code that was compiled for {', '.join(missing)}{hint}")
    return None
