"""One case as one MLIR function."""

import hashlib
from dataclasses import dataclass, replace

from matgate.cases.contraction import Contraction, Tensor
from matgate.cases.elements import Element
from matgate.mlir import scalars
from matgate.versions import VersionRange

# Named ops take indexing maps from these releases on.
_MAPS_SINCE = {
    "linalg.matmul": VersionRange.parse(">=3.1"),
    "linalg.batch_matmul": VersionRange.parse(">=3.3"),
}
_NEW_BITCAST = VersionRange.parse(">=3.6")


@dataclass(frozen=True)
class Function:
    name: str  # A digest of the rest, so that cases with equal text share it.
    text: str


def write_function(
    contraction: Contraction, version: str, constants: dict[str, bytes], schedule: str | None = None
) -> Function:
    """`constants` has the bytes of each baked tensor. `schedule` is a `compilation_info` attribute."""
    body = _Body(contraction, version)
    for tensor in contraction.inputs:
        body.bring_in(tensor, constants.get(tensor.name))
    body.contract(schedule)
    result = body.finish()
    arguments = ", ".join(
        f"%{_outer_name(tensor)}: {_carrier_type(tensor)}" for tensor in contraction.arguments
    )
    returned = _type(contraction.result)
    lines = [f"({arguments}) -> {returned} {{", *body.lines, f"return {result} : {returned}"]
    rest = "\n  ".join(lines) + "\n}\n"
    name = f"f_{hashlib.sha256(rest.encode()).hexdigest()[:16]}"
    return Function(name, f"func.func @{name}{rest}")


def _shaped(tensor: Tensor, shape: tuple[int, ...], element: str) -> str:
    sizes = (
        "?" if index in tensor.dynamic else size for index, size in zip(tensor.indices, shape, strict=True)
    )
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{element}>"


def _type(tensor: Tensor) -> str:
    return _shaped(tensor, tensor.shape, tensor.element.mlir)


def _carrier_type(tensor: Tensor) -> str:
    return _shaped(tensor, tensor.carrier_shape, tensor.element.carrier)


def _outer_name(tensor: Tensor) -> str:
    return tensor.name if tensor.element.carrier == tensor.element.mlir else f"{tensor.name}_carrier"


def _maps(loops: str, tensors: list[Tensor]) -> str:
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(tensor.indices)})>" for tensor in tensors)
    return f"indexing_maps = [{', '.join(maps)}]"


def _operands(ins: list[Tensor], out: Tensor) -> str:
    names, types = ", ".join(f"%{tensor.name}" for tensor in ins), ", ".join(map(_type, ins))
    return f"ins({names} : {types}) outs(%{out.name} : {_type(out)})"


