import itertools
import statistics
from dataclasses import replace

import pytest

from matgate.bundles.recipe import Recipe
from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.expectations.judging import Expectations
from matgate.expectations.reading import read_rules
from matgate.families.chains import steps_of
from matgate.families.links import LINKS
from matgate.families.matmul.ops import OPS
from matgate.families.table import GENERATED, make_case, parse_id
from matgate.triage import explore
from matgate.triage.random_cases import random_rounds
from matgate.triage.suite_lines import suite_line
from support.faults import BREAKS_DYNAMIC_M, ROUNDS_F32
from support.runs import cpu_run

CPU = SuitesFolder().runner("cpu")


def draw(seed, count):
    return list(itertools.islice(itertools.chain.from_iterable(random_rounds(seed, CPU)), count))


def test_a_seed_gives_the_same_distinct_cases_across_all_axes():
    cases = draw(1, 3000)
    assert cases[:100] == draw(1, 100) != draw(2, 100)
    assert len(set(cases)) == len(cases)
    for family in GENERATED:
        own = [case for case in cases if case.family is family]
        assert all(len({case[axis] for case in own}) > 1 for axis in family.axes.keys() - {"op", "data"})
    assert {step for case in cases for step in steps_of(case)} == set(LINKS)
    assert {case["op"] for case in cases} >= set(OPS) - {"scaled_matmul"}
    assert all(parse_id(case.id) == case and not Recipe(case, CPU, "3.14.0").skip_reason for case in cases)


def test_most_dialects_and_several_families_meet_each_variant_early():
    rounds = [cases for seed in range(10) for cases in itertools.islice(random_rounds(seed, CPU), 4)]
    assert all(len({case.variant for case in cases}) == 1 for cases in rounds)
    assert statistics.mean(len({case["dialect"] for case in cases}) for cases in rounds) > 3
    assert statistics.mean(len({case.family for case in cases}) for cases in rounds) > 2.5


def test_suite_lines_give_their_cases_back(write):
    odd = make_case(
        {"shapes": "0x4x4", "types": "i8_i32"}, evidence=("with_a", "without_b"), flags=("--a=b, c: #d",)
    )
    cases = [*draw(3, 200), odd]
    suite = write("suite.yaml", "\n".join(["cases:", *map(suite_line, cases)]))
    assert load_cases([str(suite)], SuitesFolder(), CPU, "cases") == cases


def test_failures_are_grouped_and_shrunk_and_known_ones_left_out(monkeypatch, cache, write, tmp_path):
    rounded = [
        make_case({"shapes": shape, "types": "f32_f32"}, flags=(ROUNDS_F32,)) for shape in ("2x1x2", "9x9x9")
    ]
    changed = parse_id("2x2x2-i32_i32-init_acc-check_inputs")
    uncompilable = make_case(
        {"shapes": "16x24x64", "types": "f32_f32", "dynamic": "m"}, flags=(BREAKS_DYNAMIC_M,)
    )
    monkeypatch.setattr(explore, "random_rounds", lambda *_: [[*rounded, changed, uncompilable]])
    rules = """
        rules:
          - {match: {check: inputs}, stage: inputs, message: acc, iree: '>=3', reason: Known.}
          - {match: {dynamic: m}, stage: compile, message: ., iree: '>=3', reason: Known.}
    """
    write("expectations/cpu.yaml", rules)
    known = Expectations(read_rules(SuitesFolder(tmp_path), "cpu"), "3.14.0")
    run = replace(cpu_run(cache, jobs=1), expectations=known)
    exploration = explore.Exploration(run, 600, print)
    exploration.explore(seed=0)
    assert exploration.outcomes == {"fail": 2, "xfail": 1}
    (discovery,) = exploration.discoveries
    assert (discovery.count, discovery.failure.case.shapes) == (2, "1x1x1")


@pytest.fixture
def explore_briefly(matgate, write):
    """With a seed whose first round holds f32 matmuls, and none of IREE's known faults."""
    target = "--iree-hal-target-device=local, --iree-hal-local-target-device-backends=llvm-cpu"
    cpu = "--iree-llvmcpu-target-cpu=generic"
    write("mine/runners/plain.yaml", f"driver: local-sync\nflags: [{target}, {cpu}]")
    where = ("--suites", "mine", "--runner", "plain")
    return lambda *more: matgate("explore", *where, "--minutes", 0.0001, "--seed", 4, *more)


def test_the_command_checks_one_round_however_short_the_time(explore_briefly):
    done = explore_briefly()
    assert " pass" in done.stdout.splitlines()[0], done.output
    assert (done.code, "cases:" in done.stdout) == (0, False)


def test_the_command_prints_what_it_finds_as_a_suite(explore_briefly):
    done = explore_briefly(f"--flag={ROUNDS_F32}")
    assert (done.code, "cases:" in done.stdout) == (1, True), done.output
    assert (done.out / "explore.yaml").read_text() == done.stdout
