"""Where a command's cases and benchmarks come from: suites, or a bundle."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from matgate.bench.bundle import open_benchmarks
from matgate.bench.workload import Chosen, Workload
from matgate.bundles.manifest import Bundle, open_bundle
from matgate.cases.folder import open_suites
from matgate.cases.selection import looks_like_id
from matgate.cases.suite import SECTIONS, Section
from matgate.cli.options import was_given
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.errors import NoVerdict, UsageError
from matgate.packages.resolve import resolve_bundle_runtime
from matgate.packages.toolchain import Toolchain
from matgate.pipeline import Run
from matgate.settings import Settings
from matgate.verdicts.expectations import Expectations, read_carried_rules, read_rules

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
    return Workload(run, sections, judging=judging, suites=first.folder)


def from_bundle(
    path: Path,
    request: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    judging: bool,
    wanted: tuple[Section, ...] = SECTIONS,
) -> Workload:
    bundle = open_bundle(path)
    benchmarks = open_benchmarks(path) if "benchmarks" in wanted else None
    if benchmarks and _origin(benchmarks.verified) != _origin(bundle):
        raise NoVerdict(f"{path} is a mix of two builds, of which one was stopped. Build it again")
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
    if shard == (1, 1) or request.ids:
        sections = _narrow(found, request, problem)
    elif request.keywords or request.shard not in (shard, (1, 1)):
        # A part of one shard would pass for the whole of its own selection.
        raise UsageError(f"{path} is shard {shard[0]}/{shard[1]}, and only --id can narrow it further")
    elif not (sections := {section: chosen for section, chosen in found.items() if chosen.record.total}):
        raise UsageError(f"nothing is selected: {problem}")
    return Workload(_bundle_run(bundle, request, iree, settings, judging), sections, benchmarks, judging)


def _origin(bundle: Bundle) -> tuple[object, ...]:
    manifest = bundle.manifest
    return manifest.runner, manifest.iree, manifest.fingerprint, manifest.flags


def _bundle_run(
    bundle: Bundle, selection: SelectionRequest, iree: IreeRequest, settings: Settings, judging: bool
) -> Run:
    """Refuses options that contradict the bundle, and finds its runtime."""
    path, manifest = bundle.folder, bundle.manifest
    if selection.axes or (selection.targets and list(selection.targets) != manifest.selection.suites):
        raise UsageError(f"{path} has its own cases. To choose among them, use -k or --id")
    if settings.flags and settings.flags != manifest.flags:
        raise UsageError("a bundle is already compiled, so --flag belongs to `matgate build`")
    if was_given("runner") and selection.runner != manifest.runner:
        raise UsageError(f"{path} was built for the runner {manifest.runner}, not {selection.runner}")
    if was_given("spec") and iree.spec not in (manifest.iree.spec, manifest.iree.compiler):
        raise UsageError(
            f"{path} was built with IREE {manifest.iree.compiler}. For another runtime, use --runtime"
        )

    rules = []
    if judging:
        if manifest.selection.source and not selection.source:
            rules = read_carried_rules(manifest.carried, manifest.runner)
        else:
            rules = read_rules(open_suites(selection.source, settings.cache), manifest.runner)
    toolchain = Toolchain(info=manifest.iree, compiler=None, runtime=None)
    if not settings.compile_only:
        toolchain = resolve_bundle_runtime(manifest.iree, settings.cache, iree.runtime_spec)
    return Run(bundle, toolchain, replace(settings, flags=()), Expectations(rules, manifest.iree.compiler))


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
            ids=request.ids or before.ids,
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
