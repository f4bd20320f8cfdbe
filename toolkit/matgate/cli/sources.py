"""Where a run's cases come from: suites, or a bundle."""

from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec import structs

from matgate.bundles.manifest import Bundle, open_bundle
from matgate.cases.case import Case
from matgate.cases.folder import SuitesFolder, open_suites
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.errors import UsageError
from matgate.packages.resolve import resolve_bundle_runtime
from matgate.packages.toolchain import Toolchain
from matgate.pipeline import Run
from matgate.settings import Settings
from matgate.verdicts.expectations import Expectations, read_rules
from matgate.verdicts.results import Selection

Prepared = tuple[Run, list[Case], Selection]


def was_given(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) is ParameterSource.COMMANDLINE


def from_suites(
    selection: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    judging: bool,
    only: list[Case] | None = None,
) -> Prepared:
    selected = selection.select(settings.cache)
    rules = read_rules(selected.folder, selected.runner.label) if judging else []
    cases, record = _keep_only(only, selected.cases, selected.record)
    toolchain = iree.resolve(settings)
    return (
        Run(selected.runner, toolchain, settings, Expectations(rules, toolchain.info.compiler)),
        cases,
        record,
    )


def from_bundle(
    path: Path,
    selection: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    judging: bool,
    only: list[Case] | None = None,
) -> Prepared:
    bundle = open_bundle(path)
    manifest = bundle.manifest
    cases, record = [entry.case for entry in manifest.entries], manifest.selection
    if selection.keywords or selection.ids or selection.shard != (1, 1):
        cases, narrowed = selection.narrow(cases, "the bundle has no cases")
        record = structs.replace(narrowed, suites=record.suites, source=record.source, commit=record.commit)
    if not cases:
        raise UsageError(f"nothing is selected: {path} has no cases")
    cases, record = _keep_only(only, cases, record)
    return bundle_run(bundle, selection, iree, settings, judging), cases, record


def bundle_run(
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

    folder = open_suites(selection.source, settings.cache) if judging else SuitesFolder()
    expectations = Expectations(
        read_rules(folder, manifest.runner) if judging else [], manifest.iree.compiler
    )
    toolchain = Toolchain(info=manifest.iree, compiler=None, runtime=None)
    if not settings.compile_only:
        toolchain = resolve_bundle_runtime(manifest.iree, settings.cache, iree.runtime_spec)
    return Run(bundle, toolchain, replace(settings, flags=()), expectations)


def _keep_only(only: list[Case] | None, cases: list[Case], record: Selection) -> tuple[list[Case], Selection]:
    if only is None:
        return cases, record
    wanted = set(only)
    kept, narrowed = SelectionRequest().narrow(
        [case for case in cases if case in wanted], "none of them went wrong in the last run"
    )
    return kept, structs.replace(narrowed, suites=record.suites, source=record.source, commit=record.commit)
