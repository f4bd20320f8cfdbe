"""Adding a run to the history."""

from collections import defaultdict
from collections.abc import Sequence

from matgate.errors import UsageError
from matgate.records.benchmarks import Benchmarks
from matgate.records.history import Cohort, History, Point, State, Timings
from matgate.reports.merge import MergedRun, Row

_KEPT_RUNS = 400


def machine_of(benchmarks: Benchmarks) -> str:
    return f"{benchmarks.device} on {benchmarks.host.cpu}, {benchmarks.host.cores} cores"


def extend(history: History, run: MergedRun, benchmarks: Sequence[Benchmarks] = ()) -> History:
    first = run.first
    if first is None:
        return history
    point = Point(
        started=first.started,
        iree=first.iree.compiler,
        counts={runner.label: dict(runner.counts) for runner in run.runners},
        whole=not run.problems,
        timings=[
            Timings(
                each.runner,
                machine_of(each),
                seconds={timed.id: timed.seconds for timed in each.timed},
                against=each.against,
                ratios={timed.id: timed.ratio for timed in each.timed if timed.ratio},
            )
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
