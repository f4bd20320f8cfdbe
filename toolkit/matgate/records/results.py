"""The results file: the only thing that reports and the gate read."""

import re
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from matgate.errors import ExitCode, decide
from matgate.records.iree import IreeInfo
from matgate.records.observation import WRONG_ANSWER_STAGES, Observation
from matgate.records.selection import Selection
from matgate.records.stamps import read_stamped

FORMAT = 1
RESULTS_FILE = "results.json"
JOURNAL_FILE = "journal.jsonl"

Outcome = Literal["pass", "fail", "xfail", "xpass", "compiled", "skip", "error"]
# A case's axes that are not at their defaults, and any `variants`, `evidence` and `flags`.
StoredCase = dict[str, str | tuple[str, ...]]


class CaseResult(Observation, frozen=True):
    id: str
    outcome: Outcome  # What was observed, as the expectations judge it.
    axes: StoredCase
    expectation: str = ""  # The place and reason of the rule that applies, or for a `fail` that nearly does.
    compile_seconds: float = 0.0  # Its share of its batch. 0 when cached.
    run_seconds: float = 0.0

    @property
    def failed_to_load(self) -> bool:
        return self.stage == "run" and bool(re.search(r"(?i)creating (vm|run) context", self.message))

    @property
    def values_were_checked(self) -> bool:
        if self.stage == "evidence":
            return self.run_seconds > 0
        return self.observed == "pass" or self.stage in WRONG_ANSWER_STAGES


class Host(Struct, frozen=True):
    name: str
    system: str
    cpu: str
    cores: int


class Options(Struct, frozen=True, kw_only=True):
    """What else it takes to repeat the run."""

    flags: tuple[str, ...] = ()
    run_flags: tuple[str, ...] = ()
    device: str | None = None
    launcher: tuple[str, ...] = ()
    repeat: int = 1
    compile_only: bool = False
    expectations: bool = True
    strict: bool = False


class Results(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    runner: str
    complete: bool
    iree: IreeInfo
    host: Host
    device: str | None  # As the runtime describes it. None when nothing ran.
    selection: Selection
    options: Options
    # Of the runner's target. None in files that do not say, and empty where the target is no CPU.
    cpu_features: list[str] | None = None
    fingerprint: str = ""  # Of the runner's file and the files that flags name. Shards must share it.
    setup: str = ""  # Of all else that the results rest on, on this machine. `--resume` needs it unchanged.
    started: str  # ISO 8601, in UTC.
    seconds: float
    cases: list[CaseResult]
    unfinished: list[str] = []  # The ids of the cases that have no result.

    @property
    def counts(self) -> Counter[str]:
        return Counter(case.outcome for case in self.cases)

    @property
    def night_age(self) -> str:
        """For a nightly package, such as `2 days old`: the newest may well not be that day's."""
        night = re.fullmatch(r".*rc(\d{8})", self.iree.compiler)
        try:
            age = date.fromisoformat(self.started[:10]) - date.fromisoformat(night[1] if night else "")
        except ValueError:
            return ""
        return {0: "built that day", 1: "1 day old"}.get(max(age.days, 0), f"{age.days} days old")

    def is_unexpected(self, case: CaseResult) -> bool:
        xpass_fails = self.options.strict or not self.iree.development
        return case.outcome == "fail" or (case.outcome == "xpass" and xpass_fails)

    @property
    def why_no_verdict(self) -> str | None:
        counts = self.counts
        if not self.complete or len(self.cases) != self.selection.planned:
            return f"the run is incomplete: {len(self.cases)} of {self.selection.planned} cases finished"
        if counts["error"]:
            if all(case.message.startswith("no verdict") for case in self.cases if case.outcome == "error"):
                return f"{counts['error']} cases could not be judged"
            return f"{counts['error']} cases ended in an error of the machine or of matgate"
        if counts["skip"] == len(self.cases):
            return "every case was skipped"
        if self.checked_something or counts["xfail"] + counts["fail"] == len(self.cases):
            return None
        if self.options.compile_only:
            return "no case compiled"
        if counts["compiled"]:
            return "no case could run on this machine. Use --compile-only to check only that they compile"
        return "no result was checked: every case was skipped, or failed before that"

    @property
    def checked_something(self) -> bool:
        if self.options.compile_only:
            return any(case.observed == "compiled" for case in self.cases)
        return any(case.values_were_checked for case in self.cases)

    @property
    def exit_code(self) -> ExitCode:
        failed = any(self.is_unexpected(case) for case in self.cases)
        return decide(checked=bool(self.cases), failed=failed, whole=not self.why_no_verdict)


def read_results(path: Path) -> Results:
    """From the file or its folder. A run that was killed has its finished cases in the journal."""
    path = path / RESULTS_FILE if path.is_dir() else path
    results = read_stamped(path, Results, FORMAT)
    journal = path.with_name(JOURNAL_FILE)
    if results.complete or not journal.exists():
        return results
    cases = {case.id: case for case in results.cases}
    for line in journal.read_bytes().splitlines():
        try:
            case = msgspec.json.decode(line, type=CaseResult)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue  # Cut short by the kill, so that case did not finish.
        cases[case.id] = case
    unfinished = [case_id for case_id in results.unfinished if case_id not in cases]
    return msgspec.structs.replace(results, cases=list(cases.values()), unfinished=unfinished)
