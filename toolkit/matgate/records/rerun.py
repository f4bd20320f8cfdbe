"""The command that runs one case again, as it ran before."""

import shlex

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


def rerun_command(results: Results, case: CaseResult) -> str:
    iree = results.iree
    spec = pinned_spec(iree) if iree.spec != "installed" else None
    words = _case_words(results, case, {"--iree": spec, "--runtime": iree.runtime_spec})
    if not results.options.expectations:
        words.append("--no-expectations")
    return shlex.join(["matgate", "bench" if results.selection.benchmarks else "run", *words])


def bisect_command(results: Results, case: CaseResult, good: str, bad: str) -> str:
    return shlex.join(["matgate", "bisect", *_case_words(results, case, {"--good": good, "--bad": bad})])


def file_words(case: StoredCase, *, only_sizes: bool = False) -> list[str]:
    """A file with its options. `only_sizes` leaves out those that `matgate import` does not take."""
    words = [str(case["file"])]
    options = {"function": "--function", "inputs": "--input"}
    if not only_sizes:
        options |= {"expected": "--expected", "reference": "--reference", "variants": "--variants"}
    for key, option in options.items():
        text = str(case.get(key, ""))
        for value in shlex.split(text) if key in ("inputs", "expected") else filter(None, [text]):
            words += [f"{option}={value}"] if value.startswith("-") else [option, value]
    return words


def _case_words(results: Results, case: CaseResult, packages: dict[str, str | None]) -> list[str]:
    options = results.options
    # Only its suite knows the flags behind a digest.
    words = (
        [*results.selection.suites, "--id", case.id] if case.axes.keys() & {"flags", "file"} else [case.id]
    )
    if "file" in case.axes and "evidence" not in case.axes:
        words = [*file_words(case.axes), *(f"--flag={flag}" for flag in case.axes.get("flags", ()))]
    named = {
        "--runner": results.runner if results.runner != "cpu" else None,
        **packages,
        "--suites": results.selection.source,
        "--device": options.device,
        "--launcher": shlex.join(options.launcher),
        "--repeat": str(options.repeat) if options.repeat > 1 else None,
    }
    words += [word for name, value in named.items() if value for word in (name, value)]
    words += [f"--flag={flag}" for flag in options.flags]
    words += [f"--run-flag={flag}" for flag in options.run_flags]
    if options.compile_only:
        words.append("--compile-only")
    return words
