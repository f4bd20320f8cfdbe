"""Copies of MLIR functions: with other names for their values, and without calls."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from matgate.models.reading.syntax import Block, Module, Op

_DEEPEST_CALL = 50


def renamed(op: Op, name_for: Callable[[str], str]) -> Op:
    def copy(block: Block) -> Block:
        arguments = {name_for(name): kind for name, kind in block.arguments.items()}
        return Block(block.label, arguments, [renamed(inner, name_for) for inner in block.ops])

    return replace(
        op,
        operands=list(map(name_for, op.operands)),
        results=list(map(name_for, op.results)),
        regions=[list(map(copy, region)) for region in op.regions],
    )


def without_calls(module: Module, function: Op) -> Op:
    """Calls within regions stay."""
    ops = _inlined(module, function.body.ops, itertools.count(), depth=0)
    return replace(function, regions=[[replace(function.body, ops=ops)]])


def _inlined(module: Module, ops: list[Op], copies: Iterator[int], depth: int) -> list[Op]:
    returned: dict[str, str] = {}
    flat = []
    for op in (renamed(op, lambda name: returned.get(name, name)) for op in ops):
        callee = module.functions.get(op.reference("callee")) if op.name.endswith(".call") else None
        if not callee or len(callee.regions[0]) > 1 or depth > _DEEPEST_CALL:
            flat.append(op)
            continue
        *body, end = _inlined(module, _body_for(op, callee, next(copies)), copies, depth + 1)
        flat += body
        returned.update(zip(op.results, end.operands, strict=True))
    return flat


def _body_for(call: Op, callee: Op, copy: int) -> list[Op]:
    passed = dict(zip(callee.body.arguments, call.operands, strict=True))
    return [renamed(op, lambda name: passed.get(name, f"%call{copy}_{name[1:]}")) for op in callee.body.ops]
