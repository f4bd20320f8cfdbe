"""From collected files to all that the step summary and the page show."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matgate.bench.benchmarks_file import Benchmarks
from matgate.errors import ExitCode, UsageError
from matgate.gate.gate_file import Gate
from matgate.reports.collect import Collected, collect
from matgate.reports.history import History, Point, extend, read_history
from matgate.reports.merge import Run, merge, package_name
from matgate.reports.sections import Section, gate_sections, run_sections

_VERDICTS = {ExitCode.OK: "pass", ExitCode.FAILED: "fail", ExitCode.NO_VERDICT: "inconclusive"}


@dataclass(frozen=True, kw_only=True)
class Overview:
    run: Run
    gate: Gate | None
    benchmarks: list[Benchmarks]
    sections: list[Section]
    previous: Point | None
    history: History  # With this run in it.

    @property
    def exit_code(self) -> ExitCode:
        return (self.gate or self.run).exit_code

    @property
    def verdict(self) -> str:
        return self.gate.verdict if self.gate else _VERDICTS[self.exit_code]

    @property
    def subject(self) -> str:
        if self.gate and self.gate.candidate and self.gate.baseline:
            return f"IREE {package_name(self.gate.candidate)} against {package_name(self.gate.baseline)}"
        return f"IREE {package_name(self.run.first.iree)}" if self.run.first else "no results"

    @property
    def reasons(self) -> list[str]:
        return self.gate.reasons if self.gate else self.run.problems

    @property
    def headline(self) -> str:
        """Such as `New failures: 2. Fixed: 1. Cases: 312. Only compiled, not run: gfx942.`"""
        parts = [f"{section.title}: {section.size:,}" for section in self.sections if not self.gate]
        parts.append(f"Cases: {len(self.run.rows):,}")
        if compiled := [runner.label for runner in self.run.runners if runner.compile_only]:
            parts.append(f"Only compiled, not run: {', '.join(compiled)}")
        if self.previous and not self.gate:
            parts.append(f"Compared with IREE {self.previous.iree} of {self.previous.started[:10]}")
        return ". ".join(parts) + "."


def make_overview(found: Collected, history: History, required: Sequence[str] = ()) -> Overview:
    run = _merge(found, required)
    gate = found.gate
    if gate and gate.verdict == "pass" and gate.candidate:
        _check_gate_covers(package_name(gate.candidate), found)
    return Overview(
        run=run,
        gate=gate,
        benchmarks=found.benchmarks,
        sections=gate_sections(gate, run) if gate else run_sections(run, history.states),
        previous=history.points[-1] if history.points else None,
        history=extend(history, run, found.benchmarks),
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
        history = extend(history, _merge(found), found.benchmarks)
    return history


def _merge(found: Collected, required: Sequence[str] = ()) -> Run:
    untimed = [
        f"{each.runner}: not every benchmark was timed" for each in found.benchmarks if each.has_errors
    ]
    return merge(found.results, required, found.problems + untimed)


def _check_gate_covers(candidate: str, found: Collected) -> None:
    if others := {package_name(results.iree) for results in found.results} - {candidate}:
        raise UsageError(f"the gate passed IREE {candidate}, and these results are of {min(others)}")
