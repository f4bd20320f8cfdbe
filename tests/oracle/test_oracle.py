"""The oracle against slow, plain arithmetic that shares no code with it."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matgate.graphs.elements import ELEMENTS
from matgate.oracle import layout
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.mismatch import measure_mismatch
from matgate.oracle.numbers import dtype, poison, rounded_to, to_bytes
from matgate.oracle.window import describe_mismatch
from support.plain import calls_of, wide
from support.strategies import FLOAT_TYPES, INTEGER_TYPES, PATTERNS, cases, seeded


def call_of(case, **options):
    [call] = calls_of(case, **options)
    return call


def significant_bits(value):
    numerator = abs(Fraction(float(value)).numerator)
    return (numerator // (numerator & -numerator)).bit_length() if numerator else 0


@seeded(600)
@given(
    cases(FLOAT_TYPES | st.sampled_from(["cf32_cf32", "f16_i4_f32", "ui8_i8_f32", "i32_bf16"])),
    st.randoms(use_true_random=False).map(lambda random: random.randrange(1000)),
    st.sampled_from([0, 4]),
)
def test_any_order_of_summing_is_accepted(case, order_seed, allowance):
    call = call_of(case, allowance=allowance)
    result = call.like_a_device(np.random.default_rng(order_seed).permutation, flush=order_seed % 2)
    assert call.wrong(result) is None
    if case["data"] != "special":
        assert np.isfinite(wide(result)).all()


@seeded(500)
@given(cases(FLOAT_TYPES, data=st.just("exact") | PATTERNS, ks=st.integers(1, 5) | st.integers(6, 3000)))
def test_exact_data_fits_the_accumulator_whatever_the_signs(case):
    call = call_of(case)
    terms = call.terms()
    addends = [
        np.broadcast_to(wide(call[name]), terms.shape[:3]) for name in ("acc", "bias") if call.has(name)
    ]
    parts = np.abs(np.concatenate([terms, *(addend[..., None] for addend in addends)], -1))
    for sum_parts in parts.reshape(-1, parts.shape[-1])[:6]:
        fractions = [Fraction(part) for part in sum_parts if part]
        unit = min(
            (Fraction(part.numerator & -part.numerator, part.denominator) for part in fractions), default=1
        )
        assert sum(fractions) / unit <= 2**call.types.acc.precision


@seeded(200)
@given(cases(INTEGER_TYPES, ops=("matmul", "batch_matmul", "matvec", "dot")))
def test_integers_wrap_like_python_integers(case):
    call = call_of(case)
    values = {name: call[name].astype(object) for name in call.inputs.values}

    def wrap(array, element):
        low = -(2 ** (element.bits - 1)) if element.kind == "signed" else 0
        return (array - low) % 2**element.bits + low

    total = (
        (values["lhs"][:, :, None] * values["rhs"][:, None]).sum(-1)
        + values.get("acc", 0)
        + values.get("bias", 0)
    )
    total = wrap(total, call.types.acc)
    total = (
        np.maximum(total, 0)
        if case["epilogue"] == "relu"
        else np.tril(total)
        if case["epilogue"] == "tril"
        else total
    )
    element = call.result.element
    result = np.array(call.as_stored(wrap(total, element).astype(dtype(element))))
    assert call.wrong(result) is None
    result.flat[-1] ^= 2
    assert call.wrong(result).sum() == 1


@pytest.mark.parametrize("k", [3, 64, 5000, 70000])
@pytest.mark.parametrize(
    ("types", "operand_bits", "product_bits"),
    [("f32_f32", 22, 23), ("f16_f32", 11, 21), ("f64_f64", 51, 52), ("bf16_bf16", 6, 7)],
)
def test_every_sum_holds_wide_operands_and_a_wide_product(types, operand_bits, product_bits, k):
    call = call_of(f"2x2x{k}-{types}")
    for terms in call.terms().reshape(4, -1):
        used = np.argsort(-np.abs(terms))[:3]
        assert max(map(significant_bits, terms[used])) >= product_bits - 1
        assert terms[0] and terms[-1]
    for side in ("lhs", "rhs"):
        for row in wide(call[side][0]):
            assert max(map(significant_bits, row[np.argsort(-np.abs(row))[:3]])) >= operand_bits


@pytest.mark.parametrize(
    "case_id", ["64x64x4096-bf16_bf16", "3x100x4096-bf16_bf16", "40x40x4096-bf16_bf16-data_real"]
)
def test_in_sparse_data_every_k_contributes_somewhere(case_id):
    values = call_of(case_id)
    assert ((wide(values["lhs"]) != 0).any(axis=1) & (wide(values["rhs"]) != 0).any(axis=1)).all()


@pytest.mark.parametrize("k", [8, 256, 4096])
@pytest.mark.parametrize("types", ["bf16_bf16", "f16_f16", "f32_f32"])
def test_the_bound_for_real_data_has_teeth(types, k):
    call = call_of(f"16x16x{k}-{types}-data_real")
    without_last = call.like_a_device(lambda k: range(k - 1))
    assert call.wrong(without_last).mean() > 0.5
    assert call.wrong(np.zeros_like(without_last)).mean() > 0.5


@pytest.mark.parametrize("k", [16, 4096])
@pytest.mark.parametrize("types", ["f16_f32", "f16_f16", "bf16_bf16"])
def test_an_allowance_never_covers_a_dropped_term(types, k):
    call = call_of(f"8x8x{k}-{types}", allowance=4)
    terms = call.terms()
    for dropped in (0, k // 2, k - 1):
        result = call.like_a_device(lambda k, dropped=dropped: np.delete(np.arange(k), dropped))
        wrong = call.wrong(result)
        assert np.array_equal(terms[0, ..., dropped] != 0, np.zeros((8, 8), bool) if wrong is None else wrong)


def test_only_an_allowance_accepts_a_rounding_unit():
    for allowance in (0, 4):
        call = call_of("8x8x64-f16_f32", allowance=allowance)
        result = np.nextafter(call.like_a_device(range), np.float32(np.inf))
        assert (call.wrong(result) is None) == bool(allowance)


def test_special_data_holds_what_it_promises_and_is_checked():
    call = call_of("16x16x16-f32_f32-data_special")
    lhs = call["lhs"]
    assert np.isnan(lhs).any() and np.isposinf(lhs).any() and np.isneginf(lhs).any()
    assert ((lhs != 0) & (np.abs(lhs) < np.finfo(np.float32).smallest_normal)).any()
    result = call.like_a_device(range)
    assert (
        call.wrong(np.nan_to_num(result, nan=0, posinf=np.inf, neginf=-np.inf)).sum()
        == np.isnan(result).sum()
    )
    assert call.wrong(np.where(np.isinf(result), -result, result)).sum() == np.isinf(result).sum() > 0


@pytest.mark.parametrize("name", ["f32", "f16", "bf16", "f8E4M3FN", "f8E5M2FNUZ"])
def test_narrowing_rounds_once(name):
    element = ELEMENTS[name]
    half = 2.0**-element.precision
    rounded = rounded_to(element, np.array([1 + half + 2.0**-50, 1 + half, 1 + 3 * half - 2.0**-50]))
    assert wide(rounded).tolist() == [1 + 2 * half, 1, 1 + 2 * half]


def test_blocks_cover_every_element(monkeypatch):
    monkeypatch.setattr(layout, "BLOCK_ELEMENTS", 20)
    call = call_of("batch_matmul-7x9x5-f32_f32-batch_3-init_bias-epilogue_tril")
    result = call.like_a_device(range)
    assert call.wrong(result) is None
    assert call.wrong(result + 1).all()


@seeded(100)
@given(st.sampled_from(["i4", "ui4"]), st.lists(st.integers(0, 63), min_size=1, max_size=9))
def test_packing_puts_low_bits_first(name, numbers):
    element = ELEMENTS[name]
    fields = [number % 2**element.bits for number in numbers * 4]
    signed = [
        field - 2**element.bits * (element.kind == "signed" and field >> (element.bits - 1))
        for field in fields
    ]
    packed = to_bytes(np.array(signed, dtype(element)), element).tobytes()
    assert packed == sum(field << (element.bits * i) for i, field in enumerate(fields)).to_bytes(
        len(fields) * element.bits // 8, "little"
    )


@pytest.mark.parametrize("name", [name for name, element in ELEMENTS.items() if not element.is_sub_byte])
def test_poison_is_nan_or_odd(name):
    element = ELEMENTS[name]
    values = poison(element).view(dtype(element))
    assert (values % 2 == 1).all() if element.is_integer else np.isnan(wide(values)).all()


def test_each_case_and_each_call_has_its_own_data_but_constants_stay():
    first, second = (call_of("8x8x8-f32_f32-weights_constant", repetition=each).inputs for each in (0, 1))
    assert not np.array_equal(first.values["lhs"], second.values["lhs"])
    assert first.constants() == second.constants()
    assert not np.array_equal(call_of("8x8x8-f32_f32")["lhs"], call_of("8x8x8-f32_f32-dt")["lhs"])


@pytest.mark.parametrize("place", [(0, 0), (10, 10), (19, 19)])
def test_the_window_keeps_its_size_and_shows_every_digit(place):
    call = call_of("20x20x20-f32_f32-data_identity_identity_zero")
    result = np.eye(20, dtype=np.float32)
    result[place] = np.nextafter(np.float32(1), np.float32(2))
    wrong = call.wrong(result)
    lines = describe_mismatch(Evaluator(call.inputs), call.result, result, wrong, size=5).splitlines()
    actual = lines[lines.index("actual:") + 1 : lines.index("lhs (M by K):")]
    assert [len(line.split()) for line in actual] == [5] + [6] * 5
    assert f"{1 + 2.0**-23!r}*" in "".join(actual)
    assert "1 of 400" in lines[0] and f"row {place[0]}, column {place[1]}" in lines[1]
    assert measure_mismatch(Evaluator(call.inputs), call.result, result, wrong).picture[
        place[0]
    ] == "0" * place[1] + "9" + "0" * (19 - place[1])


def test_minus_zero_equals_zero_and_nan_equals_no_number():
    call = call_of("3x3x3-f32_f32-data_zero_random_zero")
    assert call.wrong(np.full((3, 3), -0.0, np.float32)) is None
    assert call.wrong(np.full((3, 3), math.nan, np.float32)).all()
