"""What the reader makes of each kind of op, against NumPy and without running IREE."""

import numpy as np
import pytest

from matgate.models.lowering import Lowering
from matgate.models.owners.linalg import LinalgOwner
from matgate.models.reading.arguments import parse_arguments, signature_of
from matgate.models.reading.syntax import parse_module
from matgate.models.reference.trace import Trace, Unsuitable
from matgate.packages.resolve import resolve

X = np.arange(-5.0, 7.0).reshape(3, 4)
ROWS = """indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
    iterator_types = ["parallel", "reduction"]"""


@pytest.fixture
def evaluate(cache, tmp_path):
    def run(body, shape):
        kind = f"tensor<{''.join(f'{size}x' for size in shape)}f32>"
        path = tmp_path / "case.mlir"
        path.write_text(f"""!x = tensor<3x4xf32>\n!r = {kind}
            func.func @f(%x: !x) -> !r {{
              %zero = arith.constant 0.0 : f32
              %empty = tensor.empty() : !r
              %zeros = linalg.fill ins(%zero : f32) outs(%empty : !r) -> !r
              {body}
              return %r : !r
            }}""")
        module = parse_module(Lowering(resolve("installed", cache).compiler, tmp_path).generic(path))
        arguments = parse_arguments(signature_of(module.functions["f"])[0], [f"3x4={X.tolist()}"])
        trace = Trace(is_drawn=False)
        trace.argument(arguments[0].values, arguments[0].element)
        trace.finish(LinalgOwner(module, "f", arguments, written=[]).run(trace))
        return trace.results[0].array

    return run


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = linalg.transpose ins(%x : !x) outs(%empty : !r) permutation = [1, 0]", X.T),
        ("%r = tensor.extract_slice %x[1, 0] [1, 2] [1, 2] : !x to !r", X[1, ::2]),
        (
            "%r = tensor.insert_slice %x into %zeros[1, 0] [3, 4] [1, 1] : !x into !r",
            np.pad(X, [(1, 0), (0, 0)]),
        ),
        ("%r = tensor.concat dim(1) %x, %x : (!x, !x) -> !r", np.hstack([X, X])),
        ("%r = tensor.collapse_shape %x [[0, 1]] : !x into !r", X.ravel()),
        (
            "%r = linalg.softmax dimension(0) ins(%x : !x) outs(%empty : !r) -> !r",
            np.exp(X) / np.exp(X).sum(0),
        ),
        (
            """%r = linalg.pack %x padding_value(%zero : f32) inner_dims_pos = [0] inner_tiles = [2]
                into %empty : !x -> !r""",
            np.pad(X, [(0, 1), (0, 0)]).reshape(2, 2, 4).transpose(0, 2, 1),
        ),
        (
            """%ones = arith.constant dense<1.0> : tensor<2x2xf32>
            %r = linalg.conv_2d ins(%x, %ones : !x, tensor<2x2xf32>) outs(%zeros : !r) -> !r""",
            X[:-1, :-1] + X[1:, :-1] + X[:-1, 1:] + X[1:, 1:],
        ),
        (
            f"""%r = linalg.generic {{{ROWS}}} ins(%x : !x) outs(%zeros : !r) {{
            ^bb0(%value: f32, %out: f32):
              %larger = arith.cmpf ugt, %value, %out : f32
              %chosen = arith.select %larger, %value, %out : f32
              linalg.yield %chosen : f32
            }} -> !r""",
            X.max(axis=1, initial=0),
        ),
        (
            """%r = tensor.generate {
            ^bb0(%i: index):
              %row = affine.apply affine_map<(i) -> (i mod 3)>(%i)
              %column = affine.apply affine_map<(i) -> (3 - i floordiv 2)>(%i)
              %value = tensor.extract %x[%row, %column] : !x
              tensor.yield %value : f32
            } : !r""",
            X[np.arange(6) % 3, 3 - np.arange(6) // 2],
        ),
        (
            """%whole = arith.fptosi %x : !x to tensor<3x4xi8>
            %r = arith.uitofp %whole : tensor<3x4xi8> to !r""",
            X % 256,
        ),
        (
            """%c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %c3 = arith.constant 3 : index
            %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %zeros) -> !r {
              %next = arith.subf %sum, %x : !r
              scf.yield %next : !r
            }""",
            -3 * X,
        ),
    ],
)
def test_an_op_means_what_numpy_says(evaluate, body, expected):
    np.testing.assert_allclose(evaluate(body, expected.shape), expected, rtol=1e-6)


def test_a_result_that_nothing_wrote_has_no_reference(evaluate):
    with pytest.raises(Unsuitable, match="never written"):
        evaluate("%r = tensor.insert_slice %x into %empty[0, 0] [3, 4] [1, 1] : !x into !r", (4, 4))
