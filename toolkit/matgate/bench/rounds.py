"""Timing benchmarks in rounds. No two samples of one benchmark come from the same process."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from matgate.bench.timer import Pace, Timer, TimingFailed, find_pace
from matgate.records.benchmarks import Sample

_SHORTEST_GPU_CALL = 0.005  # Seconds. A call costs up to a hundredth of that beside its kernels.

Round = tuple[Sample, ...]  # One for each side.


@dataclass(frozen=True)
class Stand:
    """One IREE, set up to time some benchmarks."""

    # Gives a benchmark's timers, with more repeats of its dispatches in each.
    timers_of: Callable[[str], list[Timer]]
    begin_round: Callable[[], None] = lambda: None


@dataclass
class Series:
    rounds: list[Round] = field(default_factory=list)
    seconds: float = 0.0  # Spent on them.
    problem: str = ""  # Why it broke off.


def time_in_rounds(
    stands: Sequence[Stand], ids: Sequence[str], wants_more: Callable[[Series], bool]
) -> Iterator[tuple[str, Series]]:
    """Gives each benchmark when it has enough rounds."""
    waiting = {case_id: Series() for case_id in ids}
    setups: dict[str, tuple[list[Timer], Pace]] = {}
    while waiting:
        started = time.monotonic()
        for stand in stands:
            stand.begin_round()
        share_of_beginning = (time.monotonic() - started) / len(waiting)
        for case_id, series in list(waiting.items()):
            try:
                if case_id not in setups:
                    timers = _with_enough_repeats([stand.timers_of(case_id) for stand in stands])
                    setups[case_id] = timers, find_pace(*timers)
                started = time.monotonic()
                series.rounds.append(_one_round(*setups[case_id]))
                series.seconds += time.monotonic() - started + share_of_beginning
            except TimingFailed as error:
                series.problem = str(error)
            if series.problem or not wants_more(series):
                yield case_id, waiting.pop(case_id)


def _with_enough_repeats(ladders: list[list[Timer]]) -> list[Timer]:
    """The same number for all sides, and no more than it takes to hide the cost of a call."""
    rungs = list(map(list, zip(*ladders, strict=False)))
    if len(rungs) == 1:
        return rungs[0]
    kernel = max(timer.sample(Pace(1, 2)).seconds for timer in rungs[0])
    return next((rung for rung in rungs if rung[0].repeat * kernel >= _SHORTEST_GPU_CALL), rungs[-1])


def _one_round(timers: list[Timer], pace: Pace) -> Round:
    # A coin picks who goes first, so that no drift or rhythm of the machine can favour one side.
    sides = range(len(timers))
    samples = {side: timers[side].sample(pace) for side in random.sample(sides, len(sides))}
    return tuple(samples[side] for side in sides)
