"""Compile time, module size and dispatch count, of one function alone and never from the cache."""

import json
import resource
import tempfile
from dataclasses import replace
from pathlib import Path

from matgate.bench.benchmarks_file import CompileStats
from matgate.bundles.compiler import compile_jobs
from matgate.bundles.plan import Plan
from matgate.cases.case import Case
from matgate.cases.flags import merge_flags
from matgate.pipeline import Run
from matgate.processes import Children

CONFIRMING_SAMPLES = 3


def measure_compiling(run: Run, case: Case, earlier: CompileStats | None = None) -> CompileStats | None:
    """Compiles once, and adds that time to the `earlier` ones. No other child of ours may end meanwhile."""
    if earlier and earlier.is_long:
        return earlier
    runner, compiler = run.runner, run.toolchain.compiler
    assert compiler
    job = Plan(case, runner, compiler.version, run.settings.flags).job
    with tempfile.TemporaryDirectory(prefix="matgate-") as folder, Children() as children:
        report = Path(folder, "statistics.json")
        dump = "--iree-scheduling-dump-statistics"
        flags = merge_flags(job.flags, [f"{dump}-format=json", f"{dump}-file={report}"])
        job = replace(job, flags=flags, evidence=())
        before = _children_seconds()
        attempt = compile_jobs(children, compiler, [job], run.settings.compile_limit(runner), threads=False)
        seconds = round(_children_seconds() - before, 4)
        if not attempt.module:
            return earlier
        return CompileStats(
            samples=(*(earlier.samples if earlier else ()), seconds),
            module_bytes=len(attempt.module),
            dispatches=_count_dispatches(report),
        )


def _children_seconds() -> float:
    """CPU time, which a busy neighbour hardly changes."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _count_dispatches(report: Path) -> int | None:
    try:
        return int(json.loads(report.read_text())["stream-aggregate"]["execution"]["dispatch-count"])
    except (OSError, ValueError, KeyError):
        return None
