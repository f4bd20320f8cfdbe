"""Each kind of step against plain loops, or against NumPy called directly."""

import itertools

import numpy as np
import pytest

from matgate.devices.device import Buffer
from matgate.execute.checking import judge_results
from matgate.graphs.elements import ELEMENTS
from matgate.graphs.graph import Graph
from matgate.graphs.scalars import Cast, Constant, Read, apply
from matgate.graphs.steps import Contraction, Map, Rearrangement, Reduction
from matgate.graphs.tensor import Tensor
from matgate.oracle import layout
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Accuracy, Inputs, NoBound
from matgate.oracle.numbers import dtype

F32, I8, I32 = ELEMENTS["f32"], ELEMENTS["i8"], ELEMENTS["i32"]


def tensor(name, element=F32, **sizes):
    return Tensor(name, element, tuple(sizes), tuple(sizes.values()))


def inputs_for(steps, results=None, accuracy=None):
    """Small whole numbers for all that no step makes."""
    made = [step.result for step in steps]
    given = tuple(dict.fromkeys(each for step in steps for each in step.inputs if each not in made))
    chance = np.random.default_rng(0)
    values = {each.name: chance.integers(-9, 10, each.shape).astype(dtype(each.element)) for each in given}
    graph = Graph(given, tuple(steps), tuple(results or made[-1:]))
    return Inputs(graph, values, accuracy or Accuracy(sums_are_exact=True))


def evaluate(*steps):
    """The inputs, and the last step's result, which is put together from blocks."""
    inputs = inputs_for(steps)
    evaluator, wanted = Evaluator(inputs), steps[-1].result
    result = np.zeros(wanted.shape, dtype(wanted.element))
    for region in layout.blocks(wanted):
        layout.take(result, wanted.dims, region)[...] = evaluator.estimate(wanted, region).values
    return inputs.values, result


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(layout, "BLOCK_ELEMENTS", 5)


def product(name="sum", lhs=None, element=F32):
    lhs = lhs or tensor("a", m=3, k=4)
    rhs = tensor(f"{name}_rhs", lhs.element, k=4, n=5)
    return Contraction(result=tensor(name, element, m=3, n=5), loops=("m", "n", "k"), lhs=lhs, rhs=rhs)


@pytest.mark.parametrize(("operand", "acc"), [(F32, F32), (I8, I32)])
def test_a_window_makes_a_convolution(operand, acc):
    step = Contraction(
        result=tensor("out", acc, h=4, f=3),
        loops=("h", "f", "r", "c"),
        lhs=tensor("image", operand, y=13, c=2),
        rhs=tensor("filter", operand, r=3, c=2, f=3),
        windows={"y": {"h": 2, "r": 3}},
    )
    values, result = evaluate(step)
    expected = np.zeros((4, 3))
    for h, f, r, c in itertools.product(range(4), range(3), range(3), range(2)):
        expected[h, f] += int(values["image"][2 * h + 3 * r, c]) * int(values["filter"][r, c, f])
    assert np.array_equal(result, expected)


def test_a_contraction_takes_any_order_of_several_loops():
    step = Contraction(
        result=tensor("out", n=5, b=2, m=3, p=2),
        loops=tuple("bmpnjk"),
        lhs=tensor("a", k=4, m=3, b=2, j=2, p=2),
        rhs=tensor("w", j=2, n=5, k=4, b=2),
    )
    values, result = evaluate(step)
    assert np.array_equal(result, np.einsum("kmbjp,jnkb->nbmp", values["a"], values["w"]))


def test_a_map_can_feed_a_contraction():
    packed, scale = tensor("packed", I8, k=4, m=3), tensor("scale", m=3)
    formula = apply("multiply", Cast(Read(packed), F32), Read(scale))
    producer = Map(result=tensor("a", m=3, k=4), loops=("m", "k"), formula=formula)
    values, result = evaluate(producer, product(lhs=producer.result))
    assert np.array_equal(result, (values["packed"].T * values["scale"][:, None]) @ values["sum_rhs"])


@pytest.mark.parametrize(("op", "function"), [("add", np.sum), ("maximum", np.max), ("minimum", np.min)])
def test_a_reduction_can_follow_a_contraction(op, function):
    step = product()
    values, result = evaluate(step, Reduction(result=tensor("out", n=5), operand=step.result, op=op))
    assert np.array_equal(result, function(values["a"] @ values["sum_rhs"], axis=0))


@pytest.mark.parametrize(
    ("op", "parameters", "expected"),
    [
        ("slice", {"starts": [1, 0], "strides": [1, 2]}, lambda a: a[1:2, 0:4:2]),
        (
            "pad",
            {"widths": [(1, 0), (0, 1)]},
            lambda a: np.block([[np.zeros((1, 5))], [a, np.zeros((3, 1))]]),
        ),
        ("reverse", {"axis": 1}, lambda a: a[:, ::-1]),
        ("reshape", {}, lambda a: a.reshape(2, 6)),
    ],
)
def test_a_rearrangement_moves_elements(op, parameters, expected):
    rows, columns = expected(np.zeros((3, 4))).shape
    out, source = tensor("out", i=rows, j=columns), tensor("a", m=3, k=4)
    values, result = evaluate(Rearrangement(result=out, inputs=(source,), op=op, parameters=parameters))
    assert np.array_equal(result, expected(values["a"]))


def test_an_inexact_sum_is_not_multiplied_again():
    first = product()
    second = Contraction(
        result=tensor("out", m=3, p=2), loops=("m", "p", "n"), lhs=first.result, rhs=tensor("w", n=5, p=2)
    )
    with pytest.raises(NoBound):
        Evaluator(inputs_for([first, second], accuracy=Accuracy(rounding_units=4))).estimate(
            second.result, {}
        )


def test_each_of_several_results_is_checked():
    step = product()
    formula = apply("maximum", Read(step.result), Constant(0, F32))
    relu = Map(result=tensor("relu", m=3, n=5), loops=("m", "n"), formula=formula)
    inputs = inputs_for([step, relu], results=[step.result, relu.result])
    total = inputs.values["a"] @ inputs.values["sum_rhs"]

    def judge(*results):
        buffers = [Buffer(F32, each.shape, each.reshape(-1).view(np.uint8)) for each in results]
        wrong = judge_results(Evaluator(inputs), buffers, window=3)
        return wrong and wrong.headline

    assert judge(total, np.maximum(total, 0)) is None
    assert judge(total, total).endswith("elements of relu")
    assert judge(total + 1, np.maximum(total, 0)) == "wrong values: 15 of 15 elements of sum"
    assert judge(total) == "wrong number of results: 1, not 2"
