"""The smallest shape, the simplest data and the fewest flags that still fail in the same way."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from matgate.errors import InvalidFile
from matgate.families.axis import Axis, Simplifier
from matgate.families.case import DEFAULT_VARIANT, Case, Family
from matgate.families.files import FileCase
from matgate.pipeline.compiling import CompilingRun
from matgate.triage.failure import Failure
from matgate.triage.shrink_file import file_steps

Simplification = Callable[[Case], Iterable[Case]]  # Gives simpler cases, the simplest first.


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
        self._tried = {failure.case}

    def simplify(self) -> None:
        self._drop_command_line_flags()
        self._take(self._fewer_flags)
        if isinstance(self.best.case, FileCase):
            run = self.best.run
            for file_step in file_steps(run.builder.compiler, run.settings.cache):
                while self._take(file_step):
                    pass
            return
        family = self.best.case.family
        steps = _steps(family, "calls")
        # A schedule is valid only for the function that it was written for.
        if not self.best.recipe.variant.schedule:
            all_sizes, *each_size = _steps(family, "sizes")
            # Other sizes of a dynamic function need no compiling, so they go before it is made static.
            free_sizes = [partial(_in_the_same_function, step) for step in each_size]
            steps = [all_sizes, *free_sizes, _all_plain, *_steps(family, "function"), *each_size, *steps]
        for step in steps:
            self._take(step)

    def _take(self, step: Simplification) -> bool:
        """Moves to the first of the step's candidates that fails alike, if one does."""
        run = self.best.run
        for cases in _rounds(self._untried(step(self.best.case)), run.settings.cores):
            self._tried.update(cases)
            if self._moved(run, list(dict.fromkeys(cases))):
                return True
        return False

    def _untried(self, cases: Iterable[Case]) -> Iterator[Case]:
        for case in cases:
            if time.monotonic() > self._deadline:
                raise _OutOfTime
            if (
                not case.family.why_meaningless(case)
                and (case := case.family.canonical(case)) not in self._tried
            ):
                yield case

    def _moved(self, run: CompilingRun, cases: list[Case]) -> bool:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        try:
            alike = next(filter(self.best.is_like, run.check(cases)), None)
        except InvalidFile:  # A file's new sizes do not fit together.
            return len(cases) > 1 and any(self._moved(run, [case]) for case in cases)
        if alike:
            self.best = Failure(run, alike)
        return alike is not None

    def _drop_command_line_flags(self) -> None:
        for kind in ("flags", "run_flags"):
            for flag in getattr(self.best.run.settings, kind):
                fewer = _without(getattr(self.best.run.settings, kind), flag)
                self._moved(self.best.run.with_settings(**{kind: fewer}), [self.best.case])

    def _fewer_flags(self, case: Case) -> Iterator[Case]:
        variants, version = self.best.run.runner.variants, self.best.version
        yield case.compiled_with(case.variant, case.flags)
        for flag in case.flags:
            yield case.compiled_with(case.variant, _without(case.flags, flag))

        own = variants[case.variant]
        own_flags = own.flags.at(version)
        others = {
            name: set(other.flags.at(version)) for name, other in variants.items() if not other.schedule
        }
        for name in sorted(others, key=lambda name: len(others[name])):
            has_fewer = others[name] < set(own_flags)
            lacks_only_the_schedule = own.schedule and others[name] == set(own_flags)
            if has_fewer or lacks_only_the_schedule:
                yield case.compiled_with(name, case.flags)
        if own.schedule or own.cpu_features:
            return
        for flag in own_flags:
            fewer = _without(own_flags, flag)
            if set(fewer) not in others.values():
                yield case.compiled_with(DEFAULT_VARIANT, fewer + case.flags)


def _steps(family: Family, affects: str) -> list[Simplification]:
    return [
        partial(_simpler, name, simplifier)
        for name, axis in family.axes.items()
        if axis.affects == affects
        for simplifier in axis.simplifiers or [partial(_plain_value, axis)]
    ]


def _plain_value(axis: Axis, case: Case) -> list[str]:
    return [axis.plain] if axis.plain else []


def _simpler(name: str, simplifier: Simplifier, case: Case) -> Iterator[Case]:
    return (case.with_axes(**{name: value}) for value in simplifier(case))


def _in_the_same_function(step: Simplification, case: Case) -> Iterator[Case]:
    meaningful = (other for other in step(case) if not other.family.why_meaningless(other))
    return (other for other in meaningful if other.function_key == case.function_key)


def _all_plain(case: Case) -> Iterator[Case]:
    axes = case.family.axes.items()
    yield case.with_axes(
        **{name: axis.plain for name, axis in axes if axis.affects == "function" and axis.plain}
    )


def _rounds(cases: Iterable[Case], cores: int) -> Iterator[list[Case]]:
    """As many as keep the cores busy. Cases that share a function count as one."""
    taken: list[Case] = []
    for case in cases:
        if len({each.function_key for each in (*taken, case)}) > cores:
            yield taken
            taken = []
        taken.append(case)
    if taken:
        yield taken


def _without(flags: Iterable[str], unwanted: str) -> tuple[str, ...]:
    return tuple(flag for flag in flags if flag != unwanted)
