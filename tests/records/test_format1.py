"""What users stored with a release opens, whole.

Commit ba846a2 wrote the files in `format1`. Never edit them.
"""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from matgate.families.table import load_case
from matgate.records.benchmarks import read_benchmarks
from matgate.records.gate import read_gate
from matgate.records.history import read_history
from matgate.records.parts import read_part
from matgate.records.plan import read_plan
from matgate.records.results import read_results

SAMPLES = Path(__file__).with_name("format1")
READERS = {
    "results.json": read_results,
    "benchmarks.json": read_benchmarks,
    "gate.json": read_gate,
    "history.json": read_history,
    "plan.json": read_plan,
    "comparison.json": lambda path: read_part(path.parent).comparison,
}
STORED = sorted(path.relative_to(SAMPLES) for path in SAMPLES.rglob("*.json") if path.name in READERS)
BOARD = ("--suites", "suites", "--runner", "board")


@pytest.fixture(autouse=True)
def samples(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)


def assert_holds(opened, stored):
    """A later release may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(opened[key], value)
    elif isinstance(stored, list):
        for opened_item, stored_item in zip(opened, stored, strict=True):
            assert_holds(opened_item, stored_item)
    else:
        assert opened == stored


@pytest.mark.parametrize("name", STORED, ids=str)
def test_nothing_is_lost_in_reading(name):
    opened = READERS[name.name](SAMPLES / name)
    assert_holds(json.loads(msgspec.json.encode(opened)), json.loads((SAMPLES / name).read_text()))


def test_stored_axes_give_the_stored_ids():
    cases = read_results(SAMPLES / "run").cases
    assert [load_case(case.axes).id for case in cases] == [case.id for case in cases]


def test_a_benchmark_keeps_its_speed():
    [benchmark] = read_benchmarks(SAMPLES / "bench").measured
    assert benchmark.flops == 2 * 16**3 / benchmark.seconds


def test_the_suites_folder_gives_the_same_cases_and_outcomes(matgate):
    run = matgate("run", "mine", *BOARD)
    before = {case.id: (case.outcome, case.stage) for case in read_results(SAMPLES / "run").cases}
    assert (run.code, run.outcomes) == (0, before)


def test_the_parts_give_the_same_verdict(matgate):
    assert matgate("gate", "--from", "parts", "--suites", "suites").code == 0


def test_a_report_of_them_is_what_it_was(matgate):
    done = matgate("report", "run", "bench", "--out", "matgate-out")
    assert "| board | local-sync | 4 |  | 3 |  |  | 1 |  |" in (done.out / "summary.md").read_text()


def test_the_history_goes_on(matgate):
    matgate("run", "mine", *BOARD, "--out", "tonight")
    done = matgate("report", "tonight", "--history", "report/history.json", "--out", "matgate-out")
    assert done.code == 0, done.output
    before = read_history(SAMPLES / "report/history.json")
    assert read_history(done.out / "history.json").points[:-1] == before.points
