import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matgate.cases.folder import SuitesFolder
from matgate.cases.keywords import parse_keywords
from matgate.cases.selection import load_cases
from matgate.cases.sharding import estimate_seconds, take_shard
from matgate.errors import UsageError
from matgate.families.table import parse_id
from support.strategies import cases, seeded

FOLDER = SuitesFolder()
CLEAN = """\
# Größen, für ein Café.
cases:
  - shapes: [64x64x64, {m: 1, n: 2, k: 3}]
    types: f32_f32
    layout: [nn, nt]
"""
CLEAN_IDS = ["64x64x64-f32_f32", "64x64x64-f32_f32-layout_nt", "1x2x3-f32_f32", "1x2x3-f32_f32-layout_nt"]


@pytest.fixture
def ids(tmp_path):
    def read(content, runner="cpu"):
        path = tmp_path / "suite.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [case.id for case in load_cases([str(path)], FOLDER, FOLDER.runner(runner), "cases")]

    return read


def group(text):
    return f"cases:\n  - {{{text}}}\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(": ", ":\N{NO-BREAK SPACE}"),
        CLEAN.replace("f32_f32", "F32_F32").replace("64x64x64", "64X64X64").replace("nt]", "NT]"),
        CLEAN.replace("f32_f32", '" f32_f32 "  ').replace("64x64x64", "64 \u00d7 64 x 64"),
        CLEAN.replace("f32_f32", "f32_f32_f32").replace("[nn,", "[nn, nnn,"),
        f"---\nformat: 1\n{CLEAN}benchmarks:\n...\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_cases(ids, content):
    assert ids(content) == CLEAN_IDS


@pytest.mark.parametrize(
    ("content", "line", "hint"),
    [
        (CLEAN.replace("layout", "layuot"), 5, "Did you mean 'layout'"),
        (CLEAN.replace("f32_f32", "fp32_f32"), 4, "Did you mean 'f32'"),
        (CLEAN.replace("64x64x64", "smal"), 3, "Did you mean 'small'"),
        (CLEAN.replace("64x64x64", "64x64"), 3, "MxNxK"),
        (CLEAN.replace("k: 3", "k: -3"), 3, "whole numbers"),
        (CLEAN.replace("cases", "case"), 2, "Did you mean 'cases'"),
        (CLEAN + "    types: i8_i32\n", 6, "duplicate key 'types', first given on line 4"),
        (CLEAN + "    variants: dt_ukk\n", 6, "Did you mean 'dt_uk'"),
        (CLEAN + "    runners: gfx924\n", 6, "Did you mean 'gfx942'"),
        (CLEAN + "    iree: 3.10\n", 6, "unknown key 'iree'"),
        (CLEAN + "    init:\n", 6, "missing"),
        (CLEAN + "    init: []\n", 6, "empty"),
        (CLEAN + "    flags: iree-opt-level=O3\n", 6, "--name"),
        (CLEAN + "    op: matvec\n", 3, "needs N = 1"),
        (CLEAN + "    batch: 4\n", 3, "go together"),
        (CLEAN + "\tinit: acc\n", 6, "not tabs"),
        (CLEAN + "---\ncases: []\n", 7, "second YAML document"),
        (CLEAN.encode("latin-1"), 1, "UTF-8"),
        ("format: 2\n" + CLEAN, 1, "format 2"),
        ("# nothing\n", 1, "no 'cases'"),
        (group("shapes: 1x1x1, types: f32_i32"), 2, "integer operands"),
    ],
)
def test_a_mistake_gets_its_file_its_line_and_a_hint(ids, content, line, hint):
    with pytest.raises(UsageError) as raised:
        ids(content)
    assert f"suite.yaml:{line}: " in str(raised.value)
    assert hint in str(raised.value)


def alias_bomb():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    return "\n".join(lines + [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)])


MANY_SHAPES = ", ".join(f"{m}x3x5" for m in range(1, 3000))
BEYOND_LIMITS = {
    "size": "#" * 3_000_000,
    "aliases": alias_bomb(),
    "depth": "cases: " + "[" * 100_000,
    "count": group(
        f"shapes: [{MANY_SHAPES}], types: [f32_f32, i8_i32, f16_f32], layout: [nn, nt, tn, tt],"
        " dynamic: [static, m, n, k], init: [zero, acc, bias], epilogue: [none, bias, relu]"
    ),
    "memory": group("shapes: 1000000x1000000x1000000, types: f32_f32"),
    "constants": group("shapes: 1x10000x10000, types: f32_f32, weights: constant"),
}


@pytest.mark.parametrize("name", BEYOND_LIMITS)
def test_beyond_a_limit_it_refuses_at_once(ids, name):
    started = time.process_time()
    with pytest.raises(UsageError, match="limit"):
        ids(BEYOND_LIMITS[name])
    assert time.process_time() - started < 1


