"""One sample of a function's time, and how many calls it is made of."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from matgate import processes
from matgate.records.benchmarks import Sample

# Many short processes beat a few long ones: each process has a speed of its own, from where its memory lies.
_SAMPLE_SECONDS = 0.02
_SHORTEST_REPETITION = 50e-6
_LONG_CALL = 0.2
# By the seconds that a call takes at most. A long call evens out noise and its cold start by itself.
_FEWEST_REPETITIONS = {0.01: 8, 0.05: 4, _LONG_CALL: 2, math.inf: 1}
_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class TimingFailed(Exception):
    """The answer was right when it was verified, so this is not held against IREE."""


@dataclass(frozen=True)
class Pace:
    iterations: int
    repetitions: int


class Timer(Protocol):
    @property
    def repeat(self) -> int:
        """How often the module repeats each dispatch in one call."""

    def sample(self, pace: Pace) -> Sample:
        """Raises `TimingFailed`."""


@dataclass(frozen=True)
class ToolTimer:
    """Each sample is a fresh `iree-benchmark-module` process."""

    command: tuple[str, ...]  # The tool, with its module, function, device and inputs.
    folder: Path  # Where the inputs are.
    repeat: int
    timeout: float  # For one call, in seconds.

    def sample(self, pace: Pace) -> Sample:
        options = [
            f"--batch_size={self.repeat}",
            f"--benchmark_min_time={pace.iterations * self.repeat}x",
            f"--benchmark_repetitions={pace.repetitions}",
            "--benchmark_format=json",
        ]
        limit = self.timeout * 2  # Setting the pace takes two calls.
        finished = processes.run([*self.command, *options], cwd=self.folder, timeout=limit)
        if finished.timed_out:
            raise TimingFailed(f"iree-benchmark-module timed out after {finished.seconds:.0f} s")
        if finished.returncode:
            ending = processes.describe_exit(finished.returncode)
            said = finished.stderr.strip().partition("\n")[0][:500]
            raise TimingFailed(f"iree-benchmark-module ended with {ending}: {said}")
        return one_of_the_quickest(_read_repetitions(finished.stdout))


def one_of_the_quickest(repetitions: list[Sample]) -> Sample:
    """Noise only adds time, but the very quickest repetition is a matter of luck among threads."""
    return sorted(repetitions, key=lambda sample: sample.seconds)[(len(repetitions) - 1) // 8]


def find_pace(*timers: Timer) -> Pace:
    """One pace for all, since a quantile of more repetitions is another statistic. Also warms them up."""
    call = max(timer.sample(Pace(1, 1)).seconds * timer.repeat for timer in timers)
    if call < _LONG_CALL:  # Its cold start may be most of that.
        call = max(timer.sample(Pace(1, 2)).seconds * timer.repeat for timer in timers)
    iterations = math.ceil(_SHORTEST_REPETITION / call)
    fewest = next(count for longest, count in _FEWEST_REPETITIONS.items() if call <= longest)
    return Pace(iterations, max(fewest, round(_SAMPLE_SECONDS / (call * iterations))))


def _read_repetitions(output: str) -> list[Sample]:
    try:
        # Not msgspec: the aggregate rows can hold a bare NaN.
        rows = [row for row in json.loads(output)["benchmarks"] if row["run_type"] == "iteration"]
        if errors := [row["error_message"] for row in rows if row.get("error_occurred")]:
            raise TimingFailed(f"iree-benchmark-module reported: {errors[0]}")
        samples = [
            Sample(
                row["real_time"] * _UNITS[row["time_unit"]],
                row["cpu_time"] * _UNITS[row["time_unit"]],
                row["iterations"],
            )
            for row in rows
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise TimingFailed(f"cannot read the output of iree-benchmark-module: {error!r}") from None
    if not samples or not all(0 < sample.seconds < math.inf for sample in samples):
        raise TimingFailed("iree-benchmark-module measured no time")
    return samples
