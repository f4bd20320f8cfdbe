"""Finding and reading the files that a report is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from matgate.bench.benchmarks_file import BENCHMARKS_FILE, Benchmarks, read_benchmarks
from matgate.errors import NoVerdict, UsageError
from matgate.gate.gate_file import GATE_FILE, Gate, read_gate
from matgate.verdicts.results import RESULTS_FILE, Results, read_results

Record = TypeVar("Record")


@dataclass
class Collected:
    results: list[Results] = field(default_factory=list)
    has_baseline: bool = False  # A gate's other side was there, and was left out.
    benchmarks: list[Benchmarks] = field(default_factory=list)
    gate: Gate | None = None
    problems: list[str] = field(default_factory=list)

    def read(self, reader: Callable[[Path], Record], path: Path) -> list[Record]:
        """One damaged file costs the verdict, but not the report on the others."""
        try:
            return [reader(path)]
        except NoVerdict as error:
            self.problems.append(str(error))
            return []


def collect(paths: Sequence[Path]) -> Collected:
    """A path is a results file, a gate's file, or a folder with results anywhere below it."""
    found = Collected()
    gates = [path for path in paths if path.name == GATE_FILE or (path / GATE_FILE).is_file()]
    if len(gates) > 1:
        raise UsageError(f"{gates[0]} and {gates[1]} are two gates. Decide first, with matgate gate --from")
    if gates:
        found.gate = read_gate(gates[0])
    for path in paths:
        if path.name != GATE_FILE:
            _collect_results(path, found, required=path not in gates)
    if found.has_baseline and not found.gate:
        found.problems.append(
            "these are parts of a gate. Decide with matgate gate --from, and add its folder"
        )
    return found


def _collect_results(path: Path, found: Collected, required: bool) -> None:
    if path.name == BENCHMARKS_FILE:
        path = path.with_name(RESULTS_FILE)  # Their verification, which holds the verdict.
    files = [path] if path.is_file() else sorted(path.rglob(RESULTS_FILE))
    if required and not files:
        found.problems.append(f"there are no results in {path}")
    for file in files:
        if _is_baseline(file, path):
            found.has_baseline = True
            continue
        found.results += found.read(read_results, file)
        if file.with_name(BENCHMARKS_FILE).exists():
            found.benchmarks += found.read(read_benchmarks, file.with_name(BENCHMARKS_FILE))


def _is_baseline(file: Path, root: Path) -> bool:
    below_root = file.parents[: len(file.relative_to(root).parts[:-1])]
    return any(folder.name == "baseline" and folder.with_name(GATE_FILE).exists() for folder in below_root)
