"""The command that runs one case again, as it ran before."""

import shlex
from collections.abc import Mapping

from matgate.records.iree import IreeInfo
from matgate.records.results import CaseResult, Results, StoredCase
from matgate.versions import parse_version


def pinned_spec(iree: IreeInfo) -> str:
    """A spec that still means the same package tomorrow."""
    night = parse_version(iree.compiler).pre
    if iree.spec == "stable":
        return iree.compiler
    if iree.spec == "nightly" and night:
        return f"nightly:{night[1]}"
    if iree.spec == "dev" and iree.commit:
        return f"dev:{iree.commit}"
    return iree.spec


def rerun_command(results: Results, case: CaseResult, *, ignoring_rules: bool = False) -> str:
    """It shows the case's failure even where a rule expects that."""
    iree = results.iree
    spec = pinned_spec(iree) if iree.spec != "installed" else None
    words = _case_words(results, case, {"--iree": spec, "--runtime": iree.runtime_spec})
    if ignoring_rules or case.outcome == "xfail" or not results.options.expectations:
        words.append("--no-expectations")
    elif case.outcome == "xpass" and results.options.strict:
        words.append("--strict")
    return shlex.join(["matgate", "bench" if results.selection.benchmarks else "run", *words])


def bisect_command(results: Results, case: CaseResult, good: str, bad: str) -> str:
    return shlex.join(["matgate", "bisect", *_case_words(results, case, {"--good": good, "--bad": bad})])


def gate_command(baseline: Results, candidate: Results, case_id: str) -> str:
    """For one benchmark, which only its suite can name as one."""
    words = [*candidate.selection.suites, *_option_words(candidate.selection.file_options), "--id", case_id]
    for side, results in ("baseline", baseline), ("candidate", candidate):
        words += [f"--{side}", pinned_spec(results.iree)]
        words += [f"--{side}-runtime", results.iree.runtime_spec] if results.iree.runtime_spec else []
        words += [f"--{side}-flag={flag}" for flag in results.options.flags]
    return shlex.join(["matgate", "gate", *words, *_setting_words(candidate, {})])


def file_words(case: StoredCase, *, only_sizes: bool = False) -> list[str]:
    """A file with its options. `only_sizes` leaves out those that `matgate import` does not take."""
    wanted = {key: value for key, value in case.items() if not only_sizes or key in ("function", "inputs")}
    return [str(case["file"]), *_option_words(wanted)]


def _option_words(given: Mapping[str, object]) -> list[str]:
    words = []
    for key in ("function", "inputs", "expected", "reference", "atol", "rtol", "variants"):
        option, text = "--input" if key == "inputs" else f"--{key}", str(given.get(key, ""))
        for value in shlex.split(text) if key in ("inputs", "expected") else filter(None, [text]):
            words += [f"{option}={value}"] if value.startswith("-") else [option, value]
    return words


def _case_words(results: Results, case: CaseResult, packages: dict[str, str | None]) -> list[str]:
    flags = list(results.options.flags)
    if case.message.startswith("only in a batch"):
        shard = "/".join(map(str, results.selection.shard))
        keywords = ["-k", results.selection.keywords] if results.selection.keywords else []
        words = [*results.selection.suites, *keywords, *(["--shard", shard] if shard != "1/1" else [])]
    elif "file" in case.axes and "evidence" not in case.axes:
        words = file_words(case.axes)
        flags = [*case.axes.get("flags", ()), *flags]
    elif case.axes.keys() & {"flags", "file"}:  # Only its suite knows what is behind a digest.
        words = [*results.selection.suites, "--id", case.id]
    else:
        words = [case.id]
    return [*words, *_setting_words(results, packages), *(f"--flag={flag}" for flag in flags)]


def _setting_words(results: Results, packages: dict[str, str | None]) -> list[str]:
    options = results.options
    named = {
        "--runner": results.runner if results.runner != "cpu" else None,
        **packages,
        "--suites": results.selection.source,
        "--device": options.device,
        "--launcher": shlex.join(options.launcher),
        "--repeat": str(options.repeat) if options.repeat > 1 else None,
    }
    words = [word for name, value in named.items() if value for word in (name, value)]
    words += [f"--run-flag={flag}" for flag in options.run_flags]
    return [*words, "--compile-only"] if options.compile_only else words
