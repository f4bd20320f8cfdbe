"""This module has XLA compile single ops of StableHLO, with every float type changed to f64."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import jax
import jax.extend
import numpy as np
from jax.interpreters import mlir
from jaxlib.mlir import ir

from matgate.models.reading.attributes import constant_values
from matgate.models.reading.syntax import Block, Module, Op, parse_module, print_module, split_signature
from matgate.oracle.numbers import Array, in_double

_FLOAT_TYPE = re.compile(r"(?<=[<x])(f32|b?f16|f8E\w+|f[46]E\w+)(?=>)")
# The reference has no use for how exactly a product or a function is to be computed.
_ABOUT_ACCURACY = ("algorithm", "precision_config", "result_accuracy")

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")


def compiled(
    op: Op, taken: Sequence[tuple[str, str]], resources: Mapping[str, str]
) -> Callable[..., list[Array]]:
    """Gives a function that runs the op. `taken` has the names and types of its operands and outer values."""
    names = {name: f"%input{number}" for number, (name, _) in enumerate(taken)}
    single = _in_f64(op, names, resources)
    single.operands = [f"%input{number}" for number in range(len(op.operands))]
    single.results = [f"%output{number}" for number in range(len(op.results))]
    arguments = {f"%input{number}": _widened(kind) for number, (_, kind) in enumerate(taken)}
    end = Op("func.return", operands=single.results, operand_types=single.result_types)
    signature = f"({', '.join(arguments.values())}) -> ({', '.join(single.result_types)})"
    properties = {"function_type": signature, "sym_name": '"main"'}
    function = Op(
        "func.func", properties=properties, regions=[[Block(arguments=arguments, ops=[single, end])]]
    )
    return _compile(print_module(Module(Op("builtin.module", regions=[[Block(ops=[function])]]))))


def with_static_shapes(module: Module, function: Op, shapes: Sequence[tuple[int, ...]]) -> Module:
    """Gives the module with this function as `main`, after StableHLO has worked out every size in it."""
    taken, given = split_signature(function.attributes["function_type"])
    static = [
        re.sub(r"<([\d?]+x)*", "<" + "".join(f"{size}x" for size in shape), kind, count=1)
        for kind, shape in zip(taken, shapes, strict=True)
    ]
    arguments = {f"%static{number}": kind for number, kind in enumerate(static)}
    casts = [
        Op("stablehlo.convert", [f"%dynamic{number}"], [name], [kind], [taken[number]])
        for number, (name, kind) in enumerate(arguments.items())
    ]
    results = [f"%result{number}" for number in range(len(given))]
    call = Op(
        "func.call", results, [cast.results[0] for cast in casts], taken, given, {"callee": "@dynamic_main"}
    )
    end = Op("func.return", operands=results, operand_types=given)
    properties = {"function_type": f"({', '.join(static)}) -> ({', '.join(given)})", "sym_name": '"main"'}
    main = Op(
        "func.func", properties=properties, regions=[[Block(arguments=arguments, ops=[*casts, call, end])]]
    )
    function.properties |= {"sym_name": '"dynamic_main"', "sym_visibility": '"private"'}
    module.ops[:] = [main, *(op for op in module.ops if "private" in op.attributes.get("sym_visibility", ""))]
    with mlir.make_ir_context():
        bytecode = mlir.module_to_bytecode(ir.Module.parse(print_module(module)))
        refined = ir.Module.parse(jax.extend.mlir.refine_polymorphic_shapes(bytecode, True, True, False))
        return parse_module(refined.operation.get_asm(print_generic_op_form=True))


@cache
def _compile(text: str) -> Callable[..., list[Array]]:
    backend = jax.extend.backend.get_backend("cpu")
    [device, *_] = backend.devices()
    options = jax.extend.backend.get_compile_options(1, 1)
    options.executable_build_options.debug_options.xla_backend_optimization_level = 1
    executable = backend.compile_and_load(text, [device], options)

    def run(*arrays: Array) -> list[Array]:
        buffers = [jax.device_put(np.asarray(array), device) for array in arrays]
        return [np.asarray(result) for result in executable.execute(buffers)]

    return run


def _widened(text: str) -> str:
    return _FLOAT_TYPE.sub("f64", text)


def _in_f64(op: Op, names: dict[str, str], resources: Mapping[str, str]) -> Op:
    """Gives a copy whose values are named by their order, so that equal ops are compiled once."""

    def renamed(name: str) -> str:
        return names.setdefault(name, f"%value{len(names)}")

    def attributes_in_f64(attributes: Mapping[str, str]) -> dict[str, str]:
        kept = {
            key: text for key, text in attributes.items() if key not in _ABOUT_ACCURACY and "." not in key
        }
        return {
            key: _constant_in_f64(text, resources) if key == "value" else text for key, text in kept.items()
        }

    def block_in_f64(block: Block) -> Block:
        arguments = {renamed(name): _widened(kind) for name, kind in block.arguments.items()}
        return Block(block.label, arguments, [_in_f64(inner, names, resources) for inner in block.ops])

    return Op(
        op.name,
        results=list(map(renamed, op.results)),
        operands=list(map(renamed, op.operands)),
        operand_types=list(map(_widened, op.operand_types)),
        result_types=list(map(_widened, op.result_types)),
        properties=attributes_in_f64(op.properties),
        discardable=attributes_in_f64(op.discardable),
        regions=[list(map(block_in_f64, region)) for region in op.regions],
    )


def _constant_in_f64(text: str, resources: Mapping[str, str]) -> str:
    element, values = constant_values(text, resources)
    if element.is_integer:
        return text
    return f'dense<"0x{in_double(values).tobytes().hex()}"> : {_widened(text.rpartition(" : ")[2])}'
