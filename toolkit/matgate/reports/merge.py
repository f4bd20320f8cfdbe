"""Merging the results of runners and shards into one run, and noticing what does not add up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from matgate.errors import ExitCode, decide
from matgate.records.results import CaseResult, Results
from matgate.records.shards import shard_gaps

# Where a case was run twice, the later outcome in this list is the one that counts.
_GRAVITY = ("skip", "compiled", "pass", "xfail", "error", "xpass", "fail")


class Row(NamedTuple):
    case: CaseResult
    source: Results

    @property
    def unexpected(self) -> bool:
        return self.source.is_unexpected(self.case)


@dataclass(frozen=True)
class RunnerRun:
    label: str
    shards: list[Results]
    rows: list[Row]
    problems: list[str]

    @property
    def counts(self) -> Counter[str]:
        return Counter(row.case.outcome for row in self.rows)

    @property
    def compile_only(self) -> bool:
        return all(shard.options.compile_only for shard in self.shards)

    @property
    def devices(self) -> list[str]:
        return sorted({shard.device for shard in self.shards if shard.device})


@dataclass(frozen=True)
class MergedRun:
    runners: list[RunnerRun]
    problems: list[str]  # Each is a reason why there is no verdict.

    @property
    def first(self) -> Results | None:
        shards = (shard for runner in self.runners for shard in runner.shards)
        return min(shards, key=lambda shard: shard.started, default=None)

    @property
    def rows(self) -> list[Row]:
        return [row for runner in self.runners for row in runner.rows]

    @property
    def exit_code(self) -> ExitCode:
        failed = any(row.unexpected for row in self.rows)
        return decide(checked=bool(self.rows), failed=failed, whole=not self.problems)


def merge(results: Sequence[Results], problems: Sequence[str] = ()) -> MergedRun:
    """`problems` are those that are known already."""
    labels = sorted({shard.runner for shard in results})
    runners = [_merge_runner(label, [each for each in results if each.runner == label]) for label in labels]
    found = [f"{runner.label}: {problem}" for runner in runners for problem in runner.problems]
    if len(packages := sorted({shard.iree.compiler_name for shard in results})) > 1:
        found.append(f"the results are of different packages: {', '.join(packages)}. Compare with --earlier")
    if not (results or found or problems):
        found.append("there are no results")
    return MergedRun(runners, found + list(problems))


def _merge_runner(label: str, shards: list[Results]) -> RunnerRun:
    selections: dict[tuple[str, int], list[Results]] = defaultdict(list)
    for shard in shards:
        selections[shard.selection.digest, shard.selection.shard[1]].append(shard)
    problems = [problem for parts in selections.values() for problem in _check_shards(parts)]
    return RunnerRun(label, shards, _gravest(shards), problems)


def _gravest(shards: list[Results]) -> list[Row]:
    rows: dict[str, Row] = {}
    for shard in shards:
        for case in shard.cases:
            other = rows.get(case.id)
            if not other or _GRAVITY.index(case.outcome) > _GRAVITY.index(other.case.outcome):
                rows[case.id] = Row(case, shard)
    return list(rows.values())


def _check_shards(shards: list[Results]) -> list[str]:
    """Why the shards of one selection give no verdict."""
    if gaps := [message for _, message in shard_gaps(shards)]:
        return gaps
    selection = shards[0].selection
    whole = replace(
        shards[0],
        complete=all(shard.complete for shard in shards),
        selection=replace(selection, planned=selection.total),
        cases=[row.case for row in _gravest(shards)],
    )
    return [whole.why_no_verdict] if whole.why_no_verdict else []
