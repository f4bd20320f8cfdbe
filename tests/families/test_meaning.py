"""What each family's axes mean, against NumPy called directly."""

import itertools
import math

import numpy as np
import pytest

from matgate.families.links import LINKS
from matgate.families.table import make_case, parse_id
from matgate.oracle.plans.calls import PlannedCalls
from matgate.oracle.reference import reference_for


def evaluated(case_id):
    """The inputs as doubles, and the reference's results."""
    inputs = PlannedCalls(parse_id(case_id).program(), allowance=0).real_call()
    reference = reference_for(inputs)
    results = [reference.estimate(result, {}).values for result in inputs.graph.results]
    return {name: values.astype(float) for name, values in inputs.values.items()}, results


def assert_close(actual, expected, tolerance=1e-6):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=tolerance * np.abs(expected).max())


def softmax(values, axis=-1):
    powers = np.exp(values - values.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def gelu(values):
    return values * (1 + np.vectorize(math.erf)(values / math.sqrt(2))) / 2


def silu(values):
    return values / (1 + np.exp(-values))


def quantized(values, given, lowest=-128):
    return np.clip(np.rint(values / given["output_scale"]) + given["output_zero"], lowest, lowest + 255)


# What each step makes of a matrix of 6x12.
CONSUMERS = {
    "transpose": lambda x, given: x.T,
    "slice": lambda x, given: x[:, 1:-2],
    "stridedslice2": lambda x, given: x[1::2],
    "reverse2": lambda x, given: x[::-1],
    "pad": lambda x, given: np.pad(x, [(0, 0), (1, 2)]),
    "concat2": lambda x, given: np.vstack([x, given["appended"]]),
    "broadcast": lambda x, given: np.stack([x] * 5),
    "broadcast1": lambda x, given: np.stack([x] * 5, axis=-1),
    "reshape": lambda x, given: x.reshape(6, 3, 4),
    "flatten": lambda x, given: x.ravel(),
    "gather": lambda x, given: x[given["indices"].astype(int)],
    "tril": lambda x, given: np.tril(x),
    "upcast": lambda x, given: x,
    "downcast": lambda x, given: x,
    "bias2": lambda x, given: x + given["offsets"][:, None],
    "scale": lambda x, given: x * given["factors"],
    "residual": lambda x, given: x + given["residual"],
    "relu": lambda x, given: np.maximum(x, 0),
    "gelu": lambda x, given: gelu(x),
    "silu": lambda x, given: silu(x),
    "softmax2": lambda x, given: softmax(x, axis=0),
    "square": lambda x, given: x * x,
    "sum": lambda x, given: x.sum(axis=1),
    "keep.relu": lambda x, given: np.maximum(x, 0),
    "quantize": quantized,
    "quantize.dequantize": lambda x, given: (
        (quantized(x, given) - given["input_zero"]) * given["input_scale"]
    ),
}
# What each makes an LHS of 6x8 from.
PRODUCERS = {
    "transpose.tril": lambda x, given: np.tril(x.T),
    "slice2.reverse": lambda x, given: x[1:-2, ::-1],
    "stridedslice": lambda x, given: x[:, 1::2],
    "pad2.transpose": lambda x, given: np.pad(x, [(1, 2), (0, 0)]).T,
    "concat": lambda x, given: np.hstack([x, given["appended"]]),
    "broadcast": lambda x, given: np.stack([x] * 6),
    "reshape": lambda x, given: x.reshape(6, 8),
    "flatten": lambda x, given: x.reshape(6, 8),
    "gather1": lambda x, given: x[:, given["indices"].astype(int)],
}


def test_every_step_is_here():
    assert {name.rstrip("12") for chain in CONSUMERS for name in chain.split(".")} == set(LINKS)


@pytest.mark.parametrize("chain", CONSUMERS)
def test_a_step_after_the_product(chain):
    given, results = evaluated(f"6x12x8-f32_f32-after_{chain}")
    product = given["lhs"] @ given["rhs"]
    assert_close(results[0], CONSUMERS[chain](product, given))
    if chain.startswith("keep"):
        assert_close(results[1], product)


@pytest.mark.parametrize("chain", PRODUCERS)
def test_steps_before_the_product(chain):
    given, [result] = evaluated(f"6x12x8-f32_f32-left_{chain}")
    assert_close(result, PRODUCERS[chain](given["lhs"], given) @ given["rhs"])


@pytest.mark.parametrize("types", ["ui8_i4_f32", "ui8_i4_i32"])
def test_dequantising_before_and_rescaling_after_mean_the_same(types):
    given, [result] = evaluated(f"3x4x16-{types}-layout_nt-scales_channel_group8-zeropoints_tensor_group8")
    lhs = (given["lhs"] - given["lhs_zero"]) * given["lhs_scale"][:, None]
    rhs = (given["rhs"] - given["rhs_zero"].repeat(8, axis=1)) * given["rhs_scale"].repeat(8, axis=1)
    assert_close(result, lhs @ rhs.T)


def test_a_requantised_product_adds_its_bias_before_the_scales():
    given, [result] = evaluated("5x7x9-ui8_i8_i32-init_bias-scales_tensor_channel-after_quantize")
    total = (given["lhs"] @ given["rhs"] + given["acc"]) * given["lhs_scale"] * given["rhs_scale"]
    assert_close(result, quantized(total, given, lowest=0))


def test_an_einsum_has_its_sizes_in_the_order_of_its_letters():
    given, [result] = evaluated("einsum-2x3x4x5x6-f32_f32-equation_bhmk_bnhk_bmhn")
    assert result.shape == (2, 4, 3, 6)
    assert_close(result, np.einsum("bhmk,bnhk->bmhn", given["lhs"], given["rhs"]))


def test_the_layers():
    given, [result] = evaluated("gated_mlp-3x7x5-f32_f32-layout_nt")
    gate, up, down = (given[f"{name}_weights"].T for name in ("gate", "up", "down"))
    assert_close(result, (silu(given["tokens"] @ gate) * (given["tokens"] @ up)) @ down)
    given, results = evaluated("qkv-3x7x5-f32_f32")
    for name, result in zip(("query", "key", "value"), results, strict=True):
        assert_close(result, given["tokens"] @ given[f"{name}_weights"])


@pytest.mark.parametrize("groups", ["1", "2", "depthwise"])
@pytest.mark.parametrize(
    ("layout", "image_order", "filter_order"),
    [("nchw", "nchw", "fchw"), ("nhwc", "nhwc", "hwcf"), ("nhwc_fhwc", "nhwc", "fhwc")],
)
def test_a_convolution_pads_with_its_zero_point(layout, image_order, filter_order, groups):
    axes = f"kernel_2x3-stride_2x1-dilation_1x2-padding_same-groups_{groups}-layout_{layout}-init_bias"
    given, [result] = evaluated(f"conv-2x5x6x4x8-ui8_i8_i32-{axes}-zeropoints_tensor_channel")
    image = np.einsum(f"{image_order}->nchw", given["image"]) - given["lhs_zero"]
    image = np.pad(image, [(0, 0), (0, 0), (0, 1), (2, 2)])
    weights = np.einsum(f"{filter_order}->fchw", given["filter"]) - given["rhs_zero"][:, None, None, None]
    channels = weights.shape[1]
    expected = np.zeros((2, 8, 3, 6))
    for f, h, w in itertools.product(range(8), range(3), range(6)):
        first = f // (8 * channels // 4) * channels
        window = image[:, first : first + channels, 2 * h : 2 * h + 2, w : w + 5 : 2]
        expected[:, f, h, w] = given["acc"][f] + (window * weights[f]).sum(axis=(1, 2, 3))
    assert np.array_equal(
        np.einsum(f"{image_order}->nchw", result), expected.astype(np.int64).astype(np.int32)
    )


@pytest.mark.parametrize("mask", ["none", "causal", "boolean", "additive"])
def test_attention_shares_each_key_among_neighbouring_heads(mask):
    given, [result] = evaluated(f"attention-2x4x3x5x16x6-f32_f32-gqa_2-mask_{mask}")
    key, value = (given[name].repeat(2, axis=1) for name in ("key", "value"))
    scores = given["query"] @ key.mT / 4
    if mask == "additive":
        scores += given["mask"][:, None]
    elif mask != "none":
        scores = np.where(given.get("mask", np.tri(3, 5)), scores, -np.inf)
    assert_close(result, softmax(scores) @ value)


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ({"left": "Transpose + SLICE1", "after": "gather1"}, "left_transpose.slice-after_gather1"),
        ({"scales": "none_channel", "types": "f16_i8_f32"}, "f16_i8_f32-scales_channel"),
        ({"op": "einsum", "equation": "mk, kn -> mn"}, "equation_mk_kn_mn"),
        (
            {"op": "conv", "shapes": "1x8x8x4x4", "kernel": "3x3", "stride": "2X2", "groups": "4"},
            "f32-stride_2-groups_depthwise",
        ),
        ({"op": "attention", "shapes": "1x1x2x2x8x8", "scale": "1.250e-1"}, "1x1x2x2x8-f32_f32-scale_0.125"),
    ],
)
def test_a_case_has_one_spelling(typed, spelt):
    case = make_case({"shapes": "8x8x8", "types": "f32_f32"} | typed)
    assert case.id.endswith(spelt)
    assert parse_id(case.id).axes == case.axes


