"""A workload as one bundle, to run on another machine."""

from collections import defaultdict
from pathlib import Path

from msgspec import structs

from matgate.bench.bundle import record_no_benchmarks, require_room_for_bundle
from matgate.bench.compile_stats import CONFIRMING_SAMPLES
from matgate.errors import NoVerdict
from matgate.expectations.reading import expectations_to_carry
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.files import locked
from matgate.packages.resolve import resolve_bundle_runtime
from matgate.pipeline.compiling import CompilingRun
from matgate.pipeline.runs import BundleRun
from matgate.records.manifest import Bundle
from matgate.records.selection import Section, Selection
from matgate.settings import Progress, Settings
from matgate.workloads.sources import Order, from_suites


def assemble_bundle(order: Order, out: Path, progress: Progress) -> dict[Section, Bundle]:
    """Gives the bundle of each section that the selection has."""
    with locked(out):
        require_room_for_bundle(out)
        workload = from_suites(order, runtime=False)
        run, sections = workload.run, workload.sections
        built: dict[Section, Bundle] = {}
        if "benchmarks" in sections:
            built["benchmarks"] = workload.built_benchmarks(out, CONFIRMING_SAMPLES, progress).verified

        # The manifest of the cases makes the folder a bundle, so it comes last, even if there are none.
        if "cases" in sections:
            cases, selection = sections["cases"]
        else:
            cases, selection = [], structs.replace(built["benchmarks"].manifest.selection, total=0, planned=0)
        carried = expectations_to_carry(workload.suites, run.runner.label) if workload.suites.source else None
        built["cases"] = _build_so_that_modules_load(run, cases, out, selection, progress, carried)
        if "benchmarks" not in sections:
            record_no_benchmarks(out)
    return {section: built[section] for section in sections}


def _build_so_that_modules_load(
    run: CompilingRun,
    cases: list[Case],
    out: Path,
    selection: Selection,
    progress: Progress,
    carried: dict[str, bytes] | None,
) -> Bundle:
    """One function can keep its whole module from loading, and where a bundle runs, nothing can part them.

    So each gets a module of its own, unless this machine can see that the modules load.
    """

    def build(run: CompilingRun) -> Bundle:
        hint = run.expectations.may_fail_to_compile
        return run.builder.build(
            cases, out, selection=selection, progress=progress, likely_to_fail=hint, carried=carried
        )

    if run.runner.hardware == "cpu":
        bundle = build(run)
        if not _has_a_module_that_does_not_load(bundle, run.settings):
            return bundle
    return build(run.with_settings(alone=True))


def _has_a_module_that_does_not_load(bundle: Bundle, settings: Settings) -> bool:
    functions: dict[str, dict[str, Case]] = defaultdict(dict)
    for entry in bundle.manifest.entries:
        functions[entry.module][entry.function] = load_case(entry.axes)
    shared = [cases for module, cases in functions.items() if module and len(cases) > 1]
    smallest = [min(cases.values(), key=lambda case: case.tensor_bytes) for cases in shared]
    if not smallest:
        return False
    try:
        toolchain = resolve_bundle_runtime(bundle.manifest.iree, settings.cache, runtime_spec=None)
        results = BundleRun(toolchain, settings, bundle=bundle).check(smallest)
    except NoVerdict:  # There is no runtime to tell.
        return False
    return any(result.failed_to_load for result in results)
