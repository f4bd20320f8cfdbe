"""The gate's findings and verdict, for a terminal or a log."""

from itertools import groupby
from pathlib import Path

from matgate.records.gate import KINDS, ComparedBenchmark, Finding, Gate
from matgate.reports.benchmark_table import columns
from matgate.reports.gate_advice import gate_remarks, waiver_for
from matgate.reports.terminal import as_plain_text

_SHOWN = 10
BENCHMARK_HEADINGS = (
    "benchmark",
    "baseline ms",
    "candidate ms",
    "ratio",
    "bounds",
    "pairs",
    "answer",
    "compile s",
    "bytes",
)


def gate_summary(gate: Gate, page: Path) -> str:
    lines = (
        [*columns([BENCHMARK_HEADINGS, *map(benchmark_row, gate.benchmarks)]), ""] if gate.benchmarks else []
    )
    for (effect, kind), group in groupby(gate.findings, lambda item: (item.effect, item.kind)):
        findings = list(group)
        # Every waiver that was used is shown. Failures that both sides share are only counted.
        shown = {"waived": len(findings)}.get(effect, 0 if kind == "shared_failure" else _SHOWN)
        harmless = "" if effect in ("block", "inconclusive") else ", which does not block"
        lines.append(f"{effect.upper()}: {KINDS[kind][1]} ({len(findings)}){harmless}")
        lines += [line for item in findings[:shown] for line in _describe(item)]
        if effect == "block":
            lines.append(f"  To waive the first, add to the policy: {waiver_for(findings[0])}")
        lines += ["  The others are in gate.json.", ""] if 0 < shown < len(findings) else [""]
    for runner in (runner for runner in gate.runners if runner.runner):
        scope = ", only compiled" if runner.compile_only else ""
        lines.append(f"{runner.runner}{scope}. Cases: {runner.cases}. Benchmarks: {runner.benchmarks}")
    verdict = ": ".join(filter(None, [gate.verdict.upper(), gate.subject]))
    return as_plain_text("\n".join([*lines, *gate_remarks(gate), f"The page: {page}", verdict]))


def _describe(item: Finding) -> list[str]:
    lines = ["  " + ": ".join(filter(None, (item.runner, item.id, item.message)))]
    if item.waiver:
        lines.append(f"    Waived: {item.waiver}")
    elif item.effect in ("block", "inconclusive"):
        lines += [
            f"    {name}: {command}"
            for name, command in (("Rerun", item.rerun), ("Bisect", item.bisect))
            if command
        ]
    return lines


def benchmark_row(benchmark: ComparedBenchmark) -> list[str]:
    times = ["", "", "", "", "", "not timed"]
    if timing := benchmark.timing:
        times = [f"{timing.baseline_seconds * factor * 1e3:.4g}" for factor in (1, timing.ratio)]
        times += [f"{timing.ratio:.3f}", timing.bounds, str(timing.pairs), timing.answer]
    if benchmark.same_code:
        times[-1] += ", same code"
    old, new = benchmark.baseline, benchmark.candidate
    compiling = ["", ""]
    if old and new:
        compiling = [
            f"{old.seconds:.2f} to {new.seconds:.2f}",
            f"{old.module_bytes:,} to {new.module_bytes:,}",
        ]
    return [f"{benchmark.runner}/{benchmark.id}", *times, *compiling]
