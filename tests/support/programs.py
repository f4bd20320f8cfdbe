"""Small files of the kinds that people attach to reports."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MATMUL = """
func.func @product(%a: tensor<3x5xf32>, %b: tensor<5x2xf32>) -> tensor<3x2xf32> {
  %start = arith.constant dense<0.0> : tensor<3x2xf32>
  %sum = linalg.matmul ins(%a, %b : tensor<3x5xf32>, tensor<5x2xf32>) outs(%start : tensor<3x2xf32>) -> tensor<3x2xf32>
  return %sum : tensor<3x2xf32>
}
"""
DYNAMIC = """
func.func @scaled(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %scale: f32) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %n = tensor.dim %b, %c1 : tensor<?x?xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%m, %n) : tensor<?x?xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %sum = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%start : tensor<?x?xf32>) -> tensor<?x?xf32>
  %scales = linalg.fill ins(%scale : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %scaled = arith.mulf %sum, %scales : tensor<?x?xf32>
  return %sum, %scaled : tensor<?x?xf32>, tensor<?x?xf32>
}
"""
TWO_LAYERS = """
!x = tensor<6x8xf32>
!w = tensor<8x8xf32>
util.global private @weights = dense_resource<weights> : !w
util.func private @layer(%x: !x, %w: !w) -> !x {
  %start = arith.constant dense<0.0> : !x
  %sum = linalg.matmul ins(%x, %w : !x, !w) outs(%start : !x) -> !x
  %active = math.tanh %sum : !x
  util.return %active : !x
}
util.func public @model(%x: !x, %w: !w) -> !x {
  %weights = util.global.load @weights : !w
  %first = util.call @layer(%x, %weights) : (!x, !w) -> !x
  %second = util.call @layer(%first, %w) : (!x, !w) -> !x
  util.return %second : !x
}
{-# dialect_resources: { builtin: { weights: "0x04000000WEIGHTS" } } #-}
""".replace("WEIGHTS", np.linspace(-0.3, 0.3, 64, dtype=np.float32).tobytes().hex())
STABLEHLO = """
func.func @main(%a: tensor<3x5xf32>, %b: tensor<5x2xf32>) -> tensor<3x2xf32> {
  %sum = stablehlo.dot %a, %b : (tensor<3x5xf32>, tensor<5x2xf32>) -> tensor<3x2xf32>
  return %sum : tensor<3x2xf32>
}
"""
TOSA = """
func.func @main(%a: tensor<1x3x5xf32>, %b: tensor<1x5x2xf32>) -> tensor<1x3x2xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %sum = tosa.matmul %a, %b, %zero, %zero : (tensor<1x3x5xf32>, tensor<1x5x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x2xf32>
  return %sum : tensor<1x3x2xf32>
}
"""
SUMMING_UP = """
func.func @running(%a: tensor<4xi32>) -> tensor<4xi32> {
  %empty = tensor.empty() : tensor<4xi32>
  %total = tensor.empty() : tensor<i32>
  %sums:2 = "iree_linalg_ext.scan"(%a, %empty, %total) <{dimension = 0 : i64, inclusive = true}> ({
  ^bb0(%x: i32, %y: i32):
    %sum = arith.addi %x, %y : i32
    iree_linalg_ext.yield %sum : i32
  }) : (tensor<4xi32>, tensor<4xi32>, tensor<i32>) -> (tensor<4xi32>, tensor<i32>)
  return %sums#0 : tensor<4xi32>
}
"""


def save_onnx_model(path, layers=2):
    """Each layer is a projection, attention and a normalisation, on a dynamic number of rows."""
    generator = np.random.default_rng(0)
    nodes, weights, value = [], [], "x"
    for layer in range(layers):

        def node(kind, *inputs, layer=layer, **attributes):
            name = f"layer{layer}/{kind}{len(nodes)}"
            nodes.append(helper.make_node(kind, inputs, [name], name=name, **attributes))
            return name

        def weight(*shape):
            values = generator.normal(0, 0.2, shape).astype(np.float32)
            weights.append(numpy_helper.from_array(values, f"weight{len(weights)}"))
            return weights[-1].name

        projected = node("Add", node("MatMul", value, weight(24, 24)), weight(24))
        scores = node("Softmax", node("MatMul", projected, node("Transpose", value)))
        mixed = node("Reshape", node("MatMul", scores, value), node("Shape", value))
        value = node("LayerNormalization", mixed, weight(24))
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", 24])] for name in ("x", value)]
    graph = helper.make_graph(nodes, "model", *ends, initializer=weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path
