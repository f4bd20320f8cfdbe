"""The verdict, from made-up observations."""

from dataclasses import replace as changed

import pytest
from msgspec.structs import replace

from matgate.cases.folder import SuitesFolder
from matgate.families.table import parse_id
from matgate.files import write_json
from matgate.gate.decision import decide_from, decide_on
from matgate.gate.policy import read_policy
from matgate.records.benchmarks import CompileStats
from matgate.records.iree import IreeInfo
from matgate.records.observation import Mismatch
from matgate.records.parts import COMPARISON_FILE, SIDES, Comparison, Measured, Part, Sides, results_folder
from matgate.records.results import RESULTS_FILE, CaseResult, Host, Options, Results
from matgate.records.selection import Selection

POLICY = changed(read_policy(SuitesFolder()), must_compile=())
HOST = Host("one", "Linux", "some CPU", 2)
STATS = CompileStats(samples=(1.0, 1.1, 1.05), module_bytes=20_000, dispatches=1)
EQUAL = ((1.0, 1.0),) * 30


def case(size, what):
    """`what` is an observation, or the stage of a failure, with an optional message after a colon."""
    name, _, message = what.partition(":")
    failed = name not in ("pass", "compiled", "skip", "error")
    observed = "fail" if failed else name
    made = parse_id(f"{size}x4x4-f32_f32")
    stage = name if failed else None
    return CaseResult(
        id=made.id, outcome=observed, observed=observed, stage=stage, message=message, axes=made.stored
    )


def results(whats, version, *, runner="cpu", shard=(1, 1), compile_only=False, digest="d"):
    cases = [case(100 * shard[0] + index, what) for index, what in enumerate(whats)]
    total = len(cases) * shard[1]
    return Results(
        runner=runner,
        complete=True,
        iree=IreeInfo(spec=version, compiler=version),
        host=HOST,
        device=None if compile_only else "local-task",
        selection=Selection(suites=["smoke"], shard=shard, total=total, digest=digest, planned=len(cases)),
        options=Options(compile_only=compile_only),
        started="2027-01-01T00:00:00Z",
        seconds=1,
        cases=cases,
    )


def part(old=("pass",), new=("pass",), *, section="cases", candidate="3.11.0", **options):
    pair = Sides(results(old, "3.10.0", **options), results(new, candidate, **options))
    comparison = Comparison(
        runner=pair[0].runner, complete=True, sections=(section,), compiled_on=(HOST, HOST)
    )
    return Part(comparison, {section: pair})


def benchmark(pairs=EQUAL, candidate=STATS, problem="", hosts=(HOST, HOST)):
    made = part(section="benchmarks")
    measured = Measured(baseline=STATS, candidate=candidate, pairs=pairs, problem=problem)
    comparison = replace(made.comparison, compiled_on=hosts, benchmarks={"100x4x4-f32_f32": measured})
    return Part(comparison, made.results)


