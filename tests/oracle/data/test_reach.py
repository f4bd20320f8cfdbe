"""No false pass: what the data reaches."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matgate.families.table import parse_id
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.numbers import dtype, limits
from support.plain import calls_of, wide
from support.strategies import cases, seeded

RANDOM_DATA = st.sampled_from(["exact", "small", "real", "special"])


def magnitudes(calls, name):
    values = np.abs(np.concatenate([wide(call[name]).ravel() for call in calls]))
    return values[values > 0]


def significant_bits(value):
    numerator = abs(Fraction(float(value)).numerator)
    return (numerator // (numerator & -numerator)).bit_length() if numerator else 0


@pytest.mark.parametrize("shape", ["1x1x1", "2x2x4", "9x7x300"])
@pytest.mark.parametrize("types", ["f32_f32", "f64_f64", "bf16_f32", "f16_f32", "f16_f16", "f8E4M3FN_f32"])
def test_operands_span_their_exponents(shape, types):
    calls = calls_of(f"{shape}-{types}")
    ends = limits(calls[0].types.lhs)
    for side in "lhs", "rhs":
        values = magnitudes(calls, side)
        assert float(ends.smallest_normal) <= values.min() < 4 * float(ends.smallest_normal)
        assert values.max() > float(ends.max) / 8


@pytest.mark.parametrize("k", [1, 3, 64, 5000])
@pytest.mark.parametrize(
    ("types", "operand_bits", "product_bits"),
    [("f32_f32", 24, 24), ("f16_f32", 11, 22), ("f64_f64", 53, 53), ("bf16_bf16", 8, 8)],
)
def test_operands_and_products_use_every_bit(types, operand_bits, product_bits, k):
    calls = calls_of(f"2x2x{k}-{types}")[-4:]
    for side in "lhs", "rhs":
        assert max(map(significant_bits, magnitudes(calls, side))) == operand_bits
    terms = np.concatenate([call.terms().ravel() for call in calls])
    assert max(map(significant_bits, terms[terms != 0])) == product_bits


@pytest.mark.parametrize(
    "case_id",
    [
        "5x8x4096-bf16_bf16",
        "1x1x4096-f16_f16-init_acc",
        "3x4x700-bf16_bf16-weights_constant",
        "4x3x100-f8E5M2_f32-weights_constant-epilogue_narrow",
        "4x4x100-bf16_bf16-data_real",
        "2x2x600-bf16_bf16-init_acc-data_random_random_zero",
        "batch_matmul-3x2x600-bf16_bf16-batch_2",
    ],
)
def test_every_term_is_in_some_call(case_id):
    assert np.any([call.terms() != 0 for call in calls_of(case_id)], axis=0).all()


@pytest.mark.parametrize("types", ["f32_f32", "i8_i32", "ui8_i8_i32", "ui8_i32"])
@pytest.mark.parametrize("init", ["acc", "bias"])
def test_relu_both_hides_and_shows_each_sum(types, init):
    calls = calls_of(f"2x2x4-{types}-init_{init}-epilogue_relu")
    results = np.array([Evaluator(call.inputs).estimate(call.result, {}).values for call in calls])
    assert (results > 0).any(axis=0).all()
    assert (results == 0).any(axis=0).all()


@pytest.mark.parametrize("case_id", ["1x1x1-i8_i32-init_acc", "9x9x9-i8_i32-init_bias", "1x1x4-i8_i16"])
def test_integer_sums_cross_both_limits(case_id):
    totals = []
    for call in calls_of(case_id):
        total = call["lhs"].astype(np.int64) @ call["rhs"].astype(np.int64).mT
        totals.append(total + call["acc"] if call.has("acc") else total)
    limit = 2**call.types.acc.precision
    assert np.min(totals) < -limit
    assert np.max(totals) >= limit


@pytest.mark.parametrize("case_id", ["1x1x1-f16_f32", "9x9x9-bf16_f32-weights_constant", "3x3x3-f8E5M2_f32"])
def test_narrowing_meets_ties_that_go_up_and_down_in_both_signs(case_id):
    met = set()
    for call in calls_of(f"{case_id}-epilogue_narrow"):
        sums = call.terms().sum(-1).ravel()
        for total, rounded in zip(sums, wide(call.like_a_device()).ravel(), strict=True):
            if significant_bits(total) == call.types.lhs.precision + 1:
                met.add((total > 0, rounded > total))
    assert len(met) == 4


@seeded(400)
@given(cases(data=RANDOM_DATA, sizes=st.integers(1, 2), ks=st.integers(1, 40)))
def test_no_constant_result_is_accepted(case):
    calls = calls_of(case)
    right_in_the_first = Evaluator(calls[0].inputs).estimate(calls[0].result, {}).values
    kind = dtype(calls[0].result.element)
    for constant in 0, right_in_the_first.flat[0]:
        result = np.full(calls[0].result.shape, constant).astype(kind)
        assert any(call.wrong(result) is not None for call in calls)


def test_small_data_is_whole_numbers_of_one_digit():
    for call in calls_of("9x9x9-f32_f32-init_acc-data_small"):
        assert all(set(np.abs(values).ravel()) <= set(range(1, 10)) for values in call.inputs.values.values())


def test_special_data_holds_what_it_promises_and_is_checked():
    [call] = calls_of("16x16x16-f32_f32-data_special")
    lhs = call["lhs"]
    assert np.isnan(lhs).any() and np.isposinf(lhs).any() and np.isneginf(lhs).any()
    assert ((lhs != 0) & (np.abs(lhs) < np.finfo(np.float32).smallest_normal)).any()
    result = call.like_a_device()
    assert call.wrong(np.where(np.isnan(result), 0, result)).sum() == np.isnan(result).sum() > 0
    assert call.wrong(np.where(np.isinf(result), -result, result)).sum() == np.isinf(result).sum() > 0


def test_each_case_and_each_repetition_has_its_own_data():
    once, twice = calls_of("8x8x8-f32_f32"), calls_of("8x8x8-f32_f32", repeat=2)
    assert len({call["lhs"].tobytes() for call in twice}) == 2 * len(once)
    assert not np.array_equal(once[0]["lhs"], calls_of("8x8x8-f32_f32-dt")[0]["lhs"])


@pytest.mark.parametrize(
    "case_id", ["1x1x20000000-bf16_f32", "20000000x1x1-bf16_f32", "0x0x2000000000-f32_f32"]
)
def test_drawing_takes_memory_in_proportion_to_the_tensors(case_id):
    case = parse_id(case_id)
    tracemalloc.start()
    for inputs in draw_calls(case.program()):
        del inputs
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * case.tensor_bytes + 10_000_000


def test_a_case_beyond_the_budget_says_so(matgate):
    run = matgate("run", "1x1x400000-bf16_bf16", "1x1x4096-bf16_bf16")
    huge, long = (case["share_of_terms"] for case in run.results["cases"])
    assert (run.code, long) == (0, 1)
    assert huge == pytest.approx(1024 * 255 / 400_000, rel=0.01)
    assert "terms that count is 65%, in 1x1x400000-bf16_bf16" in run.stdout
