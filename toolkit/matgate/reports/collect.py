"""Finding and reading the files that a report is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from matgate.errors import NoVerdict, UsageError
from matgate.records.benchmarks import BENCHMARKS_FILE, Benchmarks, read_benchmarks, why_untimed
from matgate.records.gate import GATE_FILE, Gate, read_gate
from matgate.records.parts import COMPARISON_FILE, SIDES, read_part
from matgate.records.results import RESULTS_FILE, Results, read_results

Record = TypeVar("Record")


@dataclass
class Collected:
    gate: Gate | None = None  # The one that was named.
    gated: list[Results] = field(default_factory=list)  # The candidate's results, which a gate judges.
    plain: list[Results] = field(default_factory=list)  # Those of `run` and `bench`.
    benchmarks: list[Benchmarks] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)  # Of other gates, which the named one does not cover.
    problems: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[Results]:
        return self.gated + self.plain

    def read(self, reader: Callable[[Path], Record], path: Path) -> Record | None:
        """One damaged file costs the verdict, but not the report on the others."""
        try:
            return reader(path)
        except NoVerdict as error:
            self.problems.append(str(error))
            return None


def collect(paths: Sequence[Path]) -> Collected:
    """A path is a results file, a gate's file, or a folder with results anywhere below it."""
    found = Collected()
    gates = [path for path in paths if path.name == GATE_FILE or (path / GATE_FILE).is_file()]
    if len(gates) > 1:
        raise UsageError(f"{gates[0]} and {gates[1]} are two gates. Decide first, with matgate gate --from")
    named_folder = None
    if gates:
        found.gate = read_gate(gates[0])
        named_folder = gates[0].resolve() if gates[0].is_dir() else gates[0].resolve().parent

    for path in paths:
        if path.name != GATE_FILE:
            _collect_results(path, found, required=path not in gates)
    marks = [mark for path in paths for name in (GATE_FILE, COMPARISON_FILE) for mark in path.rglob(name)]
    for folder in sorted({mark.parent.resolve() for mark in marks}):
        _collect_gate(folder, found, is_named=folder == named_folder)
    found.problems = list(dict.fromkeys(found.problems))
    return found


def gated_results(folders: Sequence[Path]) -> list[Results]:
    """The candidate's, of all the parts of a gate that can be read in or below the folders."""
    found = Collected()
    marks = {mark.resolve() for folder in folders for mark in folder.rglob(COMPARISON_FILE)}
    parts = filter(None, (found.read(read_part, mark.parent) for mark in sorted(marks)))
    return [sides.candidate for part in parts for sides in part.results.values()]


def _collect_results(path: Path, found: Collected, required: bool) -> None:
    if path.name == BENCHMARKS_FILE:
        path = path.with_name(RESULTS_FILE)  # Their verification, which holds the verdict.
    files = [path] if path.is_file() else sorted(path.rglob(RESULTS_FILE))
    if required and not files:
        found.problems.append(f"there are no results in {path}")
    for file in files:
        side = _side_of(file, path)
        if side == "baseline" or not (results := found.read(read_results, file)):
            continue
        (found.gated if side else found.plain).append(results)
        times = file.with_name(BENCHMARKS_FILE)
        benchmarks = found.read(read_benchmarks, times) if times.exists() else None
        if benchmarks:
            found.benchmarks.append(benchmarks)
        is_bench = not side and (benchmarks or results.selection.benchmarks)
        if is_bench and (problem := why_untimed(results, benchmarks)):
            found.problems.append(f"{results.runner}: {problem}")


def _side_of(file: Path, root: Path) -> str | None:
    """For the results in a gate's folder, where that lies in or below the root."""
    for folder in file.parents[: len(file.relative_to(root).parts[:-1])]:
        if folder.name in SIDES and _is_gates(folder.parent):
            return folder.name
    return None


def _is_gates(folder: Path) -> bool:
    return (folder / GATE_FILE).exists() or (folder / COMPARISON_FILE).exists()


def _collect_gate(folder: Path, found: Collected, is_named: bool) -> None:
    """Only the named gate can answer for another, and only for a part that it was decided from."""
    is_part = (folder / COMPARISON_FILE).exists() or (folder / "candidate").is_dir()
    if is_part and found.gate and _was_decided_from(found.gate, folder, found):
        return
    if is_part and found.gate:
        found.problems.append(f"the gate was not decided from the part in {folder}")
    elif is_part:
        found.problems.append(
            "these are parts of a gate. Decide with matgate gate --from, and add its folder"
        )
    gate = None if is_named else found.read(read_gate, folder)
    if gate and gate.verdict == "block":
        found.blocks.append(f"the gate in {folder} blocks: {'; '.join(gate.reasons)}")
    elif gate and gate.verdict == "inconclusive" and not is_part:
        found.problems.append(f"the gate in {folder} is inconclusive: {'; '.join(gate.reasons)}")


def _was_decided_from(gate: Gate, folder: Path, found: Collected) -> bool:
    if gate.parts is not None:
        part = found.read(read_part, folder)
        return part is not None and part.digest in gate.parts
    # A file without that list tells only its runners.
    runners = {each.runner for each in gate.runners}
    runs = [found.read(read_results, file) for file in (folder / "candidate").rglob(RESULTS_FILE)]
    return all(run and run.runner in runners for run in runs)
