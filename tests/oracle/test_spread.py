"""Measured tolerances: what they accept, what they refuse, and that they must have teeth."""

from dataclasses import replace

import numpy as np
import pytest

from matgate.families.table import parse_id
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.inputs import NoBound
from matgate.oracle.plans.calls import PlannedCalls
from matgate.oracle.reference import reference_for
from matgate.oracle.teeth import Teeth
from support.faults import ROUNDS_F32


def real_call(case_id):
    return PlannedCalls(parse_id(case_id).program(), allowance=0).real_call()


def settled(inputs):
    reference = reference_for(inputs)
    reference.settle()
    return reference


def is_accepted(inputs, result):
    return find_wrong(reference_for(inputs), inputs.graph.results[0], result) is None


@pytest.mark.parametrize(
    "case_id",
    [
        "21x19x37-f32_f32-left_transpose.tril-after_bias.relu",
        "21x19x64-f16_i4_f32-layout_nt-scales_group32-zeropoints_group32",
        "21x19x37-ui8_i8_i32-init_bias-scales_tensor_channel-zeropoints_tensor-after_quantize",
        "conv-2x9x8x4x8-bf16_bf16-padding_1",
        "qkv-5x16x24-f16_f32",
    ],
)
def test_the_dense_calls_are_exact_where_the_steps_allow(case_id):
    for inputs in draw_calls(parse_id(case_id).program()):
        estimate = reference_for(inputs).estimate(inputs.graph.results[0], {})
        assert estimate.values.any()
        assert inputs.is_extra or estimate.error is None


def test_a_softmax_is_one_hot_in_some_call():
    calls = draw_calls(parse_id("attention-1x2x19x37x24-f32_f32").program())
    errors = (settled(inputs).estimate(inputs.graph.results[0], {}).error for inputs in calls)
    assert max(np.mean(error == 0) for error in errors) > 0.9


@pytest.mark.parametrize(("operands", "is_right"), [(np.float32, True), (np.float16, False)])
def test_attention_in_f32_is_right_and_from_f16_is_not(operands, is_right):
    inputs = real_call("attention-2x3x19x37x16-f32_f32")
    query, key, value = (values.astype(operands).astype(np.float32) for values in inputs.values.values())
    powers = np.exp2((query * np.float32(np.log2(np.e) / 4)) @ key.mT)
    assert is_accepted(inputs, powers @ value / powers.sum(-1, keepdims=True)) == is_right


def test_a_quantised_value_may_go_either_way_only_beside_a_tie():
    inputs = real_call("1x2x1-f32_f32-after_quantize")
    values = {"lhs": [[1 / 3]], "rhs": [[7.5, 7.2]], "output_scale": 1, "output_zero": 0}
    inputs = replace(
        inputs, values={name: np.array(each, inputs.values[name].dtype) for name, each in values.items()}
    )
    accepted = {pair for pair in np.ndindex(5, 5) if is_accepted(inputs, np.array([pair], np.int8))}
    assert {(2, 2), (3, 2)} <= accepted <= {(2, 2), (3, 2), (4, 2)}


def test_a_tolerance_reaches_the_last_bit_of_an_i64():
    inputs = real_call("1x1x1-i8_i64-init_acc-right_quantize")
    start = 2**62 + 1
    values = {"lhs": [[1]], "rhs": [[2.5]], "output_scale": 1 - 2**-24, "output_zero": 0, "acc": [[start]]}
    inputs = replace(
        inputs, values={name: np.array(each, inputs.values[name].dtype) for name, each in values.items()}
    )
    accepted = {term for term in range(9) if is_accepted(inputs, np.array([[start + term]]))}
    assert {2, 3} <= accepted <= {2, 3, 4}


def test_equal_values_may_all_round_one_way():
    inputs = real_call("attention-1x1x64x27x4-f16_f32-after_sum2")
    ones = {name: np.ones_like(each) for name, each in inputs.values.items()}
    rounded = 64 * 27 * np.float32(np.float16(1 / 27))
    assert is_accepted(replace(inputs, values=ones), np.full((1, 1, 4), rounded))
    assert not is_accepted(replace(inputs, values=ones), np.full((1, 1, 4), np.float32(63)))


def test_no_operand_overflows_the_accumulator_that_it_is_cast_to():
    calls = draw_calls(parse_id("2x3x4-bf16_f16-right_scale-after_residual").program())
    assert (
        max(np.abs(inputs.values["lhs"].astype(float)).max() for inputs in calls) <= np.finfo(np.float16).max
    )


def test_each_bit_of_a_zero_point_takes_both_values():
    calls = draw_calls(parse_id("64x64x512-i8_i32-zeropoints_tensor_none").program())
    zeros = [inputs.values["lhs_zero"].item() for inputs in calls]
    assert (np.bitwise_and.reduce(zeros), np.bitwise_or.reduce(zeros)) == (0, -1)


def test_a_value_that_overflows_leaves_no_bound():
    inputs = real_call("2x2x2-f16_f16-after_square")
    with pytest.raises(NoBound):
        settled(replace(inputs, values={name: np.abs(each) * 100 for name, each in inputs.values.items()}))


def test_a_tolerance_that_hides_a_term_has_no_teeth():
    case_id = "2x2x3000-bf16_bf16-after_transpose"
    teeth = Teeth()
    teeth.try_on(reference_for(real_call(case_id)))
    assert "would accept a result" in teeth.complaint
    for inputs in draw_calls(parse_id(case_id).program()):
        teeth.try_on(reference_for(inputs))
    assert teeth.complaint is None


def test_such_a_case_has_no_verdict(matgate, write):
    runner = "extends: cpu\nvariants: {sloppy: {rounding_units: {f32_f32: 100000000}}}"
    write("mine/runners/own.yaml", runner)
    run = matgate("run", "4x4x4-f32_f32-after_gelu-sloppy", "--suites", "mine", "--runner", "own")
    assert run.code == 3
    assert "no verdict: the tolerance of every call would accept" in run.output


def test_lost_precision_fails_in_every_family_and_dialect(matgate):
    cases = [
        "21x19x37-f32_f32-left_gelu-after_silu",
        "21x19x64-f32_i8_f32-scales_channel",
        "gated_mlp-5x24x16-f32_f32-dialect_torch",
        "attention-1x2x19x37x16-f32_f32-dialect_stablehlo",
        "einsum-2x3x5x8x7-f32_f32-equation_bhmk_bnhk_bmhn-dialect_onnx",
    ]
    assert set(matgate("run", *cases).outcomes.values()) == {("pass", None)}
    assert set(matgate("run", *cases, f"--flag={ROUNDS_F32}").outcomes.values()) == {("fail", "compare")}
