"""Samples of one function's time, each from a fresh `iree-benchmark-module` process."""

import json
import math
import random
import time
from dataclasses import dataclass
from pathlib import Path

from matgate import processes
from matgate.bench.sequential import SlowdownRule, wants_more
from matgate.records.benchmarks import Sample
from matgate.records.parts import Pair

# Many short processes beat a few long ones: each process has a speed of its own, from where its memory lies.
_SAMPLE_SECONDS = 0.02
_SHORTEST_REPETITION = 50e-6
# By the seconds that a call takes at most. A long call evens out noise and its cold start by itself.
_FEWEST_REPETITIONS = {0.01: 8, 0.1: 4, 1.0: 2, math.inf: 1}
_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class TimingFailed(Exception):
    """The answer was right when it was verified, so this is not held against IREE."""


@dataclass(frozen=True)
class Pace:
    iterations: int
    repetitions: int


@dataclass(frozen=True)
class Timer:
    command: tuple[str, ...]  # The tool, with its module, function, device and inputs.
    folder: Path  # Where the inputs are.
    repeat: int  # How often the module repeats each dispatch in one call.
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
        repetitions = sorted(_read_repetitions(finished.stdout), key=lambda sample: sample.seconds)
        # Noise only adds time, but the very quickest repetition is a matter of luck among threads.
        return repetitions[(len(repetitions) - 1) // 8]


def find_pace(*timers: Timer) -> Pace:
    """One pace for all, since a quantile of more repetitions is another statistic. Also warms them up."""
    call = max(timer.sample(Pace(1, 2)).seconds * timer.repeat for timer in timers)
    iterations = math.ceil(_SHORTEST_REPETITION / call)
    fewest = next(count for longest, count in _FEWEST_REPETITIONS.items() if call <= longest)
    return Pace(iterations, max(fewest, round(_SAMPLE_SECONDS / (call * iterations))))


def time_alone(timer: Timer, count: int) -> tuple[Sample, ...]:
    pace = find_pace(timer)
    return tuple(timer.sample(pace) for _ in range(count))


def time_in_alternation(baseline: Timer, candidate: Timer, rule: SlowdownRule, compared: int) -> list[Pair]:
    """Takes pairs until the rule has its answer, or gives up."""
    pace = find_pace(baseline, candidate)
    timers = baseline, candidate
    pairs: list[Pair] = []
    started = time.monotonic()
    while wants_more(pairs, time.monotonic() - started, rule, compared):
        # A coin picks who goes first, so that no drift or rhythm of the machine can favour one side.
        seconds = {side: timers[side].sample(pace).seconds for side in random.sample((0, 1), 2)}
        pairs.append((seconds[0], seconds[1]))
    return pairs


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