@seeded(300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 5), st.text("[]{}:,-&*<#'\"!|>?% \n\tx01\0é", max_size=4))
def test_a_damaged_file_gives_cases_or_a_usage_error(tmp_path_factory, start, length, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(CLEAN[:start] + inserted + CLEAN[start + length :])
    try:
        found = load_cases([str(path)], FOLDER, FOLDER.runner("cpu"), "cases")
    except UsageError as error:
        assert "damaged.yaml:" in str(error)
    else:
        assert all(parse_id(case.id) == case for case in found)


def test_a_size_of_zero_is_no_hexadecimal_number(ids):
    assert ids(group("shapes: 0x10x10, types: i8_i32")) == ["0x10x10-i8_i32"]


def test_meaningless_combinations_are_left_out_and_equal_ones_merge(ids):
    text = "shapes: [4x1x8, 4x2x8], types: f32_f32, op: matvec, layout: [nn, nt], dynamic: [dynamic, mk, n]"
    assert ids(group(text)) == ["matvec-4x1x8-f32_f32-dynamic"]


def test_a_runner_leaves_out_what_is_not_for_it(ids):
    text = (
        group("shapes: 1x1x1, types: f32_f32, variants: [dt, vmvx]")
        + "  - {shapes: 2x2x2, types: i8_i32, runners: cpu}"
    )
    assert ids(text, "sm_80") == ["1x1x1-f32_f32-dt"]
    assert len(ids(text)) == 3


@seeded(300)
@given(cases())
def test_an_id_rebuilds_its_case_and_is_safe_as_a_file_name(case):
    assert parse_id(case.id) == case
    assert case.id.replace("-", "").replace("_", "").isalnum()


def test_evidence_is_in_the_id_and_flags_add_a_digest(ids):
    [with_evidence] = ids(group("shapes: 1x1x1, types: f32_f32, evidence: [not ymm, mma.sync]"))
    assert parse_id(with_evidence).evidence == ("with_mma.sync", "without_ymm")
    first, second = (ids(group(f"shapes: 1x1x1, types: f32_f32, flags: --a={n}"))[0] for n in (1, 2))
    assert first != second
    with pytest.raises(ValueError, match="name its suite"):
        parse_id(first)


@seeded(40)
@given(st.lists(cases(), min_size=1, max_size=25, unique=True), st.integers(1, 6))
def test_shards_add_up_and_keep_a_functions_cases_together(selected, count):
    shards = [take_shard(selected, index + 1, count) for index in range(count)]
    assert sorted(case.id for shard in shards for case in shard) == sorted(case.id for case in selected)
    functions = [{case.function_key for case in shard} for shard in shards]
    assert sum(map(len, functions)) == len(set().union(*functions))
    assert set(take_shard(selected[::-1], 1, count)) == set(shards[0])


def test_shards_cost_about_the_same():
    selected = load_cases(["small", "large"], FOLDER, FOLDER.runner("cpu"), "cases")
    costs = []
    for index in range(1, 5):
        families = {}
        for case in take_shard(selected, index, 4):
            families.setdefault(case.function_key, []).append(case)
        costs.append(sum(map(estimate_seconds, families.values())))
    assert max(costs) / min(costs) < 1.05


@pytest.mark.parametrize(
    ("expression", "matches"),
    [
        ("F32", True),
        ("f32 and not dt", False),
        ("i8 or f32 and dt", True),
        ("not (i8 or 4x4x4)", False),
        ("", True),
    ],
)
def test_keywords(expression, matches):
    assert parse_keywords(expression)("4x4x4-f32_f32-dt") is matches


@pytest.mark.parametrize("expression", ["f32 and", "(f32", "f32 dt", "or f32", ")"])
def test_bad_keywords(expression):
    with pytest.raises(UsageError, match="expected"):
        parse_keywords(expression)


@pytest.mark.parametrize("label", FOLDER.runner_labels)
def test_every_variant_that_selects_a_path_has_a_group_with_evidence(label):
    runner = FOLDER.runner(label)
    full = load_cases(["full"], FOLDER, runner, "cases")
    # An optimisation level is no path, and data tiling changes nothing for CUDA and Vulkan.
    exempt = {"default", "O3"} | ({"dt", "dt_fused"} if runner.driver in ("cuda", "vulkan") else set())
    assert set(runner.variants) - {case.variant for case in full if case.evidence} <= exempt


def test_full_holds_every_shipped_suite():
    runner = FOLDER.runner("cpu")
    for section in ("cases", "benchmarks"):
        everything = load_cases(list(FOLDER.suites), FOLDER, runner, section)
        assert set(load_cases(["full"], FOLDER, runner, section)) == set(everything)
