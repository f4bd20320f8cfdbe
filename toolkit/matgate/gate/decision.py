"""The gate's decision, from stored parts and the policy. Nothing is run here."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from matgate.errors import NoVerdict
from matgate.gate.benchmarks import compare_benchmarks
from matgate.gate.cases import case_findings
from matgate.gate.coverage import coverage_findings
from matgate.gate.policy import Policy, Waiver
from matgate.records.gate import KINDS, Effect, Finding, Gate, RunnerSummary, Verdict, finding, read_gate
from matgate.records.parts import COMPARISON_FILE, Part, read_part

UNFINISHED = Gate(verdict="inconclusive", reasons=["the gate did not finish"])
_SAME_CODE = "both sides compile to the same code, so no flag or tuning spec of one side had any effect"


def decide_alone(out: Path, policy: Policy) -> Gate:
    """For the one runner that stored its results in `out`, whatever others the policy requires."""
    return decide_on([read_part(out)], dataclasses.replace(policy, must_run=(), must_compile=()))


def decide_from(folders: Iterable[Path], policy: Policy) -> Gate:
    """From every run of the gate that is stored in or below the folders."""
    found: dict[Path, None] = {}
    problems, parts = [], []
    for folder in folders:
        outs = [path.parent.resolve() for path in sorted(folder.rglob(COMPARISON_FILE))]
        if not outs:
            problems.append(finding("missing", f"{folder} holds no output of the gate"))
        found |= dict.fromkeys(outs)
    for out in found:
        try:
            parts.append(read_part(out))
        except NoVerdict as error:
            problems.append(finding("missing", str(error)))
    return decide_on(parts, policy, problems)


def decide_on(parts: list[Part], policy: Policy, problems: Iterable[Finding] = ()) -> Gate:
    by_runner = defaultdict(list)
    for part in sorted(parts, key=lambda part: part.comparison.runner):
        by_runner[part.comparison.runner].append(part)
    findings = [*problems, *coverage_findings(by_runner, policy)]
    benchmarks = []
    pairs = [pair for part in parts for pair in part.results.values()]
    for pair in pairs:
        findings += case_findings(*pair)
    for part in parts:
        rows, found = compare_benchmarks(part, policy)
        benchmarks += rows
        findings += found
    for runner, its_parts in by_runner.items():
        if all(map(_has_same_code, its_parts)):
            findings.append(finding("same_code", _SAME_CODE, runner=runner))
    # A pair that ran names the runtimes too.
    shown = max(pairs, key=lambda pair: pair.candidate.device is not None, default=None)
    if shown:
        findings = _waive(_distinct(findings), policy.waivers, shown.candidate.iree.compiler)
    findings.sort(key=lambda item: (get_args(Effect).index(item.effect), list(KINDS).index(item.kind)))
    effects = {item.effect for item in findings}
    verdict: Verdict = "pass"
    if "block" in effects:
        verdict = "block"
    elif "inconclusive" in effects:
        verdict = "inconclusive"
    return Gate(
        verdict=verdict,
        reasons=_reasons(findings),
        baseline=shown.baseline.iree if shown else None,
        candidate=shown.candidate.iree if shown else None,
        baseline_flags=tuple(dict.fromkeys(flag for pair in pairs for flag in pair.baseline.options.flags)),
        candidate_flags=tuple(dict.fromkeys(flag for pair in pairs for flag in pair.candidate.options.flags)),
        runners=[_summarise(runner, its_parts) for runner, its_parts in by_runner.items()],
        findings=findings,
        benchmarks=benchmarks,
        parts=[part.digest for part in parts],
    )


def _has_same_code(part: Part) -> bool:
    comparison = part.comparison
    alike = [measured.same_code for measured in comparison.benchmarks.values()]
    alike += [comparison.cases_have_same_code] if "cases" in comparison.sections else []
    return bool(alike) and all(alike)


def _distinct(findings: list[Finding]) -> list[Finding]:
    """A case that is a benchmark too is verified twice, and only its command to rerun differs."""
    firsts: dict[Finding, Finding] = {}
    for item in findings:
        firsts.setdefault(replace(item, rerun=""), item)
    return list(firsts.values())


def _waive(findings: list[Finding], waivers: tuple[Waiver, ...], candidate: str) -> list[Finding]:
    unused = list(waivers)
    judged = []
    for item in findings:
        if lifting := [waiver for waiver in waivers if waiver.lifts(item, candidate)]:
            unused = [waiver for waiver in unused if waiver not in lifting]
            item = replace(item, effect="waived", waiver=f"{lifting[0].reason} ({lifting[0].place})")
        judged.append(item)
    return judged + [finding("unused_waiver", f"{waiver.reason} ({waiver.place})") for waiver in unused]


def _reasons(findings: list[Finding]) -> list[str]:
    groups = defaultdict(list)
    for item in findings:
        if item.effect in ("block", "inconclusive"):
            # Gaps of a whole runner are few, and each has its own remedy.
            groups[item.runner, item.kind, "" if item.id else item.message].append(item)
    reasons = []
    for first, *others in groups.values():
        line = ": ".join(filter(None, (first.runner, KINDS[first.kind][1], first.id, first.message)))
        reasons.append(f"{line}; and {len(others)} more" if others else line)
    return reasons


def _summarise(runner: str, parts: list[Part]) -> RunnerSummary:
    runs = [(section, pair.candidate) for part in parts for section, pair in part.results.items()]
    return RunnerSummary(
        runner=runner,
        compile_only=any(run.options.compile_only for _, run in runs),
        shards=len(parts),
        cases=sum(len(run.cases) for section, run in runs if section == "cases"),
        benchmarks=sum(len(run.cases) for section, run in runs if section == "benchmarks"),
    )


def why_to_repeat(out: Path) -> str | None:
    """Why running one part again could change the verdict. Other parts that are missing are no reason."""
    comparison = read_part(out).comparison
    if not comparison.complete:
        return comparison.problem or "it did not finish"
    for item in read_gate(out).findings:
        if item.effect == "inconclusive" and item.kind in ("error", "noise", "missing") and item.id:
            return f"{item.id}: {item.message}"
    return None
