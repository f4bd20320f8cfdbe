"""A run's output folder. No finished case is lost, and no earlier report is left looking current."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import structs

from matgate.errors import NoVerdict
from matgate.files import discard, locked, require_free, set_aside, write, write_json
from matgate.records.benchmarks import BENCHMARKS_FILE, EXPORT_FILE
from matgate.records.junit import JUNIT_FILE, junit_xml
from matgate.records.results import JOURNAL_FILE, RESULTS_FILE, CaseResult, Results, read_results
from matgate.signatures import is_ours

RUN_FILES = (RESULTS_FILE, JUNIT_FILE, JOURNAL_FILE)
PREVIOUS_FILE = "results.previous"
# The last run's results, from the moment that another run sets out to continue them until it has begun.
CONTINUED_FILE = "results.continued"


@contextmanager
def output_folder(out: Path, continuing: bool = False) -> Iterator[None]:
    """Holds the folder for one run, and sets the last run's results aside."""
    with locked(out):
        retract_results(out, continuing)
        require_free(*(out / name for name in RUN_FILES))
        yield


def retract_results(out: Path, continuing: bool = False) -> None:
    current = out / RESULTS_FILE
    discard(out / JUNIT_FILE)
    discard(out / EXPORT_FILE)
    set_aside(out / BENCHMARKS_FILE)
    if is_ours(current) and is_ours(out / JOURNAL_FILE):
        with suppress(NoVerdict):  # A damaged file is set aside as it is.
            write_json(current, read_results(current))
    set_aside(current, Path(CONTINUED_FILE).suffix)
    discard(out / JOURNAL_FILE)
    if not continuing:
        set_aside(out / CONTINUED_FILE)


class Recorder:
    """Writes `results.json` as incomplete at once, journals each case, and writes it whole at the end."""

    def __init__(self, out: Path, opening: Results, order: list[str]) -> None:
        self._out = out
        self._opening = opening
        self._order = order
        self._cases = {case.id: case for case in opening.cases}
        self._started = time.monotonic()
        self._save()
        set_aside(out / CONTINUED_FILE)
        write(out / JOURNAL_FILE, b"")
        self._journal = (out / JOURNAL_FILE).open("ab", buffering=0)

    def describe_target(self, device: str | None, cpu_features: list[str]) -> None:
        self._opening = structs.replace(self._opening, device=device, cpu_features=cpu_features)
        self._save()

    def add(self, case: CaseResult) -> None:
        self._cases[case.id] = case
        self._journal.write(msgspec.json.encode(case) + b"\n")

    def close(self) -> Results:
        self._journal.close()
        results = self._save(closing=True)
        discard(self._out / JOURNAL_FILE)
        write(self._out / JUNIT_FILE, junit_xml(results))
        return results

    def _save(self, closing: bool = False) -> Results:
        unfinished = [case_id for case_id in self._order if case_id not in self._cases]
        results = structs.replace(
            self._opening,
            complete=closing and not unfinished,
            seconds=round(self._opening.seconds + time.monotonic() - self._started, 3),
            cases=[self._cases[case_id] for case_id in self._order if case_id in self._cases],
            unfinished=unfinished,
        )
        write_json(self._out / RESULTS_FILE, results)
        return results
