"""Timing on a GPU, which is slow to open: one process takes a sample of every benchmark."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from matgate.bench.timer import Pace, TimingFailed, one_of_the_quickest
from matgate.execute.messages import OpenRequest, StoredBuffer, TimeRequest
from matgate.execute.worker import Worker
from matgate.processes import Children
from matgate.records.benchmarks import Sample
from matgate.records.observation import Observation

_MOST_OPENED_AT_ONCE = 4


class Sessions:
    """A worker is paused unless it is timing. With Mesa, one that only waits would keep two cores busy."""

    def __init__(self, request: OpenRequest, cores: int, resources: ExitStack) -> None:
        self._request = request
        self._at_once = min(cores, _MOST_OPENED_AT_ONCE)
        self._workers: list[Worker] = []  # The first is in use, and the others wait.
        resources.callback(self._stop)
        self._children = resources.enter_context(Children())

    def renew(self) -> None:
        """Several open the GPU side by side, and none does while a time is taken."""
        if self._workers:
            self._workers.pop(0).stop()
        if not self._workers:
            self._workers = [Worker(self._children, self._request) for _ in range(self._at_once)]
            for worker in self._workers:
                if isinstance(worker.ready(), Observation):  # It tries again when its turn comes.
                    worker.stop()
                else:
                    worker.pause()

    def time(self, request: TimeRequest, timeout: float) -> list[Sample]:
        worker = self._workers[0]
        worker.resume()
        reply = worker.time(request, timeout)
        if isinstance(reply, Observation):
            worker.stop()  # An error can leave a device's queue failed for good.
            raise TimingFailed(f"timing it failed: {reply.headline}")
        worker.pause()
        return reply

    def _stop(self) -> None:
        for worker in self._workers:
            worker.stop()


@dataclass(frozen=True)
class SessionTimer:
    sessions: Sessions
    module: Path
    function: str
    arguments: list[StoredBuffer]
    repeat: int
    timeout: float

    def sample(self, pace: Pace) -> Sample:
        request = TimeRequest(self.module, self.function, self.arguments, pace.iterations, pace.repetitions)
        per_call = one_of_the_quickest(self.sessions.time(request, self.timeout * (pace.repetitions + 1)))
        return Sample(
            per_call.seconds / self.repeat, per_call.cpu_seconds / self.repeat, pace.iterations * self.repeat
        )
