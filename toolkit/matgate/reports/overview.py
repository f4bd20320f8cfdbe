"""From collected files to all that the step summary and the page show."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matgate.errors import ExitCode, UsageError, decide
from matgate.records.gate import Gate
from matgate.records.history import History, Point, read_history
from matgate.reports.collect import Collected, collect
from matgate.reports.gate_advice import gate_remarks
from matgate.reports.gate_sections import gate_sections
from matgate.reports.merge import MergedRun, merge
from matgate.reports.sections import ReportSection, run_sections
from matgate.reports.speeds import SpeedTable, slower_sections, speed_table
from matgate.reports.trends import extend

_VERDICTS = {ExitCode.OK: "pass", ExitCode.FAILED: "fail", ExitCode.NO_VERDICT: "inconclusive"}


@dataclass(frozen=True, kw_only=True)
class Overview:
    run: MergedRun
    gate: Gate | None
    speeds: list[SpeedTable]
    sections: list[ReportSection]
    previous: Point | None
    history: History  # With this run in it.
    exit_code: ExitCode
    reasons: list[str]  # Why it is no pass, apart from cases that failed.

    @property
    def verdict(self) -> str:
        if self.gate and self.gate.exit_code == self.exit_code:
            return self.gate.verdict
        return _VERDICTS[self.exit_code]

    @property
    def subject(self) -> str:
        if self.gate and self.gate.subject:
            return self.gate.subject
        if not self.run.first:
            return "no results"
        flags = " ".join(self.run.first.options.flags)
        return f"IREE {self.run.first.iree.compiler_name}{f' with {flags}' if flags else ''}"

    @property
    def remarks(self) -> list[str]:
        return gate_remarks(self.gate) if self.gate else []

    @property
    def date(self) -> str:
        """When the run began."""
        return f"{self.run.first.started[:16].replace('T', ' ')} UTC" if self.run.first else ""

    @property
    def headline(self) -> str:
        """Such as `New failures: 2. Fixed: 1. Cases: 312. Only compiled, not run: gfx942.`"""
        parts = [f"{section.title}: {section.size:,}" for section in self.sections if not self.gate]
        parts.append(f"Cases: {len(self.run.rows):,}")
        if compiled := [runner.label for runner in self.run.runners if runner.compile_only]:
            parts.append(f"Only compiled, not run: {', '.join(compiled)}")
        if self.run.first and self.run.first.night_age:
            parts.append(f"The nightly package: {self.run.first.night_age}")
        if self.previous and not self.gate:
            parts.append(f"Compared with IREE {self.previous.iree} of {self.previous.started[:10]}")
        return ". ".join(parts) + "."


def make_overview(found: Collected, history: History, required: Sequence[str] = ()) -> Overview:
    """Everything that was found has a say: a gate answers for its own parts, and for nothing beside them."""
    gate = found.gate
    present = {each.runner for each in (*found.results, *(gate.runners if gate else ()))}
    problems = [f"{label}: there are no results" for label in required if label not in present]
    problems += found.problems
    run = merge(found.results, problems)
    ungated = run
    sections = []
    if gate:
        _check_gate_covers(gate, found)
        ungated = merge(found.plain, problems) if found.plain else MergedRun([], problems)
        sections = gate_sections(gate, run)
    sections += run_sections(ungated, {} if gate else history.states)

    speeds = [speed_table(each, history) for each in found.benchmarks]
    sections += slower_sections(speeds)

    verdicts = {ungated.exit_code, gate.exit_code} if gate else {ungated.exit_code}
    exit_code = decide(
        checked=ExitCode.OK in verdicts,
        failed=ExitCode.FAILED in verdicts or bool(found.blocks),
        whole=not ungated.problems and (gate is None or gate.verdict == "pass"),
    )
    return Overview(
        run=run,
        gate=gate,
        speeds=speeds,
        sections=sections,
        previous=history.points[-1] if history.points else None,
        history=extend(history, run, found.benchmarks),
        exit_code=exit_code,
        reasons=[*(gate.reasons if gate else []), *found.blocks, *ungated.problems],
    )


def read_earlier(history_file: Path | None, earlier: Sequence[Path]) -> History:
    """Each path in `earlier` holds one run."""
    history = read_history(history_file) if history_file else History()
    runs = []
    for path in earlier:
        found = collect([path])
        if not found.results:
            raise UsageError(f"--earlier: {found.problems[0] if found.problems else path}")
        runs.append((min(results.started for results in found.results), found))
    for _, found in sorted(runs, key=lambda run: run[0]):
        history = extend(history, merge(found.results, found.problems), found.benchmarks)
    return history


def _check_gate_covers(gate: Gate, found: Collected) -> None:
    if gate.verdict != "pass" or not gate.candidate:
        return
    candidate = gate.candidate.compiler_name
    if others := {results.iree.compiler_name for results in found.results} - {candidate}:
        raise UsageError(f"the gate passed IREE {candidate}, and these results are of {min(others)}")