def outcome(*parts, policy=POLICY):
    gate = decide_on(list(parts), policy)
    assert bool(gate.reasons) == (gate.verdict != "pass")
    return gate.verdict, *(finding.kind for finding in gate.findings)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("pass", "pass", ("pass",)),
        ("skip", "skip", ("pass",)),
        ("skip", "pass", ("pass",)),
        ("compiled", "compiled", ("pass",)),
        ("pass", "compile", ("block", "new_failure")),
        ("pass", "evidence", ("block", "new_failure")),
        ("pass", "run", ("block", "new_failure")),
        ("compiled", "compile", ("block", "new_failure")),
        ("run", "compile", ("block", "new_failure")),
        ("pass", "compare", ("block", "wrong_answer")),
        ("pass", "inputs", ("block", "wrong_answer")),
        ("compile", "compare", ("block", "wrong_answer")),
        ("skip", "compare", ("block", "wrong_answer")),
        ("inputs", "compare", ("block", "wrong_answer")),
        ("compare:3 elements are wrong", "compare:the shape is wrong", ("block", "wrong_answer")),
        ("compare:3 elements are wrong", "compare:5 elements are wrong", ("block", "wrong_answer")),
        ("compare:3 elements are wrong", "compare:3 elements are wrong", ("pass", "shared_failure")),
        ("evidence", "run", ("block", "new_failure")),
        ("compile:no layout", "compile:no layout", ("pass", "shared_failure")),
        ("compile:no layout", "compile:other words", ("pass", "changed_failure")),
        ("compare", "pass", ("pass", "fixed")),
        ("compile", "compiled", ("pass", "fixed")),
        ("pass", "skip", ("inconclusive", "not_checked")),
        ("compare", "skip", ("inconclusive", "not_checked")),
        ("pass", "compiled", ("inconclusive", "not_checked")),
        ("compare", "compiled", ("inconclusive", "not_checked")),
        ("pass", "error:the canary failed", ("inconclusive", "error")),
        ("error", "pass", ("inconclusive", "error")),
        ("error", "compare", ("inconclusive", "error")),
    ],
)
def test_one_case_beside_a_passing_one(old, new, expected):
    assert outcome(part(["pass", old], ["pass", new])) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ("pass", "shared_failure")),
        ({"wrong": 262_144, "digest": "b"}, ("block", "wrong_answer")),
        ({"digest": "b"}, ("block", "wrong_answer")),
        ({"wrong": 2, "digest": "b"}, ("pass", "changed_failure")),
        ({"wrong": 2, "digest": "b", "picture": ["01"]}, ("block", "wrong_answer")),
        ({"wrong": 2, "digest": "b", "largest_error": 9.0}, ("block", "wrong_answer")),
        ({"wrong": 2, "digest": "b", "largest_error": None}, ("block", "wrong_answer")),
    ],
)
def test_a_wrong_answer_of_the_baselines_excuses_nothing_worse(change, expected):
    known = Mismatch(
        wrong=22, total=262_144, rows=512, columns=512, picture=["10"], digest="a", largest_error=1.0
    )
    made = part(["pass", "compare"], ["pass", "compare"])
    for run, mismatch in zip(made.results["cases"], (known, replace(known, **change)), strict=True):
        run.cases[1] = replace(run.cases[1], mismatch=mismatch)
    assert outcome(made) == expected


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda run: {"options": Options(flags=("--a",))}, "different options"),
        (lambda run: {"iree": replace(run.iree, compiler_build="another")}, "different compilers"),
        (lambda run: {"iree": replace(run.iree, runtime_build="another")}, "different runtimes"),
        (lambda run: {"fingerprint": "another"}, "different runner files"),
    ],
)
def test_shards_of_other_builds_or_flags_do_not_add_up(side, change, reason):
    second = part(shard=(2, 2))
    pair = list(second.results["cases"])
    pair[side] = replace(pair[side], **change(pair[side]))
    gate = decide_on([part(shard=(1, 2)), Part(second.comparison, {"cases": Sides(*pair)})], POLICY)
    assert (gate.verdict, reason in "".join(gate.reasons)) == ("inconclusive", True)


def test_a_part_cannot_stand_for_another_runner():
    gpu = part(runner="sm_80")
    assert outcome(Part(replace(gpu.comparison, runner="cpu"), gpu.results)) == ("inconclusive", "mismatch")


def test_an_expectation_does_not_excuse_a_new_failure():
    made = part(["pass", "pass"], ["pass", "compare"])
    cases = made.results["cases"][1].cases
    cases[1] = replace(cases[1], outcome="xfail", expectation="known")
    assert outcome(made) == ("block", "wrong_answer")


@pytest.mark.parametrize("what", ["skip", "compiled", "run"])
def test_nothing_checked_is_no_pass(what):
    assert outcome(part([what], [what]))[:2] == ("inconclusive", "not_checked")


def test_a_block_goes_before_missing_results():
    assert outcome(part(new=["compare"], shard=(1, 2)))[0] == "block"


@pytest.mark.parametrize("side", [0, 1])
def test_a_lost_case_is_no_pass(side):
    made = part(["pass"] * 2, ["pass"] * 2)
    made.results["cases"][side].cases.pop()
    assert outcome(made) == ("inconclusive", "missing", "missing")


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ([], "no results were found"),
        ([part(shard=(1, 2))], "shard 2/2 of smoke is missing"),
        ([part(), part()], "shard 1/1 of smoke is doubled"),
        ([part(shard=(1, 2)), part(shard=(2, 2), digest="other")], "different selections"),
        ([part(shard=(1, 2)), part(shard=(2, 2), section="benchmarks")], "shard 1/2 of smoke is missing"),
        ([part(shard=(1, 2)), part(shard=(2, 2), candidate="3.12.0")], "the candidate is not one package"),
        ([part(runner="sm_80")], "cpu: missing results: this runner is required"),
        ([part(["compiled"], ["compiled"], compile_only=True)], "must run its cases"),
        ([Part(Comparison(runner="cpu", complete=False), part().results)], "did not finish"),
    ],
)
def test_gaps_between_parts(parts, reason):
    gate = decide_on(parts, POLICY)
    assert gate.verdict == "inconclusive"
    assert reason in "\n".join(gate.reasons)


