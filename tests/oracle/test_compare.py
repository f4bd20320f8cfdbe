"""What is accepted, and how a mismatch is told."""

import math

import numpy as np
import pytest

from matgate.oracle import layout
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.mismatch import combined, measure_mismatch
from matgate.oracle.window import describe_mismatch
from support.plain import calls_of


@pytest.mark.parametrize("k", [8, 256, 4096])
@pytest.mark.parametrize("types", ["bf16_bf16", "f16_f16", "f32_f32"])
def test_the_bound_for_real_data_has_teeth(types, k):
    call = calls_of(f"4x16x{k}-{types}-data_real")[-1]
    without_last = call.like_a_device(lambda k: range(k - 1))
    has_the_last = call.terms()[0, ..., -1] != 0
    assert call.wrong(without_last)[has_the_last].mean() > 0.5
    assert call.wrong(np.zeros_like(without_last)).mean() > 0.5


@pytest.mark.parametrize("k", [16, 1000])
@pytest.mark.parametrize("types", ["f16_f32", "f16_f16", "bf16_bf16"])
def test_an_allowance_never_covers_a_dropped_term(types, k):
    for call in calls_of(f"8x8x{k}-{types}", allowance=4):
        for dropped in (0, k // 2, k - 1):
            wrong = call.wrong(
                call.like_a_device(lambda k, dropped=dropped: np.delete(np.arange(k), dropped))
            )
            had_the_term = call.terms()[0, ..., dropped] != 0
            assert np.array_equal(had_the_term, np.zeros((8, 8), bool) if wrong is None else wrong)


@pytest.mark.parametrize("allowance", [0, 4])
def test_only_an_allowance_accepts_a_rounding_unit(allowance):
    call = calls_of("8x8x64-f16_f32", allowance=allowance)[0]
    result = np.nextafter(call.like_a_device(), np.float32(np.inf))
    assert (call.wrong(result) is None) == bool(allowance)


def test_blocks_cover_every_element(monkeypatch):
    monkeypatch.setattr(layout, "BLOCK_ELEMENTS", 20)
    call = calls_of("batch_matmul-7x9x5-f32_f32-batch_3-init_bias-epilogue_tril")[0]
    result = call.like_a_device()
    assert call.wrong(result) is None
    assert call.wrong(result + 1).all()


def test_minus_zero_equals_zero_and_nan_equals_no_number():
    call = calls_of("3x3x3-f32_f32-data_zero_random_zero")[0]
    assert call.wrong(np.full((3, 3), -0.0, np.float32)) is None
    assert call.wrong(np.full((3, 3), math.nan, np.float32)).all()


def spoilt_identity(place, value):
    call = calls_of("20x20x20-f32_f32-data_identity_identity_zero")[0]
    result = np.eye(20, dtype=np.float32)
    result[place] = value
    return Evaluator(call.inputs), call.result, result, call.wrong(result)


@pytest.mark.parametrize("place", [(0, 0), (10, 10), (19, 19)])
def test_the_window_keeps_its_size_and_shows_the_last_bit(place):
    spoilt = spoilt_identity(place, 1 + 2.0**-23)
    lines = describe_mismatch(*spoilt, size=5).splitlines()
    actual = lines[lines.index("actual:") + 1 : lines.index("lhs (M by K):")]
    assert [len(line.split()) for line in actual] == [5] + [6] * 5
    assert "1.0000001*" in "".join(actual)
    assert "1 of 400" in lines[0] and f"row {place[0]}, column {place[1]}" in lines[1]
    assert measure_mismatch(*spoilt).picture[place[0]] == "0" * place[1] + "9" + "0" * (19 - place[1])


def test_a_wrong_answer_is_made_of_all_its_calls():
    first, second = (measure_mismatch(*spoilt_identity((0, column), 3 + column)) for column in (0, 2))
    both = combined({0: first, 1: second})
    assert (both.picture[0][:4], both.largest_error) == ("9090", 5)
    assert len({both.digest, combined({0: first}).digest, combined({1: first}).digest}) == 3
