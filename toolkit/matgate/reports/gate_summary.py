"""The gate's findings and verdict, for a terminal or a log."""

from itertools import groupby

from matgate.records.gate import KINDS, ComparedBenchmark, Finding, Gate
from matgate.reports.benchmark_table import columns
from matgate.reports.terminal import as_plain_text

_SHOWN = 10
_HEADINGS = ("benchmark", "baseline ms", "candidate ms", "ratio", "pairs", "answer", "compile s", "bytes")


def gate_summary(gate: Gate) -> str:
    lines = [*columns([_HEADINGS, *map(_row, gate.benchmarks)]), ""] if gate.benchmarks else []
    for (effect, kind), group in groupby(gate.findings, lambda item: (item.effect, item.kind)):
        findings = list(group)
        # Every waiver that was used is shown. Failures that both sides share are only counted.
        shown = {"waived": len(findings)}.get(effect, 0 if kind == "shared_failure" else _SHOWN)
        lines.append(f"{effect.upper()}: {KINDS[kind][1]} ({len(findings)})")
        lines += [line for item in findings[:shown] for line in _describe(item)]
        lines += ["  The others are in gate.json.", ""] if 0 < shown < len(findings) else [""]
    for runner in (runner for runner in gate.runners if runner.runner):
        scope = ", only compiled" if runner.compile_only else ""
        lines.append(f"{runner.runner}: {runner.cases} cases and {runner.benchmarks} benchmarks{scope}")
    pair = ""
    if gate.baseline and gate.candidate:
        pair = f": IREE {gate.candidate.compiler} against the baseline {gate.baseline.compiler}"
    return as_plain_text("\n".join([*lines, f"{gate.verdict.upper()}{pair}"]))


def _describe(item: Finding) -> list[str]:
    lines = ["  " + ": ".join(filter(None, (item.runner, item.id, item.message)))]
    if item.waiver:
        lines.append(f"    Waived: {item.waiver}")
    elif item.rerun and item.effect == "block":
        lines.append(f"    Rerun: {item.rerun}")
    return lines


def _row(benchmark: ComparedBenchmark) -> list[str]:
    times = ["", "", "", "", "not timed"]
    if timing := benchmark.timing:
        times = [f"{seconds * 1e3:.4g}" for seconds in (timing.baseline_seconds, timing.candidate_seconds)]
        times += [f"{timing.ratio:.3f}", str(timing.pairs), timing.answer]
    old, new = benchmark.baseline, benchmark.candidate
    compiling = ["", ""]
    if old and new:
        compiling = [
            f"{old.seconds:.2f} to {new.seconds:.2f}",
            f"{old.module_bytes:,} to {new.module_bytes:,}",
        ]
    return [f"{benchmark.runner}/{benchmark.id}", *times, *compiling]
