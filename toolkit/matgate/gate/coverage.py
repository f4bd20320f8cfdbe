"""Whether the stored parts are all there, and belong together. Any gap makes the gate inconclusive."""

from collections.abc import Iterator

from matgate.cases.suite import SECTIONS
from matgate.gate.gate_file import Finding, Kind, finding
from matgate.gate.parts import SIDES, Part
from matgate.gate.policy import Policy
from matgate.verdicts.results import Results
from matgate.verdicts.shards import shard_gaps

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
    everything = [part for parts in by_runner.values() for part in parts]
    for side, runs in zip(SIDES, zip(*_pairs(everything), strict=True), strict=False):
        compilers = {run.iree.compiler_name for run in runs}
        runtimes = {run.iree.runtime_name for run in runs if run.device}
        for found in compilers, runtimes:
            if len(found) > 1:
                yield finding("mismatch", f"the {side} is not one package: {', '.join(sorted(found))}")


def _pairs(parts: list[Part]) -> list[tuple[Results, Results]]:
    return [pair for part in parts for pair in part.results.values()]


def _unfinished(parts: list[Part]) -> Gaps:
    for part in parts:
        if not part.comparison.complete:
            yield "missing", part.comparison.problem or "a run of the gate did not finish"
        if others := {run.runner for pair in part.results.values() for run in pair} - {
            part.comparison.runner
        }:
            yield "mismatch", f"one of its parts holds the results of {min(others)}"
    for pair in _pairs(parts):
        if len({(run.runner, run.selection.digest, run.selection.shard) for run in pair}) > 1:
            yield "mismatch", "the baseline and the candidate did not run the same selection"


def _shard_gaps(parts: list[Part]) -> Gaps:
    for section in SECTIONS:
        pairs = [part.results[section] for part in parts if section in part.results]
        for one_side in zip(*pairs, strict=True):
            yield from shard_gaps(list(one_side))


def _unchecked(parts: list[Part], must_run: bool) -> Gaps:
    candidates = [candidate for _, candidate in _pairs(parts)]
    if not candidates and not all(part.comparison.complete for part in parts):
        return  # That it broke off says it all.
    compile_only = {run.options.compile_only for pair in _pairs(parts) for run in pair}
    if must_run and True in compile_only:
        yield "not_checked", "this runner must run its cases, and only compiled them"
    elif len(compile_only) > 1:
        yield "mismatch", "some of its results were run, and some only compiled"
    wanted = "compiled" if True in compile_only else "pass"
    if not any(case.observed == wanted for run in candidates for case in run.cases):
        verb = "compiled" if wanted == "compiled" else "passed"
        yield "not_checked", f"nothing {verb} with the candidate"
