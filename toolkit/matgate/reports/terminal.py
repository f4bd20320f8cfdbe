"""Progress and the closing summary, for a terminal or a log."""

import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, get_args

from matgate.errors import ExitCode
from matgate.families.table import load_case
from matgate.records.rerun import rerun_command
from matgate.records.results import CaseResult, Outcome, Results
from matgate.reports.causes import name_causes
from matgate.settings import Progress

if TYPE_CHECKING:
    import rich.progress

_CAUSES_SHOWN = 20
_CASES_SHOWN = 5
_LOG_SECONDS = 10


class _Telling(Progress):
    """Names the first few failures as they come."""

    _told = 0

    def found(self, failure: str) -> None:
        self._told += 1
        if self._told <= _CASES_SHOWN:
            print(as_plain_text(failure), file=sys.stderr, flush=True)


class _LogLines(_Telling):
    def begin(self, phase: str, total: int) -> None:
        self._phase, self._total, self._done = phase, total, 0
        self._say()

    def advance(self, count: int = 1) -> None:
        self._done += count
        if time.monotonic() - self._said > _LOG_SECONDS:
            self._say()

    def _say(self) -> None:
        self._said = time.monotonic()
        print(f"{self._phase}: {self._done} of {self._total}", file=sys.stderr, flush=True)


class _Bars(_Telling):
    def __init__(self, bars: "rich.progress.Progress") -> None:
        self._bars = bars

    def begin(self, phase: str, total: int) -> None:
        self._task = self._bars.add_task(phase, total=total)

    def advance(self, count: int = 1) -> None:
        self._bars.advance(self._task, count)


@contextmanager
def show_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _LogLines()
        return
    from rich import console, progress

    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bars:
        yield _Bars(bars)


def summary(results: Results) -> str:
    groups: dict[tuple[str, str, str], list[CaseResult]] = defaultdict(list)
    causes = name_causes((case for case in results.cases if case.outcome in ("fail", "error")), results.cases)
    for case in results.cases:
        if case.outcome == "xpass":
            groups["UNEXPECTED PASS", "", case.expectation].append(case)
        elif case.outcome in ("fail", "error"):
            title = f"FAIL at {case.stage}" if case.stage else "ERROR"
            groups[title, causes[case.id], case.expectation].append(case)
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    lines = [
        line
        for (title, cause, _), cases in ranked[:_CAUSES_SHOWN]
        for line in _group(title, cause, cases, results)
    ]
    if len(ranked) > _CAUSES_SHOWN:
        lines.append(f"{len(ranked) - _CAUSES_SHOWN} more causes are in the results file.\n")
    if near := sum(case.outcome == "fail" and bool(case.expectation) for case in results.cases):
        lines.append(f"{near} of the failures nearly match a rule: see 'Perhaps known'.")
    lines += _notes_on_passes(results)
    if partly := [case for case in results.cases if case.share_of_terms < 1]:
        least = min(partly, key=lambda case: case.share_of_terms)
        lines.append(
            f"In {len(partly)} of the cases that pass, a sum could lose a term unnoticed. "
            f"The least share of terms that count is {100 * least.share_of_terms:.2g}%, in {least.id}."
        )
    return as_plain_text("\n".join([*lines, totals(results), _verdict(results)]))


def _notes_on_passes(results: Results) -> list[str]:
    """Says what the passes rest on, and what they could not see. Each note is given once."""
    ids_by_note = defaultdict(list)
    for case in results.cases:
        for note in case.message.splitlines() if case.observed == "pass" else ():
            ids_by_note[note].append(case.id)
    lines = []
    for note, ids in ids_by_note.items():
        others = f" and {len(ids) - 1} more" if ids[1:] else ""
        lines.append(f"{ids[0]}{others}: {note}")
    if left_out := lines[_CAUSES_SHOWN:]:
        return [*lines[:_CAUSES_SHOWN], f"{len(left_out)} more notes on passes are in the results file."]
    return lines


def totals(results: Results) -> str:
    counts = results.counts
    tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in get_args(Outcome) if counts[outcome])
    iree = results.iree
    runtime = f" (runtime {iree.runtime})" if iree.runtime not in (None, iree.compiler) else ""
    age = f" ({results.night_age})" if results.night_age else ""
    tested = f"{results.runner}, IREE {iree.compiler}{age}{runtime}"
    return f"{tested}: {tally or 'no case finished'} in {results.seconds:.1f} s"


def as_plain_text(text: str) -> str:
    """A compiler's message must steer neither the terminal nor a CI runner that reads the log."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", re.sub(r"(?m)^(\s*:)(?=:)|(#)(?=#\[)", r"\1\2 ", text)
    )


def _group(title: str, cause: str, cases: list[CaseResult], results: Results) -> list[str]:
    """Shown through its smallest case, which is the easiest to read."""
    example, *others = sorted(cases, key=lambda case: load_case(case.axes).tensor_bytes)
    detail = (
        f"It was expected to fail: {example.expectation}" if example.outcome == "xpass" else example.message
    )
    lines = [f"{title}: {example.id}", *(f"    {line}" for line in detail.splitlines())]
    if example.outcome == "fail" and example.expectation:
        lines.append(f"  Perhaps known: {example.expectation}")
    if others:
        more = f", and {len(others) - _CASES_SHOWN} more" if len(others) > _CASES_SHOWN else ""
        if example.mismatch:
            lines.append(f"  {len(cases)} cases have {cause}.")
        lines.append(f"  Likewise: {', '.join(case.id for case in others[:_CASES_SHOWN])}{more}")
    return [*lines, f"  Rerun: {rerun_command(results, example)}", ""]


def _verdict(results: Results) -> str:
    if results.exit_code == ExitCode.FAILED:
        unexpected = sum(map(results.is_unexpected, results.cases))
        return f"FAILED: {unexpected} unexpected" + (
            f", and {results.why_no_verdict}" if results.why_no_verdict else ""
        )
    if results.why_no_verdict:
        return f"NO VERDICT: {results.why_no_verdict}"
    if not results.checked_something:
        return "OK, but no result was checked: every case failed before that, as expected"
    return "OK, but only compiled: nothing was run" if results.options.compile_only else "OK"
