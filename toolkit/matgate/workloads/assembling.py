"""A workload as one bundle, to run on another machine."""

from pathlib import Path

from msgspec import structs

from matgate.bench.bundle import record_no_benchmarks, require_room_for_bundle
from matgate.bench.compile_stats import CONFIRMING_SAMPLES
from matgate.expectations.reading import expectations_to_carry
from matgate.files import locked
from matgate.records.manifest import Bundle
from matgate.records.selection import Section
from matgate.settings import Progress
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
        built["cases"] = run.builder.build(
            cases,
            out,
            selection=selection,
            progress=progress,
            likely_to_fail=run.expectations.may_fail_to_compile,
            carried=expectations_to_carry(workload.suites, run.runner.label)
            if workload.suites.source
            else None,
        )
        if "benchmarks" not in sections:
            record_no_benchmarks(out)
    return {section: built[section] for section in sections}
