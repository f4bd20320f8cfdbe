"""This module chooses the calls that check a file, and gives each its right results and tolerances."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from matgate.models.reading.reader import Argument
from matgate.models.reference.domains import argument_behind, learn_roles, narrow, widest_domain
from matgate.models.reference.exact import SKIPS_THE_LAST, Extreme
from matgate.models.reference.sensitivity import FaultSite, Sensitivity
from matgate.models.reference.styles import ORDINARY, STYLES, WIDE, Spike, Style, Window, draw
from matgate.models.reference.sums import LOST_TERM, Sum
from matgate.models.reference.tolerance import measure_tolerances
from matgate.models.reference.trace import Step, Trace, Unsuitable, Value
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array

# Budgets, in estimated seconds. A clock would give other calls on another machine.
_FOR_STYLES = 4.0
_FOR_FAULTS = 2.0  # Each call may spend a third of what is left, or half its own cost if that is more.
_FOR_SWEEPS = 3.0
_FOR_THE_FEWEST_CALLS = 60.0
_FEWEST_CALLS = 3
_SECONDS_PER_BYTE = 1e-8  # To draw and store an argument. It also bounds the size of a bundle.
_MOST_TRIALS = 200
_ENOUGH_VALUES = 256  # A program with fewer in its results, over all calls, is called again.
_MOST_CALLS = 96
# A window leaves so many terms in a sum. Even in bf16, the first are exact if both factors are small whole
# numbers, and among the second each stands out of the tolerance.
_EXACT_TERMS, _INEXACT_TERMS = 64, 12
_MOST_SPIKES = 64


class Owner(Protocol):
    """An owner runs a program with the implementation that defines its dialect."""

    changes_state: bool  # The program has stored something for its later calls.
    integer_bits: int  # Drawn integers have no more, since a frontend may pass them through floats.

    def run(self, trace: Trace) -> Sequence[Value]:
        """Records the program's steps on the trace's arguments, and gives its results."""


class ReferenceCall(NamedTuple):
    arguments: list[Array]
    results: list[Array]  # Floats are in f64.
    tolerances: list[Array]


@dataclass(frozen=True, kw_only=True)
class CallOptions:
    seed: int = 0
    repeat: int = 1
    allowance: int = 0
    keeps_f64: bool = True


class Calls:
    """Iterating gives the calls, and fills `sensitivity`. It raises `Unsuitable` if there is none."""

    def __init__(self, owner: Owner, arguments: Sequence[Argument], options: CallOptions) -> None:
        self.sensitivity = Sensitivity()
        self.first_trace: Trace | None = None
        self.first_ordinary = 0  # The number of the first call whose values are like a model's.
        self._owner = owner
        self._has_unchecked_elements = False
        self._arguments = arguments
        self._options = options
        self._stream = Stream(options.seed, "calls")
        self._domains = {
            number: widest_domain(argument.element, owner.integer_bits)
            for number, argument in enumerate(arguments)
            if argument.values is None and 0 not in argument.shape
        }
        self._seconds = 0.0
        self._left_for_faults = _FOR_FAULTS
        self._latest_trace = Trace(is_drawn=False)

    @property
    def is_drawn(self) -> bool:
        return bool(self._domains)

    @property
    def doubt(self) -> str:
        """Why passing all the calls would prove too little, if it would."""
        assert self.first_trace
        if not any(result.array.size for result in self.first_trace.results):
            return "its results have no elements, which leaves nothing to check"
        if self._has_unchecked_elements:
            return "a rounding could make it overflow, or take another branch, so there is no tolerance"
        if self.is_drawn and (constant := self.sensitivity.constant_results(self._domains.keys())):
            finding = f"one constant in the place of result {constant[0] + 1} would pass every call"
            return f"{finding}. Give values with --input for which it varies"
        if self.sensitivity.accepts_zeros:
            return "its tolerance would accept a result of zeros"
        return ""

    @property
    def notes(self) -> list[str]:
        """Sentences on what a pass has proved."""
        if not self.is_drawn:
            return [f"Only the given values were tried. {note}" for note in self.sensitivity.notes[:1]]
        spelt_as_zeros = any(argument.starts_as_zeros for argument in self._arguments)
        note = "An --input with a type and no values was zeros in one call, and drawn in the others."
        return [note] * spelt_as_zeros + self.sensitivity.notes

    def __iter__(self) -> Iterator[ReferenceCall]:
        if not self.is_drawn:
            yield self._as_last_resort(*self._traced(ORDINARY))
            return
        suiting = self._learn_domains()
        if any(argument.starts_as_zeros for argument in self._arguments):
            for call in self._calls_with_zeros():
                self.first_ordinary += 1
                yield call
        for _ in range(self._options.repeat):
            yield from self._calls_in_each_style()
        # Whether such a fault stands out depends on the values, so it gets a second chance.
        if self.sensitivity.has_faults_within_tolerance and self._seconds < _FOR_STYLES / 2:
            yield from self._calls_in_each_style()
        if not self.first_trace:
            yield self._as_last_resort(*suiting)
        yield from self._sweeps()

    def _traced(self, style: Style, with_zeros: bool = False) -> tuple[list[Array], Trace]:
        """Draws the arguments and runs the program. It can raise `Unsuitable`."""
        options = self._options
        trace = Trace(is_drawn=self.is_drawn, keeps_f64=options.keeps_f64, allowance=options.allowance)
        arrays = []
        for number, argument in enumerate(self._arguments):
            array = argument.values
            if number in self._domains and not (with_zeros and argument.starts_as_zeros):
                array = draw(self._domains[number], number, argument.shape, style, self._stream)
                trace.estimated_seconds += _SECONDS_PER_BYTE * array.nbytes
            arrays.append(argument.values_or_zeros() if array is None else array)
            trace.argument(arrays[-1], argument.element)
        self._latest_trace = trace
        trace.finish(self._owner.run(trace))
        return arrays, trace

    def _learn_domains(self) -> tuple[list[Array], Trace]:
        """Narrows the domains until the widest values suit the program, and gives that run."""
        for trial in itertools.count():
            try:
                suiting = self._traced(WIDE)
            except Unsuitable as problem:
                has_learnt = learn_roles(self._domains, self._latest_trace) or narrow(self._domains, problem)
                if not has_learnt or trial > _MOST_TRIALS:
                    raise
            else:
                if not learn_roles(self._domains, suiting[1]):
                    break
        return suiting

    def _calls_with_zeros(self) -> Iterator[ReferenceCall]:
        with suppress(Unsuitable):
            arrays, trace = self._traced(ORDINARY, with_zeros=True)
            yield ReferenceCall(arrays, [result.array for result in trace.results], measure_tolerances(trace))

    def _calls_in_each_style(self) -> Iterator[ReferenceCall]:
        start = self._seconds
        count = values = 0
        styles = self._distinct_styles()
        for turn, style in enumerate(itertools.islice(itertools.cycle(styles), _MOST_CALLS)):
            budget = _FOR_THE_FEWEST_CALLS if count < _FEWEST_CALLS else _FOR_STYLES
            is_done = turn >= len(styles) and values >= _ENOUGH_VALUES and count >= _FEWEST_CALLS
            if is_done or self._seconds - start > budget:
                return
            if call := self._call(style):
                count += 1
                values += max(min((result.size for result in call.results), default=0), 1)
                yield call

    def _distinct_styles(self) -> list[Style]:
        """Leaves out what would make no difference to these arguments."""
        if any(not domain.element.is_integer for domain in self._domains.values()):
            return list(STYLES)
        return list(dict.fromkeys(Style(integers=style.integers, mask=style.mask) for style in STYLES))

    def _call(self, style: Style) -> ReferenceCall | None:
        """Gives None if the program has no defined result for values of this style."""
        try:
            arrays, trace = self._traced(style)
        except Unsuitable:
            self._seconds += self._latest_trace.estimated_seconds
            return None
        tolerances = measure_tolerances(trace)
        if all(np.isfinite(each).all() for each in tolerances):
            return self._kept(arrays, trace, tolerances, style.share_of_terms)
        self._seconds += trace.estimated_seconds
        return None

    def _as_last_resort(self, arrays: list[Array], trace: Trace) -> ReferenceCall:
        """Keeps a call even if some of its elements have no tolerance. It can still show a wrong answer."""
        tolerances = measure_tolerances(trace)
        self._has_unchecked_elements = not all(np.isfinite(each).all() for each in tolerances)
        return self._kept(arrays, trace, tolerances, share=1)

    def _kept(
        self, arrays: list[Array], trace: Trace, tolerances: list[Array], share: float
    ) -> ReferenceCall:
        self.first_trace = self.first_trace or trace
        measured = trace.estimated_seconds
        self.sensitivity.try_faults(trace, tolerances, max(self._left_for_faults / 3, measured / 2), share)
        self._left_for_faults -= trace.estimated_seconds - measured
        self._seconds += measured
        return ReferenceCall(arrays, [result.array for result in trace.results], tolerances)

    def _sweeps(self) -> Iterator[ReferenceCall]:
        """Gives further calls that aim at the faults which have survived. The sweeps take turns."""
        trace = self.first_trace
        sweeps = []
        for index, step in enumerate(trace.steps if trace else ()):
            if isinstance(step.kind, Sum) and trace:
                sweeps.append(self._windows(FaultSite(LOST_TERM, step.place, index), step, trace))
            if isinstance(step.kind, Extreme):
                sweeps.append(self._spikes(FaultSite(SKIPS_THE_LAST, step.place, index), step))
        deadline = self._seconds + _FOR_SWEEPS
        tried: set[Style] = set()
        for style in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*sweeps))):
            if self._seconds > deadline:
                return
            if style not in tried and (call := self._call(style)):
                yield call
            tried.add(style)

    def _windows(self, site: FaultSite, step: Step, trace: Trace) -> Iterator[Style]:
        """A term can hide in the tolerance of a long sum, so these calls leave most terms out."""
        assert isinstance(step.kind, Sum)
        factors = [argument_behind(step.operands[number], trace) for number in step.kind.factors]
        terms = _EXACT_TERMS if self._domains.keys() >= set(factors) else _INEXACT_TERMS
        count = math.ceil(step.kind.length(step) / terms)
        if not self._domains.keys() & factors:
            sources = sorted(step.result.sources & self._domains.keys())
            factors = [number for number in sources if self._domains[number].holds_terms]
        drawn = [number for number in factors if number in self._domains]
        if count < 2 or not drawn or not self.sensitivity.is_open(site):
            return
        exact = Style(integers="small", floats="whole")
        # One window of each factor is enough to use every element of the other.
        yield from (replace(exact, window=Window(number, count, 0)) for number in drawn[:2])
        for turn in range(1, count):
            if self.sensitivity.was_noticed(site):
                yield replace(exact, window=Window(drawn[0], count, turn))

    def _spikes(self, site: FaultSite, step: Step) -> Iterator[Style]:
        """Only the winner of a long search shows, so these calls make one element after another win."""
        assert isinstance(step.kind, Extreme)
        length = step.kind.length(step)
        has_enough_winners = step.result.array.size >= length
        has_such_an_axis = any(length in self._arguments[number].shape for number in self._domains)
        if length < 2 or has_enough_winners or not has_such_an_axis:
            return
        spread = np.linspace(0, length - 1, min(length, _MOST_SPIKES)).astype(int).tolist()
        for turn, index in enumerate([spread.pop(), *spread]):
            if not turn or self.sensitivity.was_noticed(site):
                yield Style(sign=1, spike=Spike(length, index, is_negative=not step.kind.is_maximum))
