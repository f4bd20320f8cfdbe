"""Our reading of each frontend's ops, against their owner's implementation. `nox -s owners` runs this."""

import itertools
import os
import re
from dataclasses import replace

import numpy as np
import pytest

from matgate.bench.yardstick import library
from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.families.table import parse_id
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.mlir.function import write_function
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.reference import reference_for
from support.owners import OWNERS

FOLDER = SuitesFolder()
SHIPPED = [
    case for case in load_cases(["full"], FOLDER, FOLDER.runner("cpu"), "cases") if case["dialect"] in OWNERS
]
# The ops that no shipped case has.
OTHERS = [
    "5x6x7-f32_f32-after_relu.softmax2.silu.gelu.tril.quantize-form_generic",
    "matvec-5x1x7-f32_f32-form_explicit",
    "dot-1x1x7-f32_f32-form_explicit",
    "batch_matmul-5x6x7-f32_f32-batch_2-form_explicit",
]
CASES = SHIPPED + [parse_id(f"{case_id}-dialect_{dialect}") for case_id in OTHERS for dialect in OWNERS]
MOST_TERMS = {"stablehlo": 6_000}  # Its interpreter is slow.


def as_small_as_needed(case):
    """With sizes that the owner gets through quickly."""
    candidates = [
        case,
        *(
            case.with_axes(shapes=shapes)
            for shapes in reversed(list(case.family.axes["shapes"].simplifiers[0](case)))
        ),
    ]
    meaningful = [each for each in candidates if not each.family.why_meaningless(each)]
    most = MOST_TERMS.get(case["dialect"], 1_000_000)
    return next((each for each in meaningful if each.outline.terms <= most), meaningful[-1])


def text_of(case):
    program = case.program()
    return write_function(program, "3.14.0", next(draw_calls(program)).constants()).text


def with_even_zero_point(inputs):
    """With an odd one, the evaluator's QLinearConv rounds ties unlike ONNX's other ops, and ONNX Runtime."""
    return replace(inputs, values={**inputs.values, "output_zero": inputs.values["output_zero"] // 2 * 2})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", dict.fromkeys(map(as_small_as_needed, CASES)), ids=lambda case: case.id)
def test_the_owner_computes_what_the_graph_says(case):
    text = text_of(case)
    run = OWNERS[case["dialect"]](text)
    calls = list(draw_calls(case.program()))
    first_extra = itertools.islice((inputs for inputs in calls if inputs.is_extra), 1)
    for inputs in [calls[0], *first_extra]:
        if "onnx.QLinearConv" in text:
            inputs = with_even_zero_point(inputs)
        graph, reference = inputs.graph, reference_for(inputs)
        results = run([inputs.values[tensor.name] for tensor in graph.arguments])
        for tensor, result in zip(graph.results, map(np.asarray, results), strict=True):
            assert result.shape == tensor.shape
            assert find_wrong(reference, tensor, result) is None


def test_these_cases_have_every_op_that_is_written():
    written = set(re.findall(r"[\w.]+", " ".join(map(text_of, CASES))))
    prefixes = {"onnx": "onnx.", "torch": "torch.aten.", "stablehlo": ""}
    scalar = {
        prefixes[dialect] + name.split()[0]
        for op in SCALAR_OPS.values()
        for dialect, name in op.frontends.items()
    }
    quantized = "MatMulInteger", "QLinearMatMul", "ConvInteger", "QLinearConv", "DequantizeLinear"
    assert scalar | {f"onnx.{name}" for name in (*quantized, "Gemm", "Einsum", "Attention")} <= written


def test_torch_times_a_product_in_its_own_types_and_layout():
    products = [
        parse_id(case_id).program().graph.contractions[0].as_matrix_product
        for case_id in ("32x64x128-f32_f32-layout_nt", "32x64x128-i8_i32-layout_tn", "32x64x128-i4_i32")
    ]
    assert [product.transposed for product in products] == [(False, True), (True, False), (False, False)]
    with library("cpu", os.environ) as measure:
        assert [measure(product) is not None for product in products] == [True, True, False]
