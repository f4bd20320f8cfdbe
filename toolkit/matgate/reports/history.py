"""`history.json`: what a report remembers of earlier runs, to tell what is new and to draw trends."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from matgate.bench.benchmarks_file import Benchmarks
from matgate.errors import UsageError
from matgate.files import read_stamped
from matgate.reports.merge import Row, Run
from matgate.verdicts.results import COMPILE_STAGES, CaseResult, Outcome, Stage

FORMAT = 1
HISTORY_FILE = "history.json"
_KEPT_RUNS = 400

Key = tuple[str, str]  # A runner and a case id.


class State(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The last that is known of a case."""

    outcome: Outcome
    version: str  # Of the compiler that it was last seen with.
    stage: Stage | None = None
    cause: str = ""
    since: str = ""  # For a failure: the day on which it first failed in this way.
    good: str = ""  # For a failure: the last version with which it did not fail.
    bad: str = ""  # And the first with which it did.

    @property
    def failed(self) -> bool:
        return self.outcome in ("fail", "xfail")

    def is_same_failure(self, case: CaseResult) -> bool:
        return (self.outcome, self.stage, self.cause) == (case.outcome, case.stage, case.cause)

    def is_fixed_by(self, case: CaseResult) -> bool:
        compiles_now = case.observed == "compiled" and self.stage in COMPILE_STAGES
        return self.failed and (case.observed == "pass" or compiles_now)

    def rules_out(self, stage: Stage | None) -> bool:
        """Whether the case is known to have got past that stage."""
        return self.outcome in ("pass", "xpass") or (self.outcome, stage) == ("compiled", "compile")


class Cohort(Struct, frozen=True):
    """Cases in one state. Their ids stay put in the file from night to night, so git stores it cheaply."""

    runner: str
    state: State
    ids: list[str]


class Timings(Struct, frozen=True):
    runner: str
    machine: str
    seconds: dict[str, float]


class Point(Struct, frozen=True, kw_only=True):
    """One run in the trends."""

    started: str
    iree: str
    counts: dict[str, dict[str, int]]  # By runner and outcome.
    whole: bool  # No result was missing.
    timings: list[Timings]


class History(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    points: list[Point] = []
    cohorts: list[Cohort] = []

    @property
    def states(self) -> dict[Key, State]:
        return {(cohort.runner, case_id): cohort.state for cohort in self.cohorts for case_id in cohort.ids}


def read_history(path: Path) -> History:
    return read_stamped(path, History, FORMAT)


def machine_of(benchmarks: Benchmarks) -> str:
    return f"{benchmarks.device} on {benchmarks.host.cpu}, {benchmarks.host.cores} cores"


def extend(history: History, run: Run, benchmarks: Sequence[Benchmarks] = ()) -> History:
    first = run.first
    if first is None:
        return history
    point = Point(
        started=first.started,
        iree=first.iree.compiler,
        counts={runner.label: dict(runner.counts) for runner in run.runners},
        whole=not run.problems,
        timings=[
            Timings(each.runner, machine_of(each), {timed.id: timed.seconds for timed in each.timed})
            for each in benchmarks
        ],
    )
    if point in history.points:
        raise UsageError(f"the run that started at {first.started} is among the earlier ones already")

    before = history.states
    # A lost shard must not make tomorrow's old failures look new. A whole run forgets removed cases.
    states = dict(before) if run.problems else {}
    for row in run.rows:
        key = row.source.runner, row.case.id
        states[key] = next_state(before.get(key), row)
    ids: dict[tuple[str, State], list[str]] = defaultdict(list)
    for (runner, case_id), state in sorted(states.items()):
        ids[runner, state].append(case_id)
    cohorts = [Cohort(runner, state, members) for (runner, state), members in ids.items()]
    return History(points=[*history.points, point][-_KEPT_RUNS:], cohorts=cohorts)


def next_state(before: State | None, row: Row) -> State:
    case, version = row.case, row.source.iree.compiler
    if case.observed != "fail":
        still_open = before and before.failed and not before.is_fixed_by(case)
        if before and (still_open or case.observed == "error"):
            return before  # This run says nothing about it.
        return State(outcome=case.outcome, version=version)

    if before and before.is_same_failure(case):
        since, good, bad = before.since, before.good, before.bad
    else:
        since, bad = row.source.started[:10], version
        good = before.version if before and before.rules_out(case.stage) else ""
    return State(
        outcome=case.outcome,
        version=version,
        stage=case.stage,
        cause=case.cause,
        since=since,
        good=good,
        bad=bad,
    )
