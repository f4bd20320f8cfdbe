import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import select_all
from matgate.errors import UsageError
from matgate.expectations.judging import Expectations
from matgate.expectations.matching import matches
from matgate.expectations.reading import read_rules, read_rules_file
from matgate.families.matmul.axes import parse_shape
from matgate.families.table import make_case, parse_id
from matgate.host import describe_host
from matgate.learning import expect
from matgate.learning.generalise import describe
from matgate.records.iree import IreeInfo
from matgate.records.results import CaseResult, Options, Results
from support.builds import lay_out_build
from support.faults import ROUNDS_F32

CASES = [
    make_case({"shapes": f"{m}x8x{k}", "types": types}, variant)
    for m, k, types, variant in itertools.product(
        (1, 7, 16, 64), (3, 32), ("f32_f32", "f16_f16", "i8_i32"), ("default", "dt")
    )
]
WRITTEN = """\
# About the file.
format: 1
rules:
  # About the rule.
  - match: {variants: dt}  # About the match.
    stage: compile
    message: went wrong
    iree: ">=3.9"
    reason: >-
      Somebody took the trouble
      to write this.

  # About the other rule.
  - {match: {op: dot}, stage: run, message: x, iree: 3.10, reason: Not in these runs.}
"""


def run_of(version, fails, cases=CASES, stage="compile", otherwise="pass"):
    def result(case):
        if not fails(case):
            return CaseResult(id=case.id, outcome=otherwise, observed=otherwise, axes=case.stored)
        message = f"'op' (a+b) went wrong at tensor<{case.shapes}>, {parse_shape(case.shapes).m} times\nmore"
        return CaseResult(
            id=case.id, outcome="fail", observed="fail", stage=stage, message=message, axes=case.stored
        )

    return Results(
        runner="cpu",
        complete=True,
        iree=IreeInfo(spec=version, compiler=version),
        host=describe_host(),
        device=None,
        selection=select_all(cases),
        options=Options(),
        started="",
        seconds=0,
        cases=[result(case) for case in cases],
    )


def with_dt(case):
    return case.variant == "dt"


def never(case):
    return False


@pytest.fixture
def update(tmp_path):
    """Updates the file, and checks that the runs then hold no surprise and a second update no change."""

    def apply(*runs):
        folder = SuitesFolder(tmp_path)
        planned = expect.plan_update(folder, "cpu", list(runs))
        planned.write()
        rules = read_rules(folder, "cpu")
        for run in runs:
            expectations = Expectations(rules, run.iree.compiler)
            judged = [expectations.judge(case, run.cpu_features) for case in run.cases]
            assert {case.id for case in judged if run.is_unexpected(case)} <= set(planned.unexplained)
        assert not expect.plan_update(folder, "cpu", list(runs)).diff
        return planned, [rule for rule in rules if rule.path.is_relative_to(tmp_path)]

    return apply


def test_a_real_run_with_many_failures_needs_one_rule(matgate, write, tmp_path):
    group = "shapes: [tile_edges, 40x40x40], dynamic: dynamic, init: [zero, acc], types: [f32_f32, i8_i32]"
    write("mine/all.yaml", f"cases: {{{group}, flags: {ROUNDS_F32}}}")
    before = matgate("run", "all", "--suites", "mine")
    assert [case["outcome"] for case in before.cases.values()].count("fail") >= 100
    assert "+rules:" in matgate("expect", "--dry-run").stdout
    assert not (tmp_path / "mine/expectations").exists()

    assert matgate("expect").code == 0
    (rule,) = read_rules_file(tmp_path / "mine/expectations/cpu.yaml", SuitesFolder())
    assert (rule.match["types"], rule.unless) == (["f32_f32"], [])
    assert matgate("run", "all", "--suites", "mine").code == 0


@settings(max_examples=30, deadline=None)
@given(st.sets(st.sampled_from(CASES), min_size=1))
def test_any_failures_get_few_rules_that_cover_them_and_nothing_else(failed):
    rules = describe(
        [case for case in CASES if case in failed], [case for case in CASES if case not in failed]
    )
    covered = {
        case
        for match, unless in rules
        for case in CASES
        if matches(match, case) and not any(matches(other, case) for other in unless)
    }
    assert covered == failed
    assert len(rules) <= 3


def test_a_rule_names_what_the_failures_have_in_common(update):
    _, (rule,) = update(run_of("3.14.0", lambda case: with_dt(case) and parse_shape(case.shapes).m >= 16))
    assert (rule.match["variants"], str(rule.iree)) == (["dt"], ">=3.14")
    assert rule.match["shapes"] == ["16x8x3", "16x8x32", "64x8x3", "64x8x32"]


@pytest.mark.parametrize(
    "other",
    ["2x8x3-f32_f32", "1x8x3-f64_f64", "1x8x3-f32_f32-dt", "1x8x3-f32_f32-init_acc", "1x8x3-f32_f32-with_a"],
)
def test_one_failure_says_nothing_of_other_cases(update, other):
    _, (rule,) = update(run_of("3.14.0", lambda case: True, CASES[:1]))
    assert rule.covers(CASES[0]) and not rule.covers(parse_id(other))


