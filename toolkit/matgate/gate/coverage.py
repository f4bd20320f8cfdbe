"""Whether the stored parts are all there, and belong together. Any gap makes the gate inconclusive."""

from collections.abc import Iterator

from matgate.gate.policy import Policy
from matgate.records.gate import Finding, Kind, finding
from matgate.records.parts import Part, Side, Sides
from matgate.records.results import Results
from matgate.records.selection import SECTIONS
from matgate.records.shards import shard_gaps

Gaps = Iterator[tuple[Kind, str]]


def coverage_findings(by_runner: dict[str, list[Part]], policy: Policy) -> Iterator[Finding]:
    if not by_runner:
        yield finding("missing", "no results were found")
    for runner in dict.fromkeys(policy.must_run + policy.must_compile):
        if runner not in by_runner:
            yield finding("missing", "this runner is required, and has no results", runner=runner)
    for runner, parts in by_runner.items():
        gaps = [*_unfinished(parts), *_shard_gaps(parts), *_unchecked(parts, runner in policy.must_run)]
        for kind, message in dict.fromkeys(gaps):
            yield finding(kind, message, runner=runner)
    everything = _sides([part for parts in by_runner.values() for part in parts])
    yield from _mixed_packages("baseline", [sides.baseline for sides in everything])
    yield from _mixed_packages("candidate", [sides.candidate for sides in everything])


def _sides(parts: list[Part]) -> list[Sides]:
    return [sides for part in parts for sides in part.results.values()]


def _mixed_packages(side: Side, runs: list[Results]) -> Iterator[Finding]:
    compilers = {run.iree.compiler_name for run in runs}
    runtimes = {run.iree.runtime_name for run in runs if run.device}
    for names in compilers, runtimes:
        if len(names) > 1:
            yield finding("mismatch", f"the {side} is not one package: {', '.join(sorted(names))}")


def _unfinished(parts: list[Part]) -> Gaps:
    for part in parts:
        if not part.comparison.complete:
            yield "missing", part.comparison.problem or "a run of the gate did not finish"
        runners = {run.runner for sides in part.results.values() for run in sides}
        if others := runners - {part.comparison.runner}:
            yield "mismatch", f"one of its parts holds the results of {min(others)}"
    for baseline, candidate in _sides(parts):
        before, after = baseline.selection, candidate.selection
        if (before.digest, before.shard) != (after.digest, after.shard):
            yield "mismatch", "the baseline and the candidate did not run the same selection"


def _shard_gaps(parts: list[Part]) -> Gaps:
    for section in SECTIONS:
        shards = [part.results[section] for part in parts if section in part.results]
        if shards:
            yield from shard_gaps([sides.baseline for sides in shards])
            yield from shard_gaps([sides.candidate for sides in shards])


def _unchecked(parts: list[Part], must_run: bool) -> Gaps:
    candidates = [sides.candidate for sides in _sides(parts)]
    if not candidates and not all(part.comparison.complete for part in parts):
        return  # That it broke off says it all.
    compile_only = {run.options.compile_only for sides in _sides(parts) for run in sides}
    if must_run and True in compile_only:
        yield "not_checked", "this runner must run its cases, and only compiled them"
    elif len(compile_only) > 1:
        yield "mismatch", "some of its results were run, and some only compiled"
    wanted = "compiled" if True in compile_only else "pass"
    if not any(case.observed == wanted for run in candidates for case in run.cases):
        verb = "compiled" if wanted == "compiled" else "passed"
        yield "not_checked", f"nothing {verb} with the candidate"
