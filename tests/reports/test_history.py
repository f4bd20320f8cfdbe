"""What is new tonight, and what is old."""

import pytest

from matgate.errors import UsageError
from matgate.records.history import read_history
from matgate.records.results import Options
from reports.made_up import case, report, store

WRONG = "wrong values: 3 of 16 elements"


@pytest.fixture
def night(tmp_path):
    """Reports on one night after another, each with the history that the last one wrote."""
    history = tmp_path / "history.json"

    def report_on(day, cases, **fields):
        folder = store(tmp_path / str(day), cases, day=day, **{"iree": f"3.{day}.0"} | fields)
        return report(folder, *(["--history", history] if history.exists() else []), out=tmp_path)

    return report_on


def test_new_old_and_fixed_failures_are_told_apart(night):
    night(1, [case(1), case(2), case(3, "xfail", WRONG)])
    night(2, [case(1), case(2, "fail", WRONG), case(3, "fail", WRONG)])
    done = night(3, [case(1, "fail", WRONG), case(2, "fail", "wrong values: 5 of 16 elements"), case(3)])
    assert done.exit_code == 1
    assert "New failures: 1. Still failing: 1. Fixed: 1." in done.output
    assert "matgate bisect 1x4x4-f32_f32 --good 3.2.0 --bad 3.3.0" in done.output
    assert (
        "Failing since 2027-01-02. It passed with 3.1.0, and the next that was run, 3.2.0, failed."
        in done.output
    )


def test_another_cause_is_no_regression(night):
    night(1, [case(1, "fail", "no such op", stage="compile")])
    done = night(2, [case(1, "fail", WRONG)])
    assert "Failing in another way: 1." in done.output
    assert "With 3.1.0 it failed at compile: no such op." in done.output
    assert "bisect" not in done.output


def test_a_case_that_a_rule_now_expects_to_fail_is_shown(night):
    night(1, [case(1)])
    done = night(2, [case(1, "xfail", WRONG)])
    assert (done.exit_code, "Newly failing, as expected: 1." in done.output) == (0, True)


def test_a_lost_shard_or_an_error_forgets_nothing(night):
    night(1, [case(1), case(2, "fail", WRONG), case(3)])
    assert "Fixed" not in night(2, [case(3, "error")], shard=(1, 2), total=3).output
    done = night(3, [case(1, "fail", WRONG), case(2, "fail", WRONG), case(3, "fail", "crash", stage="run")])
    assert "New failures: 2. Still failing: 1." in done.output
    assert done.output.count("--good 3.1.0 --bad 3.3.0") == 2


def test_compiling_fixes_only_a_failure_to_compile(night):
    night(1, [case(1, "fail", WRONG), case(2, "fail", "no such op", stage="compile"), case(3)])
    done = night(2, [case(m, "compiled") for m in (1, 2, 3)], options=Options(compile_only=True))
    assert "No longer run: 1. Fixed: 1." in done.output


def test_the_same_package_is_not_blamed(night):
    night(1, [case(1)], iree="3.9.0")
    done = night(2, [case(1, "fail", WRONG)], iree="3.9.0")
    assert "suspect the machine" in done.output
    assert "bisect" not in done.output


def test_a_removed_case_is_mentioned_once(night):
    night(1, [case(1), case(2, "fail", WRONG)])
    assert "Removed from the suites: 1." in night(2, [case(1)]).output
    assert "Removed" not in night(3, [case(1)]).output


def test_earlier_runs_are_put_in_order(tmp_path):
    older = store(tmp_path / "older", [case(1, "fail", WRONG)], day=1)
    newer = store(tmp_path / "newer", [case(1)], day=2)
    tonight = store(tmp_path / "tonight", [case(1, "fail", WRONG)], day=3)
    done = report(tonight, "--earlier", newer, "--earlier", older, out=tmp_path)
    assert "New failures: 1." in done.output
    assert [point.started[8:10] for point in read_history(tmp_path / "history.json").points] == [
        "01",
        "02",
        "03",
    ]


def test_a_run_is_not_compared_with_itself(night):
    night(1, [case(1, "fail", WRONG)])
    with pytest.raises(UsageError, match="among the earlier ones"):
        night(1, [case(1, "fail", WRONG)])


def test_a_history_that_is_not_continued_is_kept(night, tmp_path):
    night(1, [case(1)])
    night(2, [case(1)])
    for _ in range(2):
        report(store(tmp_path / "forgetful", [case(1)], day=3), out=tmp_path)
    assert len(read_history(tmp_path / "history.previous").points) == 2
