"""Compile time, module size and dispatch count, of one function alone and never from the cache."""

import json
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
    """Compiles once, and adds that time to the `earlier` ones."""
    if earlier and earlier.is_long:
        return earlier
    unit = builder.recipe(case).unit
    with tempfile.TemporaryDirectory(prefix="matgate-") as folder, Children() as children:
        report = Path(folder, "statistics.json")
        dump = "--iree-scheduling-dump-statistics"
        flags = merge_flags(unit.flags, [f"{dump}-format=json", f"{dump}-file={report}"])
        unit = replace(unit, flags=flags, evidence=())
        compilation = compile_units(children, builder.compiler, [unit], builder.time_limit, threads=False)
        if not compilation.module:
            return earlier
        return CompileStats(
            samples=(*(earlier.samples if earlier else ()), round(compilation.cpu_seconds, 4)),
            module_bytes=len(compilation.module),
            dispatches=_count_dispatches(report),
        )


def _count_dispatches(report: Path) -> int | None:
    try:
        return int(json.loads(report.read_text())["stream-aggregate"]["execution"]["dispatch-count"])
    except (OSError, ValueError, KeyError):
        return None
