"""The calls of a user's program. What it was written for is not known, so values are tried on it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from matgate.graphs.graph import Program
from matgate.oracle.data.stream import Stream
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Accuracy, Inputs, NoBound
from matgate.oracle.plans.calls import PlannedCalls
from matgate.oracle.plans.lineage import Lineage
from matgate.oracle.plans.planner import DataPlan, Grain
from matgate.oracle.plans.values import Drawing

_MOST_PLANNED_STEPS = 100  # Beyond these, it is a model, whose weights were made for inputs of about 1.
_MOST_CALLS = 200


def calls_of_file(program: Program, allowance: int) -> Iterator[Inputs]:
    graph = program.graph
    accuracy = Accuracy(is_measured=True, rounding_units=allowance, may_be_biased=True)
    if program.recorded:
        for call in program.recorded:
            expected = {
                tensor.name: values for tensor, values in zip(graph.results, call.results, strict=True)
            }
            yield Inputs(graph, {**program.given, **call.arguments}, accuracy, expected=expected)
    elif all(tensor.name in program.given for tensor in graph.arguments):
        yield Inputs(graph, program.given, accuracy)
    else:
        yield from _drawn_calls(program, accuracy)


def ordinary_calls(program: Program) -> Iterator[Inputs]:
    """A few with full significands, and none of them sparse."""
    if len(program.graph.steps) > _MOST_PLANNED_STEPS or not program.graph.steps:
        return itertools.islice(filter(_suits, _plain_calls(program)), 1)
    planned = PlannedCalls(program, allowance=0)
    candidates = itertools.chain(map(planned.real_call, (False, True)), _plain_calls(program))
    return itertools.islice(filter(_suits, candidates), 2)


def _drawn_calls(program: Program, accuracy: Accuracy) -> Iterator[Inputs]:
    calls: Iterator[Inputs] = iter(())
    if 0 < len(program.graph.steps) <= _MOST_PLANNED_STEPS:
        planned = PlannedCalls(program, int(accuracy.rounding_units)).calls()
        calls = filter(_suits, itertools.islice(planned, _MOST_CALLS))
    for inputs in itertools.chain(calls, ordinary_calls(program)):
        yield replace(inputs, accuracy=accuracy, is_extra=True, share_of_terms=1)


def _plain_calls(program: Program) -> Iterator[Inputs]:
    """Of about 1, then positive, then with indices and other integers as small as can be."""
    lineage = Lineage(program.graph)
    drawing = Drawing(lineage, DataPlan(), Stream(program.seed, "plain"), program.given, is_real=True)
    for is_positive, top in (False, 1), (True, 1), (True, -2):
        grains = {
            tensor.name: Grain(1) if tensor.element.is_integer else Grain(1, top - 1)
            for tensor in program.graph.arguments
        }
        if top < 0:
            lineage.index_limits = {name: min(limit, 2) for name, limit in lineage.index_limits.items()}
        [values] = replace(drawing, plan=DataPlan(grains), is_positive=is_positive).calls(1)
        # An integer that is no index is mostly a mask or a count.
        for tensor in program.graph.arguments:
            if tensor.element.kind == "signed" and tensor.name not in program.given:
                values[tensor.name] = np.abs(values[tensor.name])
        yield Inputs(program.graph, values, Accuracy(is_measured=True))


def _suits(inputs: Inputs) -> bool:
    """Indices are in range, nothing is divided by zero, and no NaN or infinity comes of finite values."""
    graph = inputs.graph
    try:
        tensors = Evaluator(replace(inputs, accuracy=Accuracy())).everything()
    except NoBound:
        return False
    computed = [tensors[step.result.name] for step in graph.steps if not step.result.element.is_integer]
    results = [tensors[tensor.name] for tensor in graph.results if not tensor.element.is_integer]
    return not any(np.isnan(values).any() for values in computed) and not any(
        np.isinf(values).any() for values in results
    )
