"""Where a command's cases and benchmarks come from: suites, or a bundle."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from matgate.bench.bundle import open_benchmarks
from matgate.cases.choosing import Sections, choose_cases, narrow
from matgate.cases.folder import SuitesFolder, open_suites
from matgate.errors import NoVerdict, UsageError
from matgate.expectations.judging import Expectations
from matgate.expectations.reading import read_carried_rules, read_rules
from matgate.families.table import load_case
from matgate.packages.resolve import resolve_bundle_runtime, resolve_request
from matgate.packages.toolchain import Toolchain
from matgate.pipeline.compiling import CompilingRun
from matgate.pipeline.runs import BundleRun
from matgate.records.manifest import Bundle, Manifest, open_bundle
from matgate.records.selection import SECTIONS, Section
from matgate.requests import IreeRequest, SelectionRequest, Stated
from matgate.settings import Settings
from matgate.workloads.workload import BundleWorkload, SuiteWorkload, Workload


@dataclass(frozen=True)
class Order:
    """All that a command line says about one IREE's work."""

    selection: SelectionRequest
    iree: IreeRequest
    settings: Settings
    judging: bool = True  # Whether expectations apply.
    bundle: Path | None = None
    stated: Stated = field(default_factory=Stated)


def open_workload(order: Order, wanted: Sequence[Section] = SECTIONS) -> Workload:
    return _from_bundle(order.bundle, order, wanted) if order.bundle else from_suites(order, wanted)


def from_suites(order: Order, wanted: Sequence[Section] = SECTIONS, runtime: bool = True) -> SuiteWorkload:
    folder = open_suites(order.selection.source, order.settings.cache)
    sections = choose_cases(order.selection, folder, wanted)
    return SuiteWorkload(compiling_run(order, folder, runtime), sections, order.judging, folder)


def compiling_run(order: Order, folder: SuitesFolder, runtime: bool = True) -> CompilingRun:
    runner = folder.runner(order.selection.runner)
    rules = read_rules(folder, runner.label) if order.judging else []
    toolchain = resolve_request(order.iree, order.settings, runtime)
    expectations = Expectations(rules, toolchain.info.compiler)
    return CompilingRun(toolchain, order.settings, expectations=expectations, runner=runner)


def _from_bundle(path: Path, order: Order, wanted: Sequence[Section]) -> BundleWorkload:
    bundle = open_bundle(path)
    benchmarks = open_benchmarks(path) if "benchmarks" in wanted else None
    manifests: dict[Section, Manifest] = {"cases": bundle.manifest} if "cases" in wanted else {}
    if benchmarks:
        manifests["benchmarks"] = benchmarks.verified.manifest
        if _built_from(manifests["benchmarks"]) != _built_from(bundle.manifest):
            raise NoVerdict(f"{path} is a mix of two builds, of which one was stopped. Build it again")
    found: Sections = {
        section: ([load_case(entry.axes) for entry in manifest.entries], manifest.selection)
        for section, manifest in manifests.items()
    }
    sections = _narrow_bundle(bundle, found, order.selection, f"{path} has no {' or '.join(wanted)}")
    _refuse_contradictions(bundle, order)
    return BundleWorkload(_bundle_run(bundle, order), sections, order.judging, benchmarks)


def _built_from(manifest: Manifest) -> tuple[object, ...]:
    return manifest.runner, manifest.iree, manifest.fingerprint, manifest.flags


def _narrow_bundle(bundle: Bundle, found: Sections, request: SelectionRequest, if_none: str) -> Sections:
    index, count = shard = bundle.manifest.selection.shard
    if count == 1 or request.ids:
        return narrow(found, request, if_none)
    if request.keywords or request.shard not in (shard, (1, 1)):
        # A part of one shard would pass for the whole of its own selection.
        raise UsageError(f"{bundle.folder} is shard {index}/{count}, and only --id can narrow it further")
    sections = {
        section: (cases, selection) for section, (cases, selection) in found.items() if selection.total
    }
    if not sections:
        raise UsageError(f"nothing is selected: {if_none}")
    return sections


def _refuse_contradictions(bundle: Bundle, order: Order) -> None:
    path, manifest, selection = bundle.folder, bundle.manifest, order.selection
    typed = order.stated.on_command_line
    if selection.axes or (selection.targets and list(selection.targets) != manifest.selection.suites):
        raise UsageError(f"{path} has its own cases. To choose among them, use -k or --id")
    if order.settings.flags and order.settings.flags != manifest.flags:
        raise UsageError("a bundle is already compiled, so --flag belongs to `matgate build`")
    if "runner" in typed and selection.runner != manifest.runner:
        raise UsageError(f"{path} was built for the runner {manifest.runner}, not {selection.runner}")
    if "spec" in typed and order.iree.spec not in (manifest.iree.spec, manifest.iree.compiler):
        raise UsageError(
            f"{path} was built with IREE {manifest.iree.compiler}. For another runtime, use --runtime"
        )


def _bundle_run(bundle: Bundle, order: Order) -> BundleRun:
    manifest, settings = bundle.manifest, order.settings
    if not order.judging:
        rules = []
    elif manifest.selection.source and not order.selection.source:
        rules = read_carried_rules(manifest.carried, manifest.runner)
    else:
        rules = read_rules(open_suites(order.selection.source, settings.cache), manifest.runner)
    toolchain = Toolchain(info=manifest.iree, compiler=None, runtime=None)
    if not settings.compile_only:
        toolchain = resolve_bundle_runtime(manifest.iree, settings.cache, order.iree.runtime_spec)
    expectations = Expectations(rules, manifest.iree.compiler)
    return BundleRun(toolchain, replace(settings, flags=()), expectations=expectations, bundle=bundle)
