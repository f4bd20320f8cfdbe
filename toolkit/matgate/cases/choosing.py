"""From a request to the cases of each section, with the record of how they were chosen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import cases_from_axes, digest_ids, filter_cases, load_cases, looks_like_id
from matgate.cases.sharding import take_shard
from matgate.errors import UsageError
from matgate.families.case import Case
from matgate.families.files import is_file_case
from matgate.records.selection import Section, Selection
from matgate.requests import SelectionRequest

Sections = dict[Section, tuple[list[Case], Selection]]
_DEFAULT_SUITES: dict[Section, str] = {"cases": "smoke", "benchmarks": "benchmarks"}


def choose_cases(request: SelectionRequest, folder: SuitesFolder, wanted: Sequence[Section]) -> Sections:
    """Ids and axes in the request belong to the first section that is wanted. Empty ones are left out."""
    first, *others = wanted
    runner = folder.runner(request.runner)
    request = _with_variants_of_files(request)
    if request.axes and request.targets:
        raise UsageError("give suites or axes, not both. To choose among a suite's cases, use -k")
    if request.axes:
        cases = cases_from_axes(request.axes, folder, runner)
        targets = [case.id for case in cases]
    else:
        targets = list(request.targets or [_DEFAULT_SUITES[first]])
        cases = load_cases(targets, folder, runner, first, request.file_options)

    def record(suites: list[str]) -> Selection:
        return Selection(
            suites=suites,
            source=folder.source,
            commit=folder.commit,
            file_options=request.file_options,
            total=0,
            digest="",
            planned=0,
        )

    found: Sections = {first: (cases, record(targets))}
    for section in others:
        suites = [target for target in targets if not looks_like_id(target) or Path(target).is_file()]
        found[section] = load_cases(suites, folder, runner, section, request.file_options), record(suites)
    if_none = f"{' '.join(targets[:5])} has no {' or '.join(wanted)} for {runner.label}"
    return narrow(found, request, if_none)


def _with_variants_of_files(request: SelectionRequest) -> SelectionRequest:
    files = list(filter(is_file_case, request.targets))
    if request.file_options and not files:
        raise UsageError("--function, --input, --expected and --reference go with an .mlir or .onnx file")
    if request.axes.keys() != {"variants"} or not files or len(files) < len(request.targets):
        return request
    return replace(
        request, axes={}, file_options=request.file_options | {"variants": ",".join(request.axes["variants"])}
    )


def narrow(found: Sections, request: SelectionRequest, if_none: str) -> Sections:
    """Applies `--id`, `-k` and `--shard`. A shard keeps a section even with none of it, to leave no gap."""
    everything = [case for cases, _ in found.values() for case in cases]
    if not everything:
        raise UsageError(f"nothing is selected: {if_none}")
    matching = set(filter_cases(everything, request.keywords, request.ids))
    if not matching:
        raise UsageError(f"nothing is selected: no id matches -k {request.keywords!r}")

    sections: Sections = {}
    for section, (cases, before) in found.items():
        kept = [case for case in cases if case in matching]
        if not kept:
            continue
        taken = take_shard(kept, *request.shard)
        # Equal ids in both sections are two selections, and not one that was run twice.
        prefix = "" if section == "cases" else f"{section}-"
        selection = structs.replace(
            before,
            benchmarks=section == "benchmarks",
            keywords=request.keywords or before.keywords,
            ids=request.ids or before.ids,
            shard=request.shard,
            total=len(kept),
            digest=prefix + digest_ids(kept),
            planned=len(taken),
        )
        sections[section] = taken, selection
    if not any(cases for cases, _ in sections.values()):
        raise UsageError(f"nothing is selected: shard {request.shard[0]}/{request.shard[1]} is empty")
    return sections
