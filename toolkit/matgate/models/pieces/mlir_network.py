"""An MLIR function as a network."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from matgate.graphs.tensor import Tensor
from matgate.models.pieces.inlining import renamed, without_calls
from matgate.models.pieces.mlir_ops import asks_for_a_size, is_a_weight, is_support, is_tensor, role_of
from matgate.models.pieces.network import Carving, Network, NetworkNode, Uncarvable, resized_shape
from matgate.models.reading.attributes import Unreadable, parse_type
from matgate.models.reading.reader import Argument, Reader
from matgate.models.reading.syntax import Block, Module, Op, print_module

FUNCTION = "main"
_SIZES = re.compile(
    r"(?<=tensor<)(?:[\d?]+x)+|(?<=tensor<\[)[\d?,]+|(?<=static_sizes = array<i64:)[^>]+"
    r"|(?<=static_output_shape = array<i64:)[^>]+"
)
# Smaller numbers are more often axes or strides.
_LARGE_CONSTANTS = re.compile(r"(?<=value = )(?:[5-9]|\d\d+)(?= : (?:index|i64))")
_NUMBER = re.compile(r"(?<![-\d])\d+")
_FLOAT = re.compile(r"-?\d+\.\d+(?:[eE][-+]?\d+)?")


class MlirNetwork(Network):
    suffix = ".mlir"

    def __init__(
        self, module: Module, function: Op, arguments: Sequence[Argument] | None, specs: Sequence[str]
    ) -> None:
        """`arguments` is None if their sizes are not known. `specs` are those of `--input`, if any."""
        if len(function.regions[0]) > 1:
            raise Uncarvable("its function has branches")
        self._module = module
        self._function = function = without_calls(module, function)
        self._arguments = arguments
        self._specs = dict(zip(function.body.arguments, specs, strict=False))
        *ops, end = function.body.ops
        self.results = end.operands
        self._makers = {name: op for op in ops for name in op.results}
        self._ops = {self._node(op): op for op in ops if self._is_node(op)}
        self.nodes = list(self._ops)
        self.unreached = [
            f"a product within {node.kind} at {node.place}"
            for node, op in self._ops.items()
            if any(role_of(inner) == "product" for inner in op.walk() if inner is not op)
        ]

    def carve(self, nodes: Sequence[NetworkNode], *, with_weights: bool = False) -> Carving:
        body = Block()
        at_hand = {name for node in nodes for name in (*node.inputs, *node.outputs)}
        defined: set[str] = set()

        def include(op: Op) -> None:
            for name, kind in op.taken().items():
                if name in defined:
                    continue
                if maker := self._support_for(name, at_hand, with_weights):
                    include(maker)
                else:
                    body.arguments[name] = kind
                    defined.add(name)
            body.ops.append(op)
            defined.update(op.results)

        for node in nodes:
            include(self._ops[node])
        results = self.results_of(nodes)
        kinds = [self._makers[name].type_of(name) for name in results]
        body.ops.append(Op("func.return", operands=results, operand_types=kinds))
        text = print_module(self._module_of(body))
        inputs = self._inputs_for(body.arguments, with_weights)
        has_sizes = bool(inputs) or not any("?" in kind for kind in body.arguments.values())
        return Carving(text.encode(), inputs, has_sizes, likeness=_FLOAT.sub("", text) + " ".join(inputs))

    def bypasses(self) -> Iterator[Network]:
        for node, op in self._ops.items():
            # In a reduction's body, that could leave a result that depends on the order of its terms.
            inner = op.body.ops if op.regions and node.role == "fusible" else []
            for each in (op, *inner):
                operands = zip(each.operands, each.operand_types, strict=True)
                alike = [name for name, kind in operands if [kind] == each.result_types]
                if alike and len(self.nodes) + len(inner) > 1:
                    yield self._without(each, alike[0])

    @property
    def sizes(self) -> set[int]:
        whole = self.carve(self.nodes)
        listed = " ".join([*_SIZES.findall(whole.content.decode()), *filter(_is_shape, whole.inputs)])
        return set(map(int, _NUMBER.findall(listed)))

    def resized(self, changes: Mapping[int, int]) -> Carving:
        def changed(numbers: str) -> str:
            return _NUMBER.sub(lambda number: str(*resized_shape([int(number[0])], changes)), numbers)

        whole = self.carve(self.nodes)
        text = whole.content.decode()
        for pattern in _SIZES, _LARGE_CONSTANTS:
            text = pattern.sub(lambda found: changed(found[0]), text)
        inputs = [changed(spec) if _is_shape(spec) else spec for spec in whole.inputs]
        return whole._replace(content=text.encode(), inputs=inputs)

    def _is_node(self, op: Op) -> bool:
        return bool(op.results) and (not is_support(op) or any(name in self.results for name in op.results))

    def _node(self, op: Op) -> NetworkNode:
        place = f"line {op.line}" if op.line else op.name
        return NetworkNode(op.name, role_of(op), place, tuple(self._tensors_taken(op)), tuple(op.results))

    def _tensors_taken(self, op: Op) -> Iterator[str]:
        for name in op.taken():
            maker = self._makers.get(name)
            if not maker or self._is_node(maker) or is_a_weight(maker):
                yield name
            elif not asks_for_a_size(maker):
                yield from self._tensors_taken(maker)

    def _support_for(self, name: str, at_hand: set[str], with_weights: bool) -> Op | None:
        """The op that gives this value in a carving. None if it is to be an argument."""
        op = self._makers.get(name)
        if not op or self._is_node(op) or (is_a_weight(op) and not with_weights):
            return None
        kind = op.type_of(name)
        if (
            kind in ("index", "i64")
            and op.operands
            and not (asks_for_a_size(op) and op.operands[0] in at_hand)
        ):
            with suppress(Unreadable):
                value = f"{self._reader.integer(self._traced(name))} : {kind}"
                return Op("arith.constant", [name], result_types=[kind], properties={"value": value})
        return op

    @cached_property
    def _reader(self) -> Reader:
        """It has followed the function as far as it can. Raises `Misfit`."""
        reader = Reader(self._module)
        if self._arguments is not None:
            with suppress(Unreadable):
                reader.follow(self._function, self._arguments)
        return reader

    def _traced(self, name: str) -> Tensor:
        value = self._reader.values.get(name)
        if not isinstance(value, Tensor):
            raise Unreadable("this value")
        return value

    def _inputs_for(self, arguments: dict[str, str], with_values: bool) -> list[str]:
        given = {name: self._specs[name] for name in arguments if name in self._specs and with_values}
        given |= {
            name: self._specs[name] for name in self._specs if not is_tensor(arguments.get(name, "tensor<"))
        }
        if not given and not any("?" in kind for kind in arguments.values()):
            return []
        try:
            return [given.get(name) or self._shape_of(name, kind) for name, kind in arguments.items()]
        except Unreadable:
            return []  # It can still be compiled.

    def _shape_of(self, name: str, kind: str) -> str:
        element, shape, _ = parse_type(kind)
        sizes = self._traced(name).shape if None in shape else shape
        return "x".join(map(str, sizes)) or element.mlir

    def _module_of(self, body: Block) -> Module:
        signature = f"({', '.join(body.arguments.values())}) -> ({', '.join(body.ops[-1].operand_types)})"
        function = Op(
            "func.func",
            properties={"function_type": signature, "sym_name": f'"{FUNCTION}"'},
            discardable={key: value for key, value in self._function.discardable.items() if "torch" in key},
            regions=[[body]],
        )
        numbers: dict[str, str] = defaultdict(lambda: f"%v{len(numbers)}")
        ops = [*self._named_by(function), renamed(function, numbers.__getitem__)]
        return Module(Op("builtin.module", regions=[[Block(ops=ops)]]), self._module.resources)

    def _named_by(self, function: Op) -> list[Op]:
        """The globals and the functions that it needs."""
        others = [op for op in self._module.ops if op.symbol != self._function.symbol]
        needed = [function]
        for user in needed:  # It grows on the way.
            symbols = {op.reference(key) for op in user.walk() for key in ("callee", "global")} - {""}
            needed += [op for op in others if op.symbol in symbols and op not in needed]
            if user.name == "util.global":
                needed += [op for op in others if op.name == "util.initializer" and op not in needed]
        return [op for op in others if op in needed]

    def _without(self, unwanted: Op, stand_in: str) -> "MlirNetwork":
        def pruned(op: Op) -> Op:
            regions = [
                [
                    replace(block, ops=[pruned(each) for each in block.ops if each is not unwanted])
                    for block in region
                ]
                for region in op.regions
            ]
            return replace(op, regions=regions)

        function = renamed(
            pruned(self._function), lambda name: stand_in if [name] == unwanted.results else name
        )
        return MlirNetwork(self._module, function, self._arguments, list(self._specs.values()))


def _is_shape(spec: str) -> bool:
    return bool(re.fullmatch(r"[\dx]+", spec))