@pytest.mark.parametrize(
    ("case_id", "reason"),
    [
        ("8x8x8-i8_i32-after_gelu", "gelu needs floats"),
        ("8x8x8-f32_f32-scales_tensor", "no operand of f32_f32 can have scales"),
        ("8x8x40-i8_f32-scales_group32", "multiple of 32"),
        ("8x8x8-i4_i32-dialect_onnx", "onnx takes no i4"),
        ("conv-1x2x2x4x4-f32_f32", "larger than the padded image"),
        ("conv-1x8x8x4x6-f32_f32-groups_4", "4 groups do not divide"),
        ("attention-1x3x2x2x8-f32_f32-gqa_2", "does not divide the heads"),
        ("einsum-2x3-f32_f32-equation_mk_kn_mn", "sizes for m, k, n"),
    ],
)
def test_a_combination_without_a_meaning_says_why(case_id, reason):
    with pytest.raises(ValueError, match=reason):
        parse_id(case_id)


@pytest.mark.parametrize("variant", ["left_over", "scales", "dialect_onnx", "stride_2"])
def test_a_variant_may_start_with_the_name_of_such_an_axis(variant):
    for axes in {"shapes": "8x8x8"}, {"op": "conv", "shapes": "1x8x8x4x4"}:
        case = make_case(axes | {"types": "f32_f32"}, variant)
        assert (parse_id(case.id).variant, parse_id(case.id).axes) == (variant, case.axes)