def test_all_shards_and_runners_pass():
    compiled = part(["compiled"], ["compiled"], runner="sm_80", compile_only=True)
    policy = changed(POLICY, must_compile=("sm_80",))
    assert outcome(part(shard=(2, 2)), compiled, part(shard=(1, 2)), policy=policy) == ("pass",)


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (benchmark(), ("pass",)),
        (benchmark(((1, 1.1),) * 30), ("block", "slowdown")),
        (benchmark(((1, 0.5),) * 30), ("pass", "speedup")),
        (benchmark(((1, 2), (2, 1)) * 30), ("inconclusive", "noise")),
        (benchmark(((1, 2),) * 3), ("inconclusive", "noise")),
        (benchmark(()), ("inconclusive", "missing")),
        (benchmark(problem="the tool crashed"), ("inconclusive", "error")),
        (benchmark(candidate=None), ("inconclusive", "missing")),
        (benchmark(candidate=replace(STATS, module_bytes=22_800)), ("pass",)),
        (benchmark(candidate=replace(STATS, module_bytes=40_000)), ("block", "module_size")),
        (benchmark(candidate=replace(STATS, samples=(3, 3, 3))), ("block", "compile_time")),
        (benchmark(candidate=replace(STATS, samples=(3, 1.2, 3))), ("pass",)),
        (benchmark(candidate=replace(STATS, samples=(3,))), ("inconclusive", "noise")),
        (benchmark(candidate=replace(STATS, samples=(30,))), ("block", "compile_time")),
        (
            benchmark(candidate=replace(STATS, samples=(3, 3, 3)), hosts=(HOST, replace(HOST, name="two"))),
            ("inconclusive", "mismatch"),
        ),
    ],
)
def test_one_benchmark(made, expected):
    assert outcome(made) == expected


@pytest.mark.parametrize(
    ("waiver", "expected"),
    [
        ("id: 101x4x4-*, kind: wrong_answer", "pass"),
        ("id: 101x4x4-f32_f32, kind: wrong_answer, runners: cpu, iree: 3.11", "pass"),
        ("id: 101x4x4, kind: wrong_answer", "block"),
        ("id: '*', kind: slowdown", "block"),
        ("id: '*', kind: wrong_answer, runners: sm_80", "block"),
        ("id: '*', kind: wrong_answer, iree: 3.10", "block"),
    ],
)
def test_a_waiver_lifts_only_what_it_names(tmp_path, waiver, expected):
    path = tmp_path / "gate.yaml"
    path.write_text(f"must_run: cpu\nwaivers:\n  - {{{waiver}, reason: a fix is on its way}}\n")
    gate = decide_on([part(["pass"] * 2, ["pass", "compare"])], read_policy(SuitesFolder(), path))
    assert gate.verdict == expected
    listed = gate.findings[-1]
    assert listed.kind == ("wrong_answer" if expected == "pass" else "unused_waiver")
    assert "a fix is on its way (gate.yaml:3)" in (listed.waiver, listed.message)


def store(made, out):
    write_json(out / COMPARISON_FILE, made.comparison)
    for section, pair in made.results.items():
        for side, run in zip(SIDES, pair, strict=True):
            write_json(results_folder(out, side, section) / RESULTS_FILE, run)


@pytest.mark.parametrize("damaged", [COMPARISON_FILE, f"candidate/{RESULTS_FILE}"])
def test_stored_parts_are_found_and_a_damaged_one_is_no_pass(tmp_path, damaged):
    store(part(), tmp_path / "a")
    store(part(runner="sm_80"), tmp_path / "b/deeper")
    assert decide_from([tmp_path, tmp_path / "a"], POLICY).verdict == "pass"
    assert decide_from([tmp_path, tmp_path / "absent"], POLICY).verdict == "inconclusive"
    (tmp_path / "b/deeper" / damaged).write_text('{"format": 1, "ru')
    assert decide_from([tmp_path], POLICY).verdict == "inconclusive"
