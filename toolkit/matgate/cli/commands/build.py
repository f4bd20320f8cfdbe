from collections import Counter
from pathlib import Path

import click

from matgate.cli.options import build_settings, iree_options, out_option, selection_options
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


@click.command("build")
@selection_options
@iree_options
@build_settings
@out_option(None, "The bundle's folder.")
def command(selection: SelectionRequest, iree: IreeRequest, settings: Settings, out: Path) -> None:
    """Compile cases and benchmarks into a bundle, to run on another machine.

    A function that fails to compile is recorded in the bundle, and judged when the bundle is run.
    """
    from msgspec.structs import replace

    from matgate.bench.bundle import record_no_benchmarks, require_room_for_bundle
    from matgate.bench.compile_stats import CONFIRMING_SAMPLES
    from matgate.bundles.build import build_bundle, expectations_to_carry
    from matgate.cli.sources import from_suites
    from matgate.errors import NoVerdict
    from matgate.files import locked
    from matgate.reports.terminal import show_progress

    with locked(out), show_progress() as progress:
        require_room_for_bundle(out)
        workload = from_suites(selection, iree, settings, judging=True, runtime=False)
        run, sections = workload.run, workload.sections
        suites = workload.suites
        carried = expectations_to_carry(suites, run.runner.label) if suites and suites.source else None
        built = {}
        if "benchmarks" in sections:
            built["benchmarks"] = workload.built_benchmarks(out, CONFIRMING_SAMPLES, progress).verified
        # The manifest of the cases makes the folder a bundle, so it comes last, even if there are none.
        cases, record = sections.get("cases") or (
            [],
            replace(sections["benchmarks"].record, total=0, planned=0),
        )
        built["cases"] = build_bundle(
            cases,
            run.runner,
            run.toolchain,
            settings,
            out,
            selection=record,
            progress=progress,
            likely_to_fail=run.expectations.may_fail_to_compile,
            carried=carried,
        )
        if "benchmarks" not in sections:
            record_no_benchmarks(out)
    for section in sections:
        counts = Counter(entry.observed for entry in built[section].manifest.entries)
        tally = ", ".join(f"{count} {observed}" for observed, count in counts.items()) or "none in this shard"
        click.echo(f"{out}: {tally}" if section == "cases" else f"{out}: benchmarks: {tally}")
    entries = (entry for bundle in built.values() for entry in bundle.manifest.entries)
    if error := next((entry for entry in entries if entry.observed == "error"), None):
        raise NoVerdict(f"{error.case.id}: {error.message}")
