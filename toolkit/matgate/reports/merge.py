"""Merging the results of runners and shards into one run, and noticing what does not add up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from matgate.errors import ExitCode
from matgate.packages.toolchain import IreeInfo
from matgate.verdicts.results import CaseResult, Results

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
class Run:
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
        if any(row.unexpected for row in self.rows):
            return ExitCode.FAILED
        return ExitCode.NO_VERDICT if self.problems else ExitCode.OK


def merge(results: Sequence[Results], required: Sequence[str] = (), problems: Sequence[str] = ()) -> Run:
    """`required` names runners that must be there. `problems` are those that are known already."""
    labels = sorted({shard.runner for shard in results})
    runners = [_merge_runner(label, [each for each in results if each.runner == label]) for label in labels]
    found = [f"{label}: there are no results" for label in required if label not in labels]
    found += [f"{runner.label}: {problem}" for runner in runners for problem in runner.problems]
    if len(packages := sorted({package_name(shard.iree) for shard in results})) > 1:
        found.append(f"the results are of different packages: {', '.join(packages)}. Compare with --earlier")
    if not (results or found or problems):
        found.append("there are no results")
    return Run(runners, found + list(problems))


def package_name(iree: IreeInfo) -> str:
    return f"{iree.compiler} ({iree.commit[:10]})" if iree.commit else iree.compiler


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
    selection = shards[0].selection
    count, suites = selection.shard[1], " ".join(selection.suites)
    present = Counter(shard.selection.shard[0] for shard in shards)
    problems = [
        f"shard {index}/{count} of {suites} is {'doubled' if present[index] else 'missing'}"
        for index in range(1, count + 1)
        if present[index] != 1
    ]
    # Shards may be spread over the devices of a machine, and nothing else may differ.
    settings = {(replace(s.options, device=None), s.iree.runtime, s.selection.commit) for s in shards}
    if len(settings) > 1:
        problems.append(f"the shards of {suites} were run with different options, runtimes or suites")
    if problems:
        return problems
    whole = replace(
        shards[0],
        complete=all(shard.complete for shard in shards),
        selection=replace(selection, planned=selection.total),
        cases=[row.case for row in _gravest(shards)],
    )
    return [whole.why_no_verdict] if whole.why_no_verdict else []
