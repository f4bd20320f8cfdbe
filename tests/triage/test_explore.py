import itertools

import pytest

from matgate.bundles.plan import Plan
from matgate.cases.axes import AXES, OPS
from matgate.cases.case import Case, parse_id
from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.packages.resolve import resolve
from matgate.pipeline import Run
from matgate.settings import Settings
from matgate.triage import explore
from matgate.triage.random_cases import random_cases, random_rounds
from matgate.triage.suite_lines import suite_line
from matgate.verdicts.expectations import Expectations, read_rules
from triage.faults import BREAKS_DYNAMIC_M, ROUNDS_F32

CPU = SuitesFolder().runner("cpu")


def draw(seed, count):
    return list(itertools.islice(random_cases(seed, CPU), count))


def test_a_seed_gives_the_same_distinct_cases_across_all_axes():
    cases = draw(1, 1500)
    assert cases[:100] == draw(1, 100) != draw(2, 100)
    assert len(set(cases)) == len(cases)
    assert all(len({getattr(case, axis) for case in cases}) > 1 for axis in AXES)
    assert {case.op for case in cases} >= set(OPS) - {"scaled_matmul"}
    assert all(parse_id(case.id) == case and not Plan(case, CPU, "3.14.0").skip_reason for case in cases)


@pytest.mark.parametrize("seed", range(3))
def test_most_epilogues_meet_each_variant_early(seed):
    for cases in itertools.islice(random_rounds(seed, CPU), 4):
        assert len({case.variants for case in cases}) == 1
        assert len({case.epilogue for case in cases}) >= 4


def test_suite_lines_give_their_cases_back(write):
    odd = Case(shapes="0x4x4", types="i8_i32", evidence=("with_a", "without_b"), flags=("--a=b, c: #d",))
    cases = [*draw(3, 200), odd]
    suite = write("suite.yaml", "\n".join(["cases:", *map(suite_line, cases)]))
    assert load_cases([str(suite)], SuitesFolder(), CPU, "cases") == cases


def test_failures_are_grouped_and_shrunk_and_known_ones_left_out(monkeypatch, cache, write, tmp_path):
    rounded = [Case(shapes=shape, types="f32_f32", flags=(ROUNDS_F32,)) for shape in ("2x1x2", "9x9x9")]
    changed = Case(shapes="2x2x2", types="i32_i32", init="acc", check="inputs")
    uncompilable = Case(shapes="16x24x64", types="f32_f32", dynamic="m", flags=(BREAKS_DYNAMIC_M,))
    monkeypatch.setattr(explore, "random_rounds", lambda *_: [[*rounded, changed, uncompilable]])
    rules = """
        rules:
          - {match: {check: inputs}, stage: inputs, message: acc, iree: '>=3', reason: Known.}
          - {match: {dynamic: m}, stage: compile, message: ., iree: '>=3', reason: Known.}
    """
    write("expectations/cpu.yaml", rules)
    known = Expectations(read_rules(SuitesFolder(tmp_path), "cpu"), "3.14.0")
    run = Run(CPU, resolve("installed", cache), Settings(cache=cache, jobs=1), known)
    exploration = explore.Exploration(run, CPU, 600, print)
    exploration.explore(seed=0)
    assert exploration.outcomes == {"fail": 2, "xfail": 1}
    (finding,) = exploration.findings
    assert (finding.count, finding.failure.result.axes.shapes) == (2, "1x1x1")


def test_the_command_checks_one_round_however_short_the_time(matgate, write, tmp_path):
    target = "--iree-hal-target-device=local, --iree-hal-local-target-device-backends=llvm-cpu"
    write("mine/runners/plain.yaml", f"driver: local-sync\nflags: [{target}, --iree-llvmcpu-target-cpu=host]")
    where = ("--suites", "mine", "--runner", "plain")
    done = matgate("explore", *where, "--minutes", 0.0001, "--seed", 1)
    assert " pass" in done.stdout.splitlines()[0], done.output
    assert done.code == ("cases:" in done.stdout)
    assert (done.out / "explore.yaml").read_text() == done.stdout