def test_many_shapes_give_the_spans_of_their_sizes(update):
    cases = [parse_id(f"{m}x8x{m + 1}-f32_f32") for m in range(10, 30)]
    _, (rule,) = update(run_of("3.14.0", lambda case: True, cases))
    assert [rule.match[name] for name in "mnk"] == [["10..29"], ["8"], ["11..30"]]


def test_a_rule_for_a_wrong_answer_covers_only_that_answer(matgate, write, tmp_path):
    def run_with(operation, case="15x7x37-i8_i32-form_generic"):
        edit = f'case "$mlir" in *i8*) mlir=$(echo "$mlir" | sed s/muli/{operation}/);; esac'
        build = lay_out_build(tmp_path / operation, edit)
        return matgate("run", case, "--suites", "own", "--iree", build).code

    (tmp_path / "own").mkdir()
    assert (run_with("xori"), matgate("expect").code, run_with("xori")) == (1, 0, 0)
    assert run_with("andi") == 1
    assert run_with("xori", "15x7x38-i8_i32-form_generic") == 1


def test_a_rule_is_confined_to_the_cpus_that_have_its_fault(update, write):
    write("expectations/cpu.yaml", WRITTEN)
    bad = structs.replace(run_of("3.14.0", with_dt), cpu_features=["aarch64", "dotprod"])
    good = structs.replace(run_of("3.14.0", never), cpu_features=["x86_64", "avx2"])
    planned, (rule, _) = update(bad, good)
    assert (rule.cpu_features, str(rule.iree), planned.unexplained) == (["not x86_64"], ">=3.9", [])


@pytest.mark.parametrize(
    ("version", "closed"),
    [("3.11.0", "<3.11"), ("3.9.1", "<3.9.1"), ("3.15.0rc20270101", "<3.15.0rc20270101")],
)
def test_a_fix_closes_the_range_and_changes_nothing_else(update, write, version, closed):
    write("expectations/cpu.yaml", WRITTEN)
    planned, _ = update(run_of(version, never))
    assert planned.edits[0].new == WRITTEN.replace('">=3.9"', f'">=3.9, {closed}"')


def test_a_partial_fix_leaves_the_rule_whole_for_older_versions(update, write):
    write("expectations/cpu.yaml", WRITTEN)
    _, (old, _, new) = update(run_of("3.11.0", lambda case: with_dt(case) and case.types != "i8_i32"))
    assert (str(old.iree), old.unless) == (">=3.9, <3.11", [])
    assert (str(new.iree), new.unless, new.reason) == (">=3.11", [{"types": ["i8_i32"]}], old.reason)


def test_a_rule_that_was_too_broad_is_narrowed_and_keeps_what_did_not_run(update, write):
    write("expectations/cpu.yaml", WRITTEN)
    write("other.yaml", "cases: {shapes: 7x8x3, types: f64_f64, variants: dt}")
    planned, (rule, _) = update(run_of("3.9.0", never))
    assert rule.covers(parse_id("7x8x3-f64_f64-dt"))
    assert set(WRITTEN.splitlines()) <= set(planned.edits[0].new.splitlines())


def test_a_failure_in_an_older_version_widens_its_rule(update, write):
    write("expectations/cpu.yaml", WRITTEN)
    planned, _ = update(run_of("3.7.0", with_dt))
    assert planned.edits[0].new == WRITTEN.replace(">=3.9", ">=3.7")


def test_several_versions_give_one_range(update):
    runs = [("3.11.0", never), ("3.9.0", with_dt), ("3.8.0", never), ("3.10.0", with_dt)]
    _, (rule,) = update(*itertools.starmap(run_of, runs))
    assert str(rule.iree) == ">=3.9, <3.11"


def test_compiling_disproves_only_a_rule_about_compiling(update, write):
    write("expectations/cpu.yaml", WRITTEN.replace("stage: compile", "stage: compare"))
    assert not update(run_of("3.11.0", never, otherwise="compiled"))[0].diff
    write("expectations/cpu.yaml", WRITTEN)
    assert "<3.11" in update(run_of("3.11.0", never, otherwise="compiled"))[0].edits[0].new


def test_errors_and_flaky_cases_are_not_excused(update):
    assert update(run_of("3.14.0", never, otherwise="error"))[1] == []
    planned, rules = update(run_of("3.14.0", CASES[0].__eq__), run_of("3.14.0", never))
    assert (rules, planned.unexplained) == ([], [CASES[0].id])


def test_rules_that_match_nothing_are_reported(update, write):
    write("expectations/cpu.yaml", WRITTEN)
    planned, _ = update(run_of("3.10.0", with_dt))
    assert ([rule.reason for rule in planned.unused], planned.diff) == (["Not in these runs."], "")


def test_only_a_folder_of_the_users_is_edited(monkeypatch, tmp_path):
    run = run_of("3.14.0", never)
    remote = structs.replace(
        run, selection=structs.replace(run.selection, source="ssh://127.0.0.1/suites.git")
    )
    assert expect.folder_to_edit(tmp_path, [remote]).root == tmp_path
    with pytest.raises(UsageError, match="your own clone"):
        expect.folder_to_edit(None, [remote])
    monkeypatch.setattr(expect, "SHIPPED", expect.Path(expect.__file__).parents[1] / "suites")
    with pytest.raises(UsageError, match="installed package"):
        expect.folder_to_edit(None, [run])
