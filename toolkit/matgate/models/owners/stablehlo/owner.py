"""The StableHLO owner follows a function's calls, branches and loops, and has XLA run each other op."""

import itertools
from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from functools import cache, partial

import numpy as np

from matgate.graphs.elements import Element
from matgate.models.owners.stablehlo import xla
from matgate.models.owners.stablehlo.indices import avoid_idle_indices
from matgate.models.owners.stablehlo.kinds import kind_of, short_name
from matgate.models.reading.attributes import constant_values, parse_type
from matgate.models.reading.syntax import Block, Module, Op
from matgate.models.reference import exact, rounding
from matgate.models.reference.trace import IntegerRange, NoReference, Trace, Value, first_line, require_room
from matgate.oracle.numbers import Array, dtype, in_double

Scope = MutableMapping[str, Value]

# Their results depend on the bits of a float, or on nothing that the program says.
_WITHOUT_REFERENCE = {"rng", "rng_bit_generator", "reduce_precision", "custom_call", "uniform_quantize"}


class StablehloOwner:
    integer_bits = 20
    changes_state = False

    def __init__(self, module: Module, function: Op, shapes: Sequence[tuple[int, ...]]) -> None:
        if any("?" in kind for op in module.root.walk() for kind in (*op.operand_types, *op.result_types)):
            try:
                module = xla.with_static_shapes(module, function, shapes)
            except Exception as error:  # MLIR and JAX each have their own.
                raise NoReference(f"StableHLO cannot work out its sizes: {first_line(error)}") from None
            function = module.functions["main"]
        self._module = module
        self._function = function
        self._trace = Trace(is_drawn=False)
        self._parsed_constant = cache(self._parse_constant)
        self._compiled = cache(self._compile)

    def run(self, trace: Trace) -> list[Value]:
        self._trace = trace
        return self._block(self._function.body, trace.arguments, {})

    def _block(self, block: Block, arguments: Sequence[Value], outer: Scope) -> list[Value]:
        scope = ChainMap(dict(zip(block.arguments, arguments, strict=True)), outer)
        *ops, end = block.ops
        for op in ops:
            self._trace.place = op.place
            scope.update(zip(op.results, self._results_of(op, scope), strict=True))
        return [scope[name] for name in end.operands]

    def _results_of(self, op: Op, scope: Scope) -> Sequence[Value]:
        trace = self._trace
        operands = [scope[name] for name in op.operands]
        match op.name:
            case "stablehlo.constant" | "arith.constant" | "chlo.constant" | "util.unfoldable_constant":
                return [rounding.literal(trace, *self._parsed_constant(op))]
            case "stablehlo.optimization_barrier" | "util.optimization_barrier":
                return operands
            case "func.call" | "stablehlo.composite":
                callee = op.reference("callee") or op.reference("decomposition")
                return self._block(self._module.functions[callee].body, operands, {})
            case "stablehlo.if":
                return self._block(op.regions[0 if trace.decide(operands[0]) else 1][0], [], scope)
            case "stablehlo.case":
                index = int(trace.decide(operands[0]))
                if index not in range(len(op.regions)):
                    trace.avoid(
                        operands[0], "always takes its last branch", IntegerRange(0, len(op.regions) - 1)
                    )
                return self._block(op.regions[index if index in range(len(op.regions)) else -1][0], [], scope)
            case "stablehlo.while":
                return self._loop(op, operands, scope)
            case "stablehlo.convert":
                element = parse_type(op.result_types[0]).element
                if element.is_integer:
                    return [rounding.to_integer(trace, operands[0], dtype(element))]
                return [rounding.converted(trace, operands[0], element)]
            case "stablehlo.clamp":
                lowest, value, highest = operands
                raised = trace.record(exact.Bound(), np.maximum, [value, lowest])
                return [trace.record(exact.Bound(), np.minimum, [raised, highest])]
        return self._run(op, scope)

    def _loop(self, op: Op, carried: list[Value], scope: Scope) -> list[Value]:
        [condition], [body] = op.regions
        for rounds in itertools.count():
            [goes_on] = self._block(condition, carried, scope)
            if not self._trace.decide(goes_on):
                break
            self._trace.place = op.place
            self._trace.limit_rounds(goes_on, rounds)
            carried = self._block(body, carried, scope)
        return carried

    def _run(self, op: Op, scope: Scope) -> list[Value]:
        run = self._compiled(op)
        operands = [scope[name] for name, _ in _taken_by(op)]
        avoid_idle_indices(self._trace, op, operands)
        results = []
        for number, kind in enumerate(op.result_types):
            compute = partial(_one_result, run, number)
            element = parse_type(kind).element
            declared = None if element.is_integer else element
            results.append(self._trace.record(partial(kind_of, op, operands), compute, operands, declared))
        return results

    def _compile(self, op: Op) -> Callable[..., list[Array]]:
        declared = [parse_type(kind) for kind in (*op.operand_types, *op.result_types)]
        takes_bits = short_name(op) == "bitcast_convert" and not all(
            each.element.is_integer for each in declared
        )
        is_odd = any(each.element.is_sub_byte and each.element.is_integer for each in declared)
        if (
            not op.name.startswith(("stablehlo.", "chlo."))
            or short_name(op) in _WITHOUT_REFERENCE
            or takes_bits
            or is_odd
        ):
            raise NoReference(f"there is no reference for {op.place}")
        require_room(sum(each.least_size for each in declared))
        try:
            return xla.compiled(op, _taken_by(op), self._module.resources)
        except Exception as error:  # MLIR and XLA each have their own.
            raise NoReference(f"XLA cannot compile {op.place}: {first_line(error)}") from None

    def _parse_constant(self, op: Op) -> tuple[Array, Element]:
        element, values = constant_values(op.attributes["value"], self._module.resources)
        require_room(values.size)
        return values if element.is_integer else in_double(values), element


def _taken_by(op: Op) -> list[tuple[str, str]]:
    """Gives the names and types of an op's operands, and then of the outer values that its regions use."""
    outer = [(name, kind) for name, kind in op.taken().items() if name not in op.operands]
    return [*zip(op.operands, op.operand_types, strict=True), *outer]


def _one_result(run: Callable[..., list[Array]], number: int, *arrays: Array) -> Array:
    return run(*arrays)[number]
