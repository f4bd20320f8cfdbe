"""The smallest shape, the simplest data and the fewest flags that still fail in the same way."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from matgate.bundles.plan import Plan
from matgate.cases.axes import shape_name
from matgate.cases.case import DEFAULTS, Case, canonical, why_meaningless
from matgate.cases.contraction import Contraction
from matgate.cases.runner import Runner
from matgate.pipeline import Run
from matgate.verdicts.results import CaseResult

# The axes that change the function, with their plainest values.
PLAIN = {axis: DEFAULTS[axis] for axis in ("op", "layout", "init", "weights", "epilogue", "form", "check")}
PLAIN |= {"types": "f32_f32", "dynamic": "static"}
_SIZES = (1, 2, 3, 4, *(2**power for power in range(3, 24)))
_DATA = (
    "identity_identity_zero",
    "identity_random_zero",
    "random_identity_zero",
    "random_random_zero",
    "exact",
)

Step = Callable[[Case], Iterable[Case]]  # Gives simpler cases, the simplest first.


@dataclass(frozen=True)
class Failure:
    """A failing case, and the run that shows it."""

    run: Run
    result: CaseResult

    @property
    def runner(self) -> Runner:
        return self.run.runner

    @property
    def version(self) -> str:
        return self.run.toolchain.info.compiler

    @property
    def plan(self) -> Plan:
        return Plan(self.result.axes, self.runner, self.version, self.run.settings.flags)

    def is_like(self, other: CaseResult) -> bool:
        return other.outcome == "fail" and (other.stage, other.cause) == (
            self.result.stage,
            self.result.cause,
        )

    def own_flags(self, case: Case) -> list[str]:
        """Those that the case adds to its runner's."""
        return [*self.runner.variants[case.variants].flags.at(self.version), *case.flags]


def shrink(failure: Failure, seconds: float) -> tuple[Failure, bool]:
    """The simplest that it found, and whether it finished in time."""
    # A smaller case rightly takes another code path, and each try of a hang costs its whole time limit.
    if failure.result.stage == "evidence" or "timed out" in failure.result.cause:
        return failure, True
    search = _Search(failure, time.monotonic() + seconds)
    try:
        before = None
        while search.best != before:
            before = search.best
            search.simplify()
    except _OutOfTime:
        return search.best, False
    return search.best, True


class _OutOfTime(Exception):
    pass


class _Search:
    def __init__(self, failure: Failure, deadline: float) -> None:
        self.best = failure
        self._deadline = deadline
        self._tried = {failure.result.axes}

    def simplify(self) -> None:
        self._drop_command_line_flags()
        self._take(self._fewer_flags)
        if self.best.plan.variant.schedule:  # It is valid only for the function that it was written for.
            self._take(_simpler_data)
            return
        sizes: list[Step] = [partial(_smaller_size, index) for index in range(3)]
        # Other sizes of a dynamic function need no compiling, so they go before it is made static.
        free = sizes if self.best.result.axes.dynamic == "dynamic" else []
        axes: list[Step] = [partial(_plainer, axis) for axis in PLAIN]
        for step in (_smaller_shape, *free, _all_plain, *axes, *sizes, _smaller_batch, _simpler_data):
            self._take(step)

    def _take(self, step: Step) -> None:
        """Moves to the first of the step's candidates that fails alike."""
        offered = dict.fromkeys(
            canonical(case) for case in step(self.best.result.axes) if not why_meaningless(case)
        )
        run = self.best.run
        for cases in _rounds([case for case in offered if case not in self._tried], run.settings.cores):
            self._tried.update(cases)
            if self._moved(run, cases):
                return

    def _moved(self, run: Run, cases: list[Case]) -> bool:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        alike = next(filter(self.best.is_like, run.check(cases)), None)
        if alike:
            self.best = Failure(run, alike)
        return alike is not None

    def _drop_command_line_flags(self) -> None:
        for kind in ("flags", "run_flags"):
            for flag in getattr(self.best.run.settings, kind):
                run = self.best.run
                fewer = {kind: _without(getattr(run.settings, kind), flag)}
                self._moved(replace(run, settings=replace(run.settings, **fewer)), [self.best.result.axes])  # type: ignore[arg-type]

    def _fewer_flags(self, case: Case) -> Iterator[Case]:
        variants, version = self.best.runner.variants, self.best.version
        yield structs.replace(case, evidence=())
        yield from (structs.replace(case, flags=_without(case.flags, flag)) for flag in case.flags)
        own = variants[case.variants]
        flags = own.flags.at(version)
        named = {name: set(other.flags.at(version)) for name, other in variants.items() if not other.schedule}
        for name in sorted(named, key=lambda name: len(named[name])):
            if named[name] < set(flags) or (own.schedule and named[name] == set(flags)):
                yield structs.replace(case, variants=name)
        if not own.schedule and not own.cpu_features:
            for fewer in (_without(flags, flag) for flag in flags):
                if set(fewer) not in named.values():
                    yield structs.replace(case, variants="default", flags=fewer + case.flags)


def _rounds(cases: list[Case], cores: int) -> Iterator[list[Case]]:
    """As many as keep the cores busy. Cases that share a function count as one."""
    taken: list[Case] = []
    for case in cases:
        if len({Contraction(each).function_identity for each in (*taken, case)}) > cores:
            yield taken
            taken = []
        taken.append(case)
    if taken:
        yield taken


def _without(flags: Iterable[str], unwanted: str) -> tuple[str, ...]:
    return tuple(flag for flag in flags if flag != unwanted)


def _below(size: int) -> list[int]:
    return sorted({less for less in (*_SIZES, size // 2, size * 3 // 4, size - 1) if 0 < less < size})


def _smaller_shape(case: Case) -> Iterator[Case]:
    m, n, k = case.mnk
    for most in (size for size in _SIZES if size != 3 and size < max(case.mnk)):
        yield structs.replace(case, shapes=shape_name((min(m, most), min(n, most), min(k, most))))


def _smaller_size(index: int, case: Case) -> Iterator[Case]:
    for size in _below(case.mnk[index]):
        m, n, k = (size if place == index else old for place, old in enumerate(case.mnk))
        yield structs.replace(case, shapes=shape_name((m, n, k)))


def _smaller_batch(case: Case) -> Iterator[Case]:
    return (structs.replace(case, batch=str(size)) for size in _below(int(case.batch)))


def _all_plain(case: Case) -> Iterator[Case]:
    yield structs.replace(case, **PLAIN)


def _plainer(axis: str, case: Case) -> Iterator[Case]:
    yield structs.replace(case, **{axis: PLAIN[axis]})
    if axis == "dynamic" and case.dynamic in ("dynamic", "mixed", "mn", "mk", "nk"):
        yield from (structs.replace(case, dynamic=letter) for letter in "mnk")


def _simpler_data(case: Case) -> Iterator[Case]:
    simpler = _DATA[: _DATA.index(case.data)] if case.data in _DATA else _DATA
    return (structs.replace(case, data=data) for data in simpler)