class _Body:
    def __init__(self, contraction: Contraction, version: str) -> None:
        self.lines: list[str] = []
        self._contraction = contraction
        self._case = contraction.case
        self._version = version
        self._sizes: set[str] = set()
        self._tensors = {tensor.name: tensor for tensor in contraction.inputs}
        self._sum = replace(contraction.result, name="sum", element=self._case.elements.acc)

    def bring_in(self, tensor: Tensor, constant: bytes | None) -> None:
        """Defines the tensor's name, with its own element type."""
        outer = _outer_name(tensor)
        if constant is not None:
            value = f'"0x{constant.hex()}"' if constant else ""
            self.lines.append(f"%{outer} = arith.constant dense<{value}> : {_carrier_type(tensor)}")
        if tensor.element.is_sub_byte:
            self._unpack(tensor)
        elif outer != tensor.name:
            self.lines.append(
                f"%{tensor.name} = arith.truncf %{outer} : {_carrier_type(tensor)} to {_type(tensor)}"
            )

    def contract(self, schedule: str | None) -> None:
        contraction = self._contraction
        start, factors = self._start(), contraction.factors
        attributes = [f"compilation_info = {schedule}"] if schedule else []
        named = self._named_op()
        if named is None:
            body = scalars.multiply_add(self._case.elements, contraction.op.scaled)
            self._generic("sum", contraction.loops, factors, start, body, attributes)
            return
        if self._case.layout != "nn":
            named += f" {_maps(contraction.loops, [*factors, start])}"
        if factors[0].element.kind == "unsigned":
            attributes.append("cast = #linalg.type_fn<cast_unsigned>")
        if attributes:
            named += f" {{{', '.join(attributes)}}}"
        self.lines.append(f"%sum = {named} {_operands(factors, start)} -> {_type(start)}")

    def finish(self) -> str:
        """Applies the epilogue, and gives the name of the result."""
        if self._case.epilogue == "none":
            return "%sum"
        result = self._contraction.result
        ins = [self._sum, self._tensors["bias"]] if self._case.epilogue == "bias" else [self._sum]
        loops = self._contraction.op.result
        body = scalars.epilogue(self._case.epilogue, self._sum.element, result.element, len(loops))
        self._generic("result", loops, ins, self._empty("out", result.element), body)
        return "%result"

    def _named_op(self) -> str | None:
        """None where only a generic op can say it."""
        named, layout = self._contraction.op.named, self._case.layout
        unsigned = [element.kind == "unsigned" for element in self._case.elements[:2]]
        if self._case.form == "generic" or named is None or len(layout) > 2:
            return None
        if any(unsigned) and not (all(unsigned) and named == "linalg.matmul"):
            return None
        if self._case.elements.acc.bits == 16 and {"f16", "bf16"} <= set(self._case.types.split("_")):
            return None  # Older named ops have no cast between these.
        takes_maps = named in _MAPS_SINCE and self._version in _MAPS_SINCE[named]
        return named if layout == "nn" or takes_maps else None

    def _start(self) -> Tensor:
        """The tensor that the contraction accumulates into."""
        if self._case.init in ("acc", "constant"):
            return self._tensors["acc"]
        element = self._sum.element
        empty = self._empty("empty", element)
        if self._case.init == "bias":
            self._generic(
                "start",
                self._contraction.op.result,
                [self._tensors["acc"]],
                empty,
                ["linalg.yield %acc_value"],
            )
        else:
            fill = f"linalg.fill ins(%zero : {element.mlir}) outs(%empty : {_type(empty)})"
            self.lines += [scalars.zero("%zero", element), f"%start = {fill} -> {_type(empty)}"]
        return replace(empty, name="start")

    def _generic(
        self,
        name: str,
        loops: str,
        ins: list[Tensor],
        out: Tensor,
        body: list[str],
        extra: list[str] | None = None,
    ) -> None:
        """`body` sees each input as %NAME_value and the output as %old, and ends with an untyped yield."""
        kinds = ", ".join('"parallel"' if index in out.indices else '"reduction"' for index in loops)
        values = ", ".join(f"%{tensor.name}_value: {tensor.element.mlir}" for tensor in ins)
        attributes = f" attrs = {{{', '.join(extra)}}}" if extra else ""
        self.lines += [
            f"%{name} = linalg.generic {{{_maps(loops, [*ins, out])}, iterator_types = [{kinds}]}}",
            f"    {_operands(ins, out)}{attributes} {{",
            f"^bb0({values}, %old: {out.element.mlir}):",
            *(f"  {line}" for line in body[:-1]),
            f"  {body[-1]} : {out.element.mlir}",
            f"}} -> {_type(out)}",
        ]

    def _empty(self, name: str, element: Element) -> Tensor:
        tensor = replace(self._contraction.result, name=name, element=element)
        sizes = [
            self._size(self._tensors["rhs" if index == "n" else "lhs"], index) for index in tensor.dynamic
        ]
        self.lines.append(f"%{name} = tensor.empty({', '.join(sizes)}) : {_type(tensor)}")
        return tensor

    def _size(self, tensor: Tensor, index: str, of_carrier: bool = False) -> str:
        name = f"%{tensor.name}_{index}" + "_bytes" * of_carrier
        if name not in self._sizes:
            self._sizes.add(name)
            source = f"%{_outer_name(tensor)}" if of_carrier else f"%{tensor.name}"
            kind = _carrier_type(tensor) if of_carrier else _type(tensor)
            self.lines += [
                f"{name}_axis = arith.constant {tensor.indices.index(index)} : index",
                f"{name} = tensor.dim {source}, {name}_axis : {kind}",
            ]
        return name

    def _unpack(self, tensor: Tensor) -> None:
        outer_sizes = [self._size(tensor, index, of_carrier=True) for index in tensor.dynamic]
        sizes = list(outer_sizes)
        if tensor.element.is_packed and tensor.indices[-1] in tensor.dynamic:
            count = sizes[-1] = f"%{tensor.name}_count"
            scaled = "(bytes * 2) floordiv 1"
            self.lines.append(
                f"{count} = affine.apply affine_map<()[bytes] -> ({scaled})>()[{outer_sizes[-1]}]"
            )
        outer, inner = (f"{{{', '.join(names)}}}" if names else "" for names in (outer_sizes, sizes))
        op = "iree_tensor_ext.bitcast" if self._version in _NEW_BITCAST else "flow.tensor.bitcast"
        types = f"{_carrier_type(tensor)}{outer} -> {_type(tensor)}{inner}"
        self.lines.append(f"%{tensor.name} = {op} %{_outer_name(tensor)} : {types}")
