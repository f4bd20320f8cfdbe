"""The gate's work on one machine: running both sides, and storing what they did. It judges nothing."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from matgate.bench.compare import time_pairs
from matgate.bench.compile_stats import CONFIRMING_SAMPLES
from matgate.bench.subject import Subject
from matgate.errors import NoVerdict
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.files import discard, locked, require_free, set_aside, write_json
from matgate.gate.benchmarks import did_compile
from matgate.gate.decision import UNFINISHED, decide_alone
from matgate.gate.policy import Policy
from matgate.gate.same_code import code_of, have_same_code
from matgate.pipeline.recorder import RUN_FILES, retract_results
from matgate.pipeline.runs import Run
from matgate.records.gate import GATE_FILE, Gate
from matgate.records.parts import COMPARISON_FILE, SIDES, Comparison, Measured, results_folder
from matgate.records.results import Results
from matgate.records.selection import SECTIONS, Section
from matgate.reports.publish import PAGE_FILE, SUMMARY_FILE
from matgate.settings import SILENT, Progress
from matgate.workloads.sources import Order, open_workload
from matgate.workloads.workload import Workload


@dataclass
class Store:
    """Keeps `comparison.json` up to date."""

    out: Path
    comparison: Comparison = field(default_factory=lambda: Comparison(runner="", complete=False))

    def update(self, **changes: Any) -> None:
        self.comparison = replace(self.comparison, **changes)
        write_json(self.out / COMPARISON_FILE, self.comparison)


@contextmanager
def gate_folder(out: Path, running: bool) -> Iterator[None]:
    """Holds the folder for one gate. No earlier verdict stays, and if it runs, no earlier part."""
    with locked(out):
        set_aside(out / GATE_FILE)
        discard(out / PAGE_FILE)
        discard(out / SUMMARY_FILE)
        wanted = [out / GATE_FILE, out / PAGE_FILE, out / SUMMARY_FILE]
        if running:
            set_aside(out / COMPARISON_FILE)
            wanted.append(out / COMPARISON_FILE)
            for folder in (results_folder(out, side, section) for side in SIDES for section in SECTIONS):
                retract_results(folder)
                wanted += [folder / name for name in RUN_FILES]
        require_free(*wanted)
        write_json(out / GATE_FILE, UNFINISHED)
        yield


@contextmanager
def storing(out: Path) -> Iterator[Store]:
    """Losing a device or a package is stored, since it cannot undo a block."""
    store = Store(out)
    store.update()
    try:
        yield store
    except NoVerdict as error:
        store.update(problem=str(error))
    else:
        store.update(complete=True)


def run_gate(baseline: Order, candidate: Order, policy: Policy, out: Path, progress: Progress) -> Gate:
    """Runs both sides on this machine, and decides for their one runner. The caller holds `out`."""
    with storing(out) as store:
        if not candidate.bundle:
            store.update(runner=candidate.selection.runner)
        SideBySide(open_workload(baseline), open_workload(candidate), policy, store, progress).run()
    return decide_alone(out, policy)


@dataclass(frozen=True)
class SideBySide:
    baseline: Workload
    candidate: Workload
    policy: Policy
    store: Store
    progress: Progress = SILENT

    def run(self) -> None:
        if self._has("cases"):
            runs = self.baseline.run, self.candidate.run
            self._record("cases", *runs)
            self.store.update(cases_have_same_code=have_same_code(*runs, self.candidate.sections["cases"][0]))
        if self._has("benchmarks"):
            with tempfile.TemporaryDirectory(prefix="matgate-") as folder:
                old = self._subject(self.baseline, Path(folder, "baseline"))
                new = self._subject(self.candidate, Path(folder, "candidate"))
                self._compare_benchmarks(old, new)

    def _has(self, section: Section) -> bool:
        before, after = (
            side.sections[section][0] if section in side.sections else None
            for side in (self.baseline, self.candidate)
        )
        if before != after:
            raise NoVerdict(f"the baseline and the candidate do not have the same {section}")
        return after is not None

    def _record(self, section: Section, *runs: Run) -> list[Results]:
        recorded = []
        for side, workload, run in zip(SIDES, (self.baseline, self.candidate), runs, strict=True):
            cases, selection = workload.sections[section]
            opening = run.opening(cases, selection, expectations=workload.judging)
            self.store.update(runner=opening.runner)
            out = results_folder(self.store.out, side, section)
            recorded.append(run.record(cases, out, opening, self.progress))
        self.store.update(sections=(*self.store.comparison.sections, section))
        return recorded

    def _subject(self, side: Workload, folder: Path) -> Subject:
        return Subject(side.run, side.built_benchmarks(folder, 0, self.progress))

    def _compare_benchmarks(self, old: Subject, new: Subject) -> None:
        self.store.update(compiled_on=(old.built.record.host, new.built.record.host))
        before, after = self._record("benchmarks", old.verifier, new.verifier)
        self.progress.begin("comparing benchmarks", len(after.cases))
        results = list(zip(before.cases, after.cases, strict=True))
        compiled = [load_case(now.axes) for was, now in results if did_compile(was) and did_compile(now)]
        with ThreadPoolExecutor(self.candidate.run.settings.cores) as pool:
            measured = dict(
                zip((case.id for case in compiled), pool.map(self._measure_compiling, compiled), strict=True)
            )
        old_code, new_code = code_of(old.built.verified), code_of(new.built.verified)
        for case_id in measured.keys() & old_code.keys() & new_code.keys():
            measured[case_id] = replace(measured[case_id], same_code=old_code[case_id] == new_code[case_id])
        self.store.update(benchmarks=measured)
        right = [now.id for was, now in results if was.observed == now.observed == "pass"]
        rule = self.policy.slowdown_for(after.runner)
        for case_id, pairs, problem in time_pairs(right, old, new, rule, after.selection.total):
            timed = replace(measured[case_id], pairs=() if problem else tuple(pairs), problem=problem)
            self.store.update(benchmarks=self.store.comparison.benchmarks | {case_id: timed})
            self.progress.advance()

    def _measure_compiling(self, case: Case) -> Measured:
        """In alternation, and again only while the candidate looks too slow."""
        old = new = None
        for _ in range(CONFIRMING_SAMPLES):
            old = self.baseline.measure_compiling(case, old)
            new = self.candidate.measure_compiling(case, new)
            if old and new and not self.policy.compile_time.exceeded(old.seconds, new.seconds):
                break
        return Measured(baseline=old, candidate=new)
