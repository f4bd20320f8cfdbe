"""A run's output folder. No finished case is lost, and no earlier report is left looking current."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import structs

from matgate.bench.benchmarks_file import BENCHMARKS_FILE, EXPORT_FILE
from matgate.errors import NoVerdict
from matgate.files import locked, write_atomically, write_json
from matgate.reports.junit import JUNIT_FILE, junit_xml
from matgate.verdicts.results import JOURNAL_FILE, RESULTS_FILE, CaseResult, Results, read_results

PREVIOUS_FILE = "results.previous"


@contextmanager
def output_folder(out: Path) -> Iterator[None]:
    """Holds the folder for one run, and sets the last run's results aside."""
    current, previous = out / RESULTS_FILE, out / PREVIOUS_FILE
    with locked(out):
        for report in JUNIT_FILE, EXPORT_FILE:
            (out / report).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            (out / BENCHMARKS_FILE).replace(out / "benchmarks.previous")
        if current.exists():
            if (out / JOURNAL_FILE).exists():
                with suppress(NoVerdict):  # A damaged file is set aside as it is.
                    write_json(current, read_results(current))
            current.replace(previous)
        (out / JOURNAL_FILE).unlink(missing_ok=True)
        yield


class Recorder:
    """Writes `results.json` as incomplete at once, journals each case, and writes it whole at the end."""

    def __init__(self, out: Path, opening: Results, order: list[str]) -> None:
        self.device = opening.device
        self._out = out
        self._opening = opening
        self._order = order
        self._cases = {case.id: case for case in opening.cases}
        self._started = time.monotonic()
        write_json(out / RESULTS_FILE, opening)
        self._journal = (out / JOURNAL_FILE).open("wb", buffering=0)

    def add(self, case: CaseResult) -> None:
        self._cases[case.id] = case
        self._journal.write(msgspec.json.encode(case) + b"\n")

    def close(self) -> Results:
        self._journal.close()
        cases = [self._cases[case_id] for case_id in self._order if case_id in self._cases]
        results = structs.replace(
            self._opening,
            complete=len(cases) == len(self._order),
            device=self.device,
            seconds=round(self._opening.seconds + time.monotonic() - self._started, 3),
            cases=cases,
        )
        write_json(self._out / RESULTS_FILE, results)
        (self._out / JOURNAL_FILE).unlink()
        write_atomically(self._out / JUNIT_FILE, junit_xml(results))
        return results
