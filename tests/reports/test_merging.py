"""The verdict on several runners and shards. Nothing that is missing may pass."""

import pytest

from matgate.errors import UsageError
from matgate.files import write_json
from matgate.records.gate import Gate, finding
from matgate.records.iree import IreeInfo
from matgate.records.parts import Comparison, read_part
from matgate.records.results import Options
from reports.made_up import case, report, store, store_benchmark


@pytest.fixture
def run(tmp_path):
    """Holds the first of two shards."""
    store(tmp_path / "run/first", [case(1)], shard=(1, 2), total=2)
    return tmp_path / "run"


def second(run, cases=None, name="second", **fields):
    return store(run / name, cases or [case(2)], **{"shard": (2, 2), "total": 2} | fields)


def test_all_shards_and_runners_pass(run, tmp_path):
    second(run)
    store(run / "gpu", [case(1, "compiled")], runner="gfx942", options=Options(compile_only=True))
    done = report(run, out=tmp_path)
    assert done.exit_code == 0
    assert "pass: IREE 3.14.0. Cases: 3. Only compiled, not run: gfx942." in done.output


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"shard": (1, 2)}, "shard 1/2 of smoke is doubled"),
        ({"shard": (2, 3)}, "shard 2/2 of smoke is missing"),
        ({"digest": "another selection"}, "shard 2/2 of smoke is missing"),
        ({"runner": "gfx942"}, "gfx942: shard 1/2 of smoke is missing"),
        ({"iree": "3.13.0"}, "different packages: 3.13.0, 3.14.0"),
        ({"options": Options(compile_only=True)}, "different options"),
        ({"complete": False}, "incomplete"),
        ({"cases": [case(1)]}, "incomplete: 1 of 2"),
        ({"cases": [case(2, "error", "the device is lost")]}, "ended in an error"),
    ],
)
def test_shards_that_do_not_add_up_give_no_verdict(run, tmp_path, fields, reason):
    second(run, **fields)
    done = report(run, out=tmp_path)
    assert done.exit_code == 3
    assert reason in done.output
    assert reason in (tmp_path / "summary.md").read_text()
    assert reason in (tmp_path / "report.html").read_text()


def test_one_shard_may_be_all_skips(run, tmp_path):
    second(run, [case(2, "skip")])
    assert report(run, out=tmp_path).exit_code == 0


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_doubled_shard_does_not_hide_a_failure(run, tmp_path, name):
    second(run)
    second(run, [case(2, "fail")], name=name)
    assert report(run, out=tmp_path).exit_code == 1


def test_an_unexpected_pass_fails(run, tmp_path):
    second(run, [case(2, "xpass", expectation="cpu.yaml:3: known fault")])
    done = report(run, out=tmp_path)
    assert done.exit_code == 1
    assert "1 on cpu: cpu.yaml:3: known fault" in done.output


def test_a_required_runner_must_be_there(run, tmp_path):
    second(run)
    done = report(run, "--runner", "cpu", "--runner", "sm_80", out=tmp_path)
    assert (done.exit_code, "sm_80: there are no results" in done.output) == (3, True)


def test_a_damaged_file_costs_the_verdict_but_not_the_report(run, tmp_path):
    second(run, [case(2, "fail", "wrong values")])
    (run / "first/results.json").write_text('{"format": 1, "run')
    done = report(run, out=tmp_path)
    assert done.exit_code == 1
    assert "is damaged" in done.output


def test_no_results_at_all_still_give_a_report(tmp_path):
    assert report(tmp_path / "absent", out=tmp_path).exit_code == 3
    assert "Inconclusive: no results" in (tmp_path / "report.html").read_text()


def test_a_report_that_fails_leaves_no_older_one(run, tmp_path):
    report(run, out=tmp_path)
    with pytest.raises(UsageError, match="no results"):
        report(run, "--earlier", tmp_path / "absent", out=tmp_path)
    assert not (tmp_path / "report.html").exists()


def store_decision(folder, verdict, findings=(), parts=()):
    old, new = (IreeInfo(spec=version, compiler=version) for version in ("3.8.0", "3.14.0"))
    write_json(
        folder / "gate.json",
        Gate(verdict=verdict, reasons=[], baseline=old, candidate=new, findings=findings, parts=list(parts)),
    )
    return folder


