"""Quantised ONNX ops on which ONNX's evaluator is wrong."""

import numpy as np
import onnx
import pytest

from matgate.graphs.elements import ELEMENTS
from matgate.models.owners.onnx.owner import OnnxOwner
from matgate.models.reference.trace import Trace
from support.functions import save_op

ONE = np.float32(1)
ZERO = np.uint8(0)


def evaluate(path, argument):
    trace = Trace(is_drawn=False)
    trace.argument(argument, ELEMENTS["ui8"])
    [result] = OnnxOwner(onnx.load(path)).run(trace)
    return result.array


def halving_convolution(path, image):
    weights = np.ones((1,) * image.ndim, np.uint8)
    return save_op(path, "QLinearConv", image, [ONE, ZERO, weights, ONE, ZERO, 2 * ONE, np.uint8(201)])


@pytest.mark.parametrize("shape", [(1, 1, 4), (1, 1, 2, 2), (1, 1, 1, 2, 2)])
def test_a_convolution_rounds_before_it_adds_the_zero_point(tmp_path, shape):
    image = np.array([1, 3, 4, 255], np.uint8).reshape(shape)
    result = evaluate(halving_convolution(tmp_path / "conv.onnx", image), image)
    assert result.ravel().tolist() == [201, 203, 203, 255]


def test_such_ties_are_not_held_against_iree(matgate, tmp_path):
    model = halving_convolution(tmp_path / "conv.onnx", np.zeros((1, 1, 8, 8), np.uint8))
    assert list(matgate("run", model).outcomes.values()) == [("pass", None)]


def test_a_vector_of_the_left_side_has_a_value_for_each_row(tmp_path):
    lhs = np.full((2, 2), 10, np.uint8)
    identity = np.eye(2, dtype=np.uint8)
    zeros = np.array([1, 2], np.uint8)
    scales = np.array([1, 3], np.float32)
    integer = save_op(tmp_path / "a.onnx", "MatMulInteger", lhs, [identity, zeros], result=np.int32(lhs))
    linear = save_op(
        tmp_path / "b.onnx", "QLinearMatMul", lhs, [scales, zeros, identity, ONE, ZERO, ONE, ZERO]
    )
    assert evaluate(integer, lhs).tolist() == [[9, 9], [8, 8]]
    assert evaluate(linear, lhs).tolist() == [[9, 9], [24, 24]]
