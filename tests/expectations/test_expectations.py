import pytest

from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.errors import UsageError
from matgate.expectations.judging import Expectations
from matgate.expectations.reading import read_rules
from matgate.families.table import parse_id
from matgate.records.results import CaseResult
from matgate.records.selection import SECTIONS
from matgate.versions import VersionRange
from support.builds import lay_out_build
from support.junit import junit

RULE = """\
rules:
  - match: {types: f32_f32, m: ['>=64', 7]}
    unless: {variants: dt}
    stage: compare
    message: wrong values
    iree: 3.10
    reason: A fault.
"""


@pytest.fixture
def judge(write, tmp_path):
    def judge_one(case_id, observed, stage=None, message="", version="3.10.0", rule=RULE):
        write("expectations/cpu.yaml", rule)
        result = CaseResult(
            id=case_id,
            outcome=observed,
            observed=observed,
            stage=stage,
            message=message,
            axes=parse_id(case_id).stored,
        )
        return Expectations(read_rules(SuitesFolder(tmp_path), "cpu"), version).judge(result).outcome

    return judge_one


def test_a_rule_excuses_only_its_own_failure(judge):
    assert judge("64x1x1-f32_f32", "fail", "compare", "wrong values: 1") == "xfail"
    assert judge("7x1x1-f32_f32", "fail", "compare", "wrong values: 1") == "xfail"
    assert judge("63x1x1-f32_f32", "fail", "compare", "wrong values: 1") == "fail"
    assert judge("64x1x1-f32_f32-dt", "fail", "compare", "wrong values: 1") == "fail"
    assert judge("64x1x1-f32_f32", "fail", "run", "wrong values: 1") == "fail"
    assert judge("64x1x1-f32_f32", "fail", "compare", "wrong shape") == "fail"
    assert judge("64x1x1-f32_f32", "error", None, "wrong values") == "error"


def test_3_10_is_not_3_1(judge):
    assert judge("64x1x1-f32_f32", "fail", "compare", "wrong values", version="3.1.0") == "fail"


def test_compiling_disproves_only_a_rule_about_compiling(judge):
    assert judge("64x1x1-f32_f32", "pass") == "xpass"
    assert judge("64x1x1-f32_f32", "compiled") == "compiled"
    assert judge("64x1x1-f32_f32", "compiled", rule=RULE.replace("compare", "compile")) == "xpass"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("types", "type", 2),
        ("'>=64'", "big", 2),
        ("compare", "compre", 4),
        ("wrong values", "(", 5),
        ("3.10", "new", 6),
    ],
)
def test_a_mistake_in_a_rule_gets_its_line(judge, old, new, line):
    with pytest.raises(UsageError, match=rf"cpu\.yaml:{line}: "):
        judge("1x1x1-f32_f32", "pass", rule=RULE.replace(old, new))


@pytest.mark.parametrize(
    ("text", "version", "inside"),
    [
        (">=3.15", "3.15.0rc20270101", True),
        ("<3.15", "3.15.0.dev0+abc", False),
        ("3.7", "3.7.1", True),
        (">=3.9, <3.11", "3.11.0", False),
        ("<3.15.0rc20270102", "3.15.0rc20270101", True),
        ("<3.15.0rc20270102", "3.15.0rc20270102", False),
        ("<3.15.0rc20270102", "3.15.0", False),
        (">=3.14", "unknown", True),
    ],
)
def test_version_ranges(text, version, inside):
    assert (version in VersionRange.parse(text)) is inside


def test_an_unexpected_pass_fails_except_on_a_development_build(matgate, write, tmp_path):
    write("own/expectations/cpu.yaml", RULE.replace("3.10", "'>=3.0'").replace("A fault.", '"<b> & \\e"'))
    arguments = "run", "7x2x2-f32_f32", "--suites", "own"
    release = matgate(*arguments)
    assert (release.code, release.outcomes) == (1, {"7x2x2-f32_f32": ("xpass", None)})
    assert junit(release).find("*/failure").get("message") == "[XPASS(strict)] cpu.yaml:2: <b> & #x1B"
    build = lay_out_build(tmp_path / "build")
    development = matgate(*arguments, "--iree", build)
    assert development.code == 0 and "UNEXPECTED PASS" in development.stdout
    assert matgate(*arguments, "--iree", build, "--strict").code == 1


@pytest.mark.parametrize("label", SuitesFolder().runner_labels)
def test_shipped_rules_each_cover_a_shipped_case(label):
    folder = SuitesFolder()
    full = [case for part in SECTIONS for case in load_cases(["full"], folder, folder.runner(label), part)]
    # Those that all runners include have their cases on the CPU at least.
    rules = [rule for rule in read_rules(folder, label) if label in ("cpu", rule.path.stem)]
    assert [rule.place for rule in rules if not any(map(rule.covers, full))] == []


def test_a_shipped_rule_excuses_its_own_wrong_answer_and_no_other(matgate, tmp_path):
    case = "2x3x65-f32_f32-dynamic-vmvx_uk"
    assert matgate("run", case).outcomes == {case: ("xfail", "compare")}
    build = lay_out_build(tmp_path / "build", 'mlir=$(echo "$mlir" | sed "s/return %sum/return %start/")')
    zeros = matgate("run", case, "--iree", build)
    assert (zeros.code, "excuses other wrong answers" in zeros.stdout) == (1, True)


@pytest.mark.parametrize("label", SuitesFolder().runner_labels)
def test_shipped_rules_name_their_wrong_values(label):
    rules = read_rules(SuitesFolder(), label)
    assert [rule.line for rule in rules if rule.stage == "compare" and not rule.answers] == []
    assert "any" not in [answer for rule in rules for known in rule.answers.values() for answer in known]


def test_an_older_release_is_told_of_a_rule_for_later_ones(matgate):
    run = matgate("run", "21x19x0-f32_f32", "--iree", "3.10.0")
    assert (run.code, "matches but for its version, >=3.12" in run.stdout) == (1, True), run.output


def test_inexact_matrix_units_have_an_allowance():
    allowances = [SuitesFolder().runner(label).rounding_units for label in ("gfx1100", "gfx1201", "gfx942")]
    assert ["f16_f32" in each for each in allowances] == [True, True, False]


def test_a_wrong_answer_does_not_depend_on_what_ran_before(matgate):
    # This fault reads memory that nothing wrote.
    axes = "--types", "f32_f32", "--dynamic", "dynamic", "--variants", "vmvx_uk", "-j1"
    runs = [matgate("run", "--shapes", shapes, *axes) for shapes in ("2x3x65", "40x40x64,21x19x129,2x3x65")]
    first, second = (run.cases["2x3x65-f32_f32-dynamic-vmvx_uk"] for run in runs)
    assert (first["mismatch"], first["message"]) == (second["mismatch"], second["message"])
