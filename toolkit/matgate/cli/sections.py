"""Cases and benchmarks together, from suites or from a bundle, for `build`, `bench` and `gate`."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from matgate.bench.bundle import open_benchmarks
from matgate.bench.workload import Chosen, Workload
from matgate.bundles.manifest import Bundle, open_bundle
from matgate.cases.selection import looks_like_id
from matgate.cases.suite import SECTIONS, Section
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.cli.sources import bundle_run
from matgate.errors import UsageError
from matgate.pipeline import Run
from matgate.settings import Settings
from matgate.verdicts.expectations import Expectations, read_rules

Sections = dict[Section, Chosen]


def from_suites(
    request: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    judging: bool,
    wanted: tuple[Section, ...] = SECTIONS,
    runtime: bool = True,
) -> Workload:
    """Ids and axes on the command line belong to the first section that is wanted."""
    whole = replace(request, keywords=None, ids=(), shard=(1, 1))
    default = "smoke" if "cases" in wanted else "benchmarks"
    first = whole.select(settings.cache, wanted[0], default, allow_empty=True)
    suites = tuple(
        target for target in first.record.suites if Path(target).is_file() or not looks_like_id(target)
    )
    found = {wanted[0]: Chosen(first.cases, first.record)}
    for section in wanted[1:] if suites else ():
        selected = replace(whole, targets=suites).select(settings.cache, section, allow_empty=True)
        found[section] = Chosen(selected.cases, selected.record)
    names = " ".join(first.record.suites[:5])
    sections = _narrow(found, request, f"{names} has no {' or '.join(wanted)} for {first.runner.label}")

    rules = read_rules(first.folder, first.runner.label) if judging else []
    toolchain = iree.resolve(settings, runtime)
    run = Run(first.runner, toolchain, settings, Expectations(rules, toolchain.info.compiler))
    return Workload(run, sections, judging=judging)


def from_bundle(
    path: Path,
    request: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    judging: bool,
    wanted: tuple[Section, ...] = SECTIONS,
) -> Workload:
    bundle, benchmarks = open_bundle(path), open_benchmarks(path)
    held: dict[Section, Bundle | None] = {
        "cases": bundle,
        "benchmarks": benchmarks.verified if benchmarks else None,
    }
    found = {
        section: Chosen([entry.case for entry in part.manifest.entries], part.manifest.selection)
        for section in wanted
        if (part := held[section])
    }
    shard = bundle.manifest.selection.shard
    problem = f"{path} has no {' or '.join(wanted)}"
    if shard == (1, 1):
        sections = _narrow(found, request, problem)
    elif request.keywords or request.ids or request.shard not in (shard, (1, 1)):
        # A part of one shard would pass for the whole of its own selection.
        raise UsageError(f"{path} is shard {shard[0]}/{shard[1]}, and cannot be narrowed further")
    elif not (sections := {section: chosen for section, chosen in found.items() if chosen.record.total}):
        raise UsageError(f"nothing is selected: {problem}")
    return Workload(bundle_run(bundle, request, iree, settings, judging), sections, benchmarks, judging)


def _narrow(found: Sections, request: SelectionRequest, if_none: str) -> Sections:
    """Each section is sharded by itself. A shard keeps a section even with none of it, to leave no gap."""
    everything = [case for chosen in found.values() for case in chosen.cases]
    matching = set(replace(request, shard=(1, 1)).narrow(everything, if_none)[0])
    sections = {}
    for section, (cases, before) in found.items():
        kept = [case for case in cases if case in matching]
        taken, record = SelectionRequest(shard=request.shard).narrow(kept, if_none, allow_empty=True)
        record = structs.replace(
            before,
            benchmarks=section == "benchmarks",
            keywords=request.keywords or before.keywords,
            shard=record.shard,
            total=record.total,
            # Equal ids in both sections are two selections, and not one that was run twice.
            digest=record.digest if section == "cases" else f"{section}-{record.digest}",
            planned=record.planned,
        )
        if kept:
            sections[section] = Chosen(taken, record)
    if not any(chosen.cases for chosen in sections.values()):
        raise UsageError(f"nothing is selected: shard {request.shard[0]}/{request.shard[1]} is empty")
    return sections
