"""Benchmarks in a bundle: a folder inside it, with one bundle to verify, and on GPUs more to time."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matgate.bench.compile_stats import measure_compiling
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.files import discard, discard_below, require_free, write_json
from matgate.host import describe_host
from matgate.pipeline.compiling import CompilingRun
from matgate.records.benchmarks import CompileStats
from matgate.records.manifest import (
    BENCHMARKS_MANIFEST_FILE,
    FORMAT,
    MANIFEST_FILE,
    MODULES_FOLDER,
    REBUILD,
    BenchmarksManifest,
    BuiltCase,
    Bundle,
    open_bundle,
)
from matgate.records.selection import Selection
from matgate.records.stamps import read_stamped
from matgate.settings import SILENT, Progress

_VERIFIED = "benchmarks"
_REPEATED = ("benchmarks/repeated", "benchmarks/repeated-more")


class Timed(NamedTuple):
    entry: BuiltCase
    module: Path
    repeat: int  # How often it repeats each dispatch in one call.


@dataclass(frozen=True)
class BenchmarkBundle:
    record: BenchmarksManifest
    verified: Bundle
    timed: dict[str, list[Timed]]  # By id, with more repeats in each.


def build_benchmarks(
    run: CompilingRun,
    cases: list[Case],
    folder: Path,
    *,
    selection: Selection | None = None,
    compile_samples: int = 0,
    progress: Progress = SILENT,
) -> BenchmarkBundle:
    """Each function gets a module of its own, so that its time does not depend on its company."""

    def build(name: str, *flags: str) -> Bundle:
        builder = run.with_settings(alone=True, flags=(*run.settings.flags, *flags)).builder
        return builder.build(cases, folder / name, selection=selection, progress=progress)

    most = 1 if run.settings.compile_only else run.runner.benchmark_repeat
    repeats = tuple(sorted({math.isqrt(most), most} - {1}))
    verified = build(_VERIFIED)
    # Such a build accumulates as often as it repeats, so it cannot be the one that is verified.
    repeated = [
        build(name, f"--iree-hal-benchmark-dispatch-repeat-count={repeat}")
        for name, repeat in zip(_REPEATED, repeats, strict=False)
    ]

    compiled: dict[str, CompileStats] = {}
    # Round by round, so that a bad moment of the machine does not spoil all samples of one function.
    samples = [load_case(entry.axes) for entry in verified.manifest.entries if entry.module] * compile_samples
    if samples:
        progress.begin("measuring the compiler", len(samples))
    for case in samples:
        if stats := measure_compiling(run.builder, case, compiled.get(case.id)):
            compiled[case.id] = stats
        progress.advance()
    record = BenchmarksManifest(has_benchmarks=True, host=describe_host(), repeats=repeats, compiled=compiled)
    write_json(folder / BENCHMARKS_MANIFEST_FILE, record)
    return _assemble(record, verified, repeated)


def record_no_benchmarks(folder: Path) -> None:
    write_json(
        folder / BENCHMARKS_MANIFEST_FILE, BenchmarksManifest(has_benchmarks=False, host=describe_host())
    )
    for name in _VERIFIED, *_REPEATED:
        discard(folder / name / MANIFEST_FILE)
        discard_below(folder / name / MODULES_FOLDER)


def require_room_for_bundle(folder: Path) -> None:
    manifests = [folder / name / MANIFEST_FILE for name in (".", _VERIFIED, *_REPEATED)]
    require_free(folder / BENCHMARKS_MANIFEST_FILE, *manifests)


def open_benchmarks(folder: Path) -> BenchmarkBundle | None:
    """None for a bundle that was built without any."""
    record = read_stamped(folder / BENCHMARKS_MANIFEST_FILE, BenchmarksManifest, FORMAT, REBUILD)
    if not record.has_benchmarks:
        return None
    repeated = [open_bundle(folder / name) for name in _REPEATED[: len(record.repeats)]]
    return _assemble(record, open_bundle(folder / _VERIFIED), repeated)


def _assemble(record: BenchmarksManifest, verified: Bundle, repeated: list[Bundle]) -> BenchmarkBundle:
    timed = defaultdict(list)
    for bundle, repeat in zip([verified, *repeated], [1, *record.repeats], strict=True):
        for entry in bundle.manifest.entries:
            timed[entry.id].append(Timed(entry, bundle.module_path(entry.module), repeat))
    return BenchmarkBundle(record, verified, dict(timed))
