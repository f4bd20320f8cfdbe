"""This tool writes each generated linalg case as MLIR, reads it back, and compares what the two compute."""

import importlib
from collections import Counter
from importlib.metadata import version

from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.families.case import Case
from matgate.mlir.function import write_function
from matgate.models.owners.linalg import LinalgOwner
from matgate.models.reading.arguments import signature_of
from matgate.models.reading.attributes import Unreadable
from matgate.models.reading.reader import Argument
from matgate.models.reading.syntax import Module, parse_module
from matgate.models.reference.trace import Trace, Unsuitable
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.numbers import dtype, rounded_to
from matgate.oracle.reference import reference_for

_MOST_TERMS = 10**8


def run_round_trip(keywords: str, every: int = 1) -> bool:
    """Says whether all that is read gives the generated case's results. It takes one case in `every`."""
    folder = SuitesFolder()
    cases = load_cases(["full"], folder, folder.runner("cpu"), "cases")
    plain = dict.fromkeys(case.compiled_with("default", ()) for case in cases if case["dialect"] == "linalg")
    counts: Counter[str] = Counter()
    for case in [each for each in plain if keywords in each.id and each.outline.terms <= _MOST_TERMS][
        ::every
    ]:
        outcome = _outcome(case)
        counts[outcome] += 1
        if outcome == "differs":
            print(f"differs: {case.id}")
    for outcome, count in counts.most_common():
        print(f"{count} {outcome}")
    return counts["agrees"] > 0 and not counts["differs"]


def generic_module(text: str) -> Module:
    """Parses within this process, which is quicker than starting the compiler."""
    ir = importlib.import_module("iree.compiler.ir")
    module = ir.Module.parse(text, ir.Context())
    return parse_module(module.operation.get_asm(print_generic_op_form=True, use_local_scope=True))


def _outcome(case: Case) -> str:
    program = case.program()
    graph, inputs = program.graph, next(draw_calls(program))
    if graph.is_guarded or any(tensor.element.is_sub_byte for tensor in graph.arguments):
        return "not read: it passes a buffer, or packed elements"
    function = write_function(program, version("iree-base-compiler"), inputs.constants())
    module = generic_module(function.text)
    trace = Trace(is_drawn=False)
    arguments = []
    for tensor in graph.arguments:
        values = inputs.values[tensor.name].astype(dtype(tensor.element))
        arguments.append(Argument(tensor.element, tensor.shape, tensor.name in graph.scalars, values))
    try:
        signature_of(module.functions[function.name])
        owner = LinalgOwner(module, function.name, arguments, written=[])
        for argument in arguments:
            trace.argument(argument.values_or_zeros(), argument.element)
        trace.finish(owner.run(trace))
    except (Unreadable, Unsuitable) as problem:
        return f"not read: {problem} {getattr(problem, 'op', '')}"
    reference = reference_for(inputs)
    for tensor, value in zip(graph.results, trace.results, strict=True):
        result = rounded_to(tensor.element, value.array).astype(dtype(tensor.element))
        if result.shape != tensor.shape or find_wrong(reference, tensor, result) is not None:
            return "differs"
    return "agrees"
