"""Benchmarks in a bundle: a folder inside it, with one bundle to verify and on GPUs another to time."""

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

_VERIFIED, _REPEATED = "benchmarks", "benchmarks/repeated"


class Timed(NamedTuple):
    entry: BuiltCase
    module: Path


@dataclass(frozen=True)
class BenchmarkBundle:
    record: BenchmarksManifest
    verified: Bundle
    timed: dict[str, Timed]  # By id.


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

    repeat = 1 if run.settings.compile_only else run.runner.benchmark_repeat
    verified = timed = build(_VERIFIED)
    if repeat > 1:
        # This build accumulates as often as it repeats, so it cannot be the one that is verified.
        timed = build(_REPEATED, f"--iree-hal-benchmark-dispatch-repeat-count={repeat}")

    compiled: dict[str, CompileStats] = {}
    # Round by round, so that a bad moment of the machine does not spoil all samples of one function.
    samples = [load_case(entry.axes) for entry in verified.manifest.entries if entry.module] * compile_samples
    if samples:
        progress.begin("measuring the compiler", len(samples))
    for case in samples:
        if stats := measure_compiling(run.builder, case, compiled.get(case.id)):
            compiled[case.id] = stats
        progress.advance()
    record = BenchmarksManifest(has_benchmarks=True, host=describe_host(), repeat=repeat, compiled=compiled)
    write_json(folder / BENCHMARKS_MANIFEST_FILE, record)
    return _assemble(record, verified, timed)


def record_no_benchmarks(folder: Path) -> None:
    write_json(
        folder / BENCHMARKS_MANIFEST_FILE, BenchmarksManifest(has_benchmarks=False, host=describe_host())
    )
    for name in _VERIFIED, _REPEATED:
        discard(folder / name / MANIFEST_FILE)
        discard_below(folder / name / MODULES_FOLDER)


def require_room_for_bundle(folder: Path) -> None:
    manifests = [folder / name / MANIFEST_FILE for name in (".", _VERIFIED, _REPEATED)]
    require_free(folder / BENCHMARKS_MANIFEST_FILE, *manifests)


def open_benchmarks(folder: Path) -> BenchmarkBundle | None:
    """None for a bundle that was built without any."""
    record = read_stamped(folder / BENCHMARKS_MANIFEST_FILE, BenchmarksManifest, FORMAT, REBUILD)
    if not record.has_benchmarks:
        return None
    verified = open_bundle(folder / _VERIFIED)
    return _assemble(record, verified, open_bundle(folder / _REPEATED) if record.repeat > 1 else verified)


def _assemble(record: BenchmarksManifest, verified: Bundle, timed: Bundle) -> BenchmarkBundle:
    modules = {entry.id: Timed(entry, timed.module_path(entry.module)) for entry in timed.manifest.entries}
    return BenchmarkBundle(record, verified, modules)
