"""What the benchmarks' times and compile statistics mean for the gate."""

from collections.abc import Iterator

from matgate.bench.sequential import judge_pairs
from matgate.gate.cases import bisect_between
from matgate.gate.policy import Policy
from matgate.records.benchmarks import CompileStats
from matgate.records.gate import ComparedBenchmark, Finding, Kind, Timing, finding
from matgate.records.parts import Measured, Part
from matgate.records.rerun import gate_command
from matgate.records.results import CaseResult

Remarks = Iterator[tuple[Kind, str]]


def compare_benchmarks(part: Part, policy: Policy) -> tuple[list[ComparedBenchmark], list[Finding]]:
    """A benchmark that one side lacks or fails is judged as a case, not here."""
    if "benchmarks" not in part.results:
        return [], []
    baseline, candidate = part.results["benchmarks"]
    before = {case.id: case for case in baseline.cases}
    hosts = part.comparison.compiled_on
    one_machine = hosts is not None and hosts[0] == hosts[1]
    rows, findings = [], []
    for new in (case for case in candidate.cases if case.id in before):
        old = before[new.id]
        measured = part.comparison.benchmarks.get(new.id, Measured())
        timing = None
        if measured.pairs:
            timing = judge_pairs(
                measured.pairs, policy.slowdown_for(candidate.runner), candidate.selection.total
            )
        remarks: list[tuple[Kind, str]] = []
        if measured.problem:
            remarks.append(("error", measured.problem))
        elif old.observed == new.observed == "pass":
            remarks += _judge_timing(timing)
        if did_compile(old) and did_compile(new):
            remarks += _judge_compiling(measured.baseline, measured.candidate, one_machine, policy)
        for kind, text in remarks:
            rerun = gate_command(baseline, candidate, new.id)
            bisect = bisect_between(baseline, candidate, new) if kind == "slowdown" else ""
            findings.append(
                finding(kind, text, runner=candidate.runner, id=new.id, rerun=rerun, bisect=bisect)
            )
        rows.append(
            ComparedBenchmark(
                runner=candidate.runner,
                id=new.id,
                timing=timing,
                baseline=measured.baseline,
                candidate=measured.candidate,
                same_code=measured.same_code,
            )
        )
    return rows, findings


def did_compile(case: CaseResult) -> bool:
    return case.observed in ("pass", "compiled", "fail") and case.stage != "compile"


def _judge_timing(timing: Timing | None) -> Remarks:
    if timing is None:
        yield "missing", "it was not timed"
        return
    kinds: dict[str, Kind] = {"slower": "slowdown", "faster": "speedup", "open": "noise"}
    if kind := kinds.get(timing.answer):
        times = f"{timing.baseline_seconds * 1e3:.4g} ms to {timing.candidate_seconds * 1e3:.4g} ms"
        ratio = f"{timing.ratio:.3f} times the baseline's time ({timing.bounds})"
        yield kind, f"from {times}: {ratio} in {timing.pairs} pairs"


def _judge_compiling(
    old: CompileStats | None, new: CompileStats | None, one_machine: bool, policy: Policy
) -> Remarks:
    if old is None or new is None:
        yield "missing", "its compile time and module size were not measured"
        return
    if policy.module_size.exceeded(old.module_bytes, new.module_bytes):
        yield "module_size", f"from {old.module_bytes:,} to {new.module_bytes:,} bytes"
    if not one_machine:
        yield "mismatch", "its compile times come from two machines. Build both bundles on one"
    elif policy.compile_time.exceeded(old.seconds, new.seconds):
        # Only a growth that every repeated measurement shows is told from noise.
        repeated = all(len(stats.samples) > 1 or stats.is_long for stats in (old, new))
        confirmed = repeated and new.seconds > max(old.samples)
        text = f"compile time from {old.seconds:.2f} s to {new.seconds:.2f} s"
        yield "compile_time" if confirmed else "noise", text
