"""Which worker processes a run has: how many, on which devices, and under which emulators."""

import itertools
from pathlib import Path

from matgate.errors import NoVerdict
from matgate.execute.messages import Opened, OpenRequest
from matgate.execute.worker import Worker
from matgate.packages.foreign import foreign_runtime
from matgate.packages.toolchain import Toolchain
from matgate.processes import Children
from matgate.settings import Settings

# A CPU's device has a thread for every core, so more workers only get in each other's way. While one has a
# GPU, the others make inputs, load modules and check results.
_MOST_WORKERS_OF_A_DEVICE = 8
_CASES_WORTH_A_GPU_WORKER = 50  # Opening a GPU takes about as long as these.


class Crew:
    """Its workers start at once, and take a moment to open their devices."""

    def __init__(
        self, children: Children, toolchain: Toolchain, uri: str, on_cpu: bool, settings: Settings, cases: int
    ) -> None:
        self._children = children
        self._toolchain = toolchain
        self._uri = uri
        self._on_cpu = on_cpu
        self._settings = settings
        self._most_useful = min(settings.cores, cases if on_cpu else cases // _CASES_WORTH_A_GPU_WORKER)
        self._emulators: dict[str, list[Worker]] = {}  # By architecture.
        self._names: dict[str, str] = {}
        self.workers = self._started([uri])

    @property
    def device_name(self) -> str:
        only = next(iter(self._names.values())) if len(self._names) == 1 and not self._on_cpu else None
        names = sorted({self._names.get(worker.uri, only or worker.uri) for worker in self.workers})
        emulated = [f"{each} under {Path(self._settings.launcher[0]).name}" for each in self._emulators]
        return ", ".join(names + emulated)

    @property
    def shares_a_gpu(self) -> bool:
        return not self._on_cpu and len({worker.uri for worker in self.workers}) < len(self.workers)

    def wait_for_devices(self) -> None:
        """Raises NoVerdict if there is none."""
        opened = self.workers[0].ready()
        if not isinstance(opened, Opened):
            raise NoVerdict(f"cannot open the device {self._uri}: {opened.message}")
        self._names = opened.devices
        if not self._on_cpu and not self._settings.device and len(opened.devices) > 1:
            self.stop()
            self.workers = self._started(list(opened.devices))

    def keep_only(self, fit: list[Worker]) -> None:
        for worker in set(self.workers) - set(fit):
            worker.stop()
        self.workers = fit

    def emulators_for(self, architecture: str) -> list[Worker]:
        """Raises NoVerdict."""
        if architecture not in self._emulators:
            settings = self._settings
            runtime = foreign_runtime(self._toolchain.info, architecture, settings.cache)
            request = OpenRequest(runtime, self._uri, settings.run_flags, settings.launcher)
            self._emulators[architecture] = [Worker(self._children, request) for _ in self.workers]
            opened = self._emulators[architecture][0].ready()
            if not isinstance(opened, Opened):
                launcher = settings.launcher[0]
                raise NoVerdict(f"{launcher} cannot run IREE's runtime for {architecture}: {opened.message}")
        return self._emulators[architecture]

    def stop(self) -> None:
        for worker in itertools.chain(self.workers, *self._emulators.values()):
            worker.stop()

    def _started(self, uris: list[str]) -> list[Worker]:
        runtime = self._toolchain.runtime
        assert runtime
        for_each = min(max(self._most_useful // len(uris), 1), _MOST_WORKERS_OF_A_DEVICE)
        requests = (OpenRequest(runtime, uri, self._settings.run_flags) for uri in uris * for_each)
        return [Worker(self._children, request) for request in requests]
