"""Compile time, module size and dispatch count, of one function alone and never from the cache."""

import json
import resource
import tempfile
from dataclasses import replace
from pathlib import Path

from matgate.bundles.build import Builder
from matgate.bundles.compiler import compile_units
from matgate.cases.flags import merge_flags
from matgate.families.case import Case
from matgate.processes import Children
from matgate.records.benchmarks import CompileStats

CONFIRMING_SAMPLES = 3


def measure_compiling(
    builder: Builder, case: Case, earlier: CompileStats | None = None
) -> CompileStats | None:
    """Compiles once, and adds that time to the `earlier` ones. No other child of ours may end meanwhile."""
    if earlier and earlier.is_long:
        return earlier
    unit = builder.recipe(case).unit
    with tempfile.TemporaryDirectory(prefix="matgate-") as folder, Children() as children:
        report = Path(folder, "statistics.json")
        dump = "--iree-scheduling-dump-statistics"
        flags = merge_flags(unit.flags, [f"{dump}-format=json", f"{dump}-file={report}"])
        unit = replace(unit, flags=flags, evidence=())
        before = _children_seconds()
        compilation = compile_units(children, builder.compiler, [unit], builder.time_limit, threads=False)
        seconds = round(_children_seconds() - before, 4)
        if not compilation.module:
            return earlier
        return CompileStats(
            samples=(*(earlier.samples if earlier else ()), seconds),
            module_bytes=len(compilation.module),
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
