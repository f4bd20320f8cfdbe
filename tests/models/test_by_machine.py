"""A sample of what `nox -s files` compares in full."""

import numpy as np
import pytest

from files.onnx_cases import run_onnx_cases
from files.round_trip import run_round_trip
from files.scalar_ops import run_scalar_ops


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def test_generated_cases_mean_the_same_when_they_are_read_back():
    assert run_round_trip("", every=61)


@pytest.mark.parametrize("op", ["arith.maximumf", "math.round", "arith.shrsi", "math.sin"])
def test_a_scalar_op_gives_what_iree_gives(op):
    assert run_scalar_ops(op)


def test_onnxs_own_cases_agree_in_each_opset():
    assert run_onnx_cases("", every=47)


def test_comparing_no_op_is_no_success():
    assert not run_scalar_ops("no such op")