def store_gate(folder, verdict, findings=(), day=9):
    """As a gate leaves its folder after running."""
    store(folder / "baseline", [case(1, "fail")], iree="3.8.0", day=day)
    store(folder / "candidate", [case(1, "fail", "the whole message")], day=day)
    write_json(folder / "comparison.json", Comparison(runner="cpu", complete=True, sections=("cases",)))
    return store_decision(folder, verdict, findings, [read_part(folder).digest])


def test_a_gate_decides_and_not_its_cases(tmp_path):
    done = report(store_gate(tmp_path / "gate", "pass"), out=tmp_path)
    assert done.exit_code == 0
    assert "pass: IREE 3.14.0 against the baseline 3.8.0" in done.output


def test_a_blocked_gate_shows_its_findings(tmp_path):
    wrong = finding(
        "wrong_answer", "m", runner="cpu", id=case(1).id, cause="compare: x", rerun="matgate run it"
    )
    assert report(store_gate(tmp_path / "gate", "block", [wrong]), out=tmp_path).exit_code == 1
    summary = (tmp_path / "summary.md").read_text()
    assert all(text in summary for text in ("new wrong answer (1)", "matgate run it", "the whole message"))


def test_a_passed_gate_does_not_vouch_for_other_results(tmp_path):
    other = store(tmp_path / "other", [case(1, "fail")], iree="3.13.0")
    with pytest.raises(UsageError, match="the gate passed"):
        report(store_gate(tmp_path / "gate", "pass"), other, out=tmp_path)


def test_parts_of_a_gate_are_no_decision(tmp_path):
    part = store_gate(tmp_path / "parts/cpu", "pass")
    store(part / "candidate", [case(1)])
    done = report(tmp_path / "parts", out=tmp_path)
    assert (done.exit_code, "matgate gate --from" in done.output) == (3, True)


def test_a_passed_gate_does_not_outvote_a_failing_run(tmp_path):
    failing = store(tmp_path / "run", [case(2, "fail", "wrong values")], digest="another")
    done = report(store_gate(tmp_path / "gate", "pass"), failing, out=tmp_path)
    assert (done.exit_code, "fail: IREE" in done.output, "matgate run 2x4x4" in done.output) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("more", "reason"), [("--runner=sm_80", "sm_80: there"), ("absent", "no results in")]
)
def test_a_passed_gate_does_not_make_up_for_what_is_missing(tmp_path, more, reason):
    done = report(store_gate(tmp_path / "gate", "pass"), more, out=tmp_path)
    assert (done.exit_code, reason in done.output) == (3, True)


@pytest.mark.parametrize(("verdict", "code"), [("block", 1), ("inconclusive", 3)])
def test_a_gate_further_down_has_its_say(run, tmp_path, verdict, code):
    second(run)
    store_decision(run / "deep/gate", verdict)
    assert report(run, out=tmp_path).exit_code == code


def test_a_decision_answers_for_its_own_parts_only(tmp_path):
    waived = store_gate(tmp_path / "parts/cpu", "block")
    decision = store_decision(tmp_path / "decision", "pass", parts=[read_part(waived).digest])
    assert report(decision, tmp_path / "parts", out=tmp_path).exit_code == 0
    store_gate(waived, "block", day=10)
    assert report(decision, tmp_path / "parts", out=tmp_path).exit_code == 1


def test_benchmarks_whose_times_are_lost_are_no_pass(tmp_path):
    folder = store_benchmark(tmp_path / "bench", 0.001)
    assert report(folder, out=tmp_path).exit_code == 0
    (folder / "benchmarks.json").unlink()
    assert report(folder, out=tmp_path).exit_code == 3


@pytest.mark.parametrize(("day", "words"), [(7, "built that day"), (9, "2 days old")])
def test_the_age_of_a_night_is_told(tmp_path, day, words):
    night = store(tmp_path / "run", [case(1)], iree="3.15.0rc20270107", day=day)
    assert words in report(night, out=tmp_path).output
