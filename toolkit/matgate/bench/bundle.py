"""Benchmarks in a bundle: a folder inside it, with one bundle to verify and on GPUs another to time."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from matgate.bench.benchmarks_file import CompileStats
from matgate.bench.compile_stats import measure_compiling
from matgate.bundles.build import build_bundle
from matgate.bundles.manifest import MANIFEST_FILE, MODULES_FOLDER, REBUILD, Bundle, Entry, open_bundle
from matgate.cases.case import Case
from matgate.files import discard, discard_below, read_stamped, require_free, write_json
from matgate.host import describe_host
from matgate.pipeline import Run
from matgate.settings import SILENT, Progress
from matgate.verdicts.results import Host, Selection

FORMAT = 1
# Every bundle has this file, so that benchmarks lost on the way are not taken for none.
_RECORD_FILE = "benchmarks-manifest.json"
_VERIFIED, _REPEATED = "benchmarks", "benchmarks/repeated"


class BuildRecord(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    has_benchmarks: bool
    host: Host
    repeat: int = 1
    compiled: dict[str, CompileStats] = {}


class Timed(NamedTuple):
    entry: Entry
    module: Path


@dataclass(frozen=True)
class BenchmarkBundle:
    record: BuildRecord
    verified: Bundle
    timed: dict[str, Timed]  # By id.


def build_benchmarks(
    run: Run,
    cases: list[Case],
    folder: Path,
    *,
    selection: Selection | None = None,
    compile_samples: int = 0,
    progress: Progress = SILENT,
) -> BenchmarkBundle:
    """Each function gets a module of its own, so that its time does not depend on its company."""
    runner = run.runner

    def build(name: str, *flags: str) -> Bundle:
        settings = replace(run.settings, alone=True, flags=(*run.settings.flags, *flags))
        return build_bundle(
            cases, runner, run.toolchain, settings, folder / name, selection=selection, progress=progress
        )

    repeat = 1 if run.settings.compile_only else runner.benchmark_repeat
    verified = timed = build(_VERIFIED)
    if repeat > 1:
        # This build accumulates as often as it repeats, so it cannot be the one that is verified.
        timed = build(_REPEATED, f"--iree-hal-benchmark-dispatch-repeat-count={repeat}")

    compiled: dict[str, CompileStats] = {}
    # Round by round, so that a bad moment of the machine does not spoil all samples of one function.
    samples = [entry.case for entry in verified.manifest.entries if entry.module] * compile_samples
    if samples:
        progress.begin("measuring the compiler", len(samples))
    for case in samples:
        if stats := measure_compiling(run, case, compiled.get(case.id)):
            compiled[case.id] = stats
        progress.advance()
    record = BuildRecord(has_benchmarks=True, host=describe_host(), repeat=repeat, compiled=compiled)
    write_json(folder / _RECORD_FILE, record)
    return _assemble(record, verified, timed)


def record_no_benchmarks(folder: Path) -> None:
    write_json(folder / _RECORD_FILE, BuildRecord(has_benchmarks=False, host=describe_host()))
    for name in _VERIFIED, _REPEATED:
        discard(folder / name / MANIFEST_FILE)
        discard_below(folder / name / MODULES_FOLDER)


def require_room_for_bundle(folder: Path) -> None:
    manifests = [folder / name / MANIFEST_FILE for name in (".", _VERIFIED, _REPEATED)]
    require_free(folder / _RECORD_FILE, *manifests)


def open_benchmarks(folder: Path) -> BenchmarkBundle | None:
    """None for a bundle that was built without any."""
    record = read_stamped(folder / _RECORD_FILE, BuildRecord, FORMAT, REBUILD)
    if not record.has_benchmarks:
        return None
    verified = open_bundle(folder / _VERIFIED)
    return _assemble(record, verified, open_bundle(folder / _REPEATED) if record.repeat > 1 else verified)


def _assemble(record: BuildRecord, verified: Bundle, timed: Bundle) -> BenchmarkBundle:
    modules = {
        entry.case.id: Timed(entry, timed.module_path(entry.module)) for entry in timed.manifest.entries
    }
    return BenchmarkBundle(record, verified, modules)
