"""How MLIR spells tensors' types, and the maps from loops to their elements."""

from collections.abc import Iterable, Mapping, Sequence

from matgate.graphs.elements import Element
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor
from matgate.mlir.writer import listed


def tensor_type(tensor: Tensor) -> str:
    return _shaped(tensor, tensor.shape, tensor.element)


def carrier_type(tensor: Tensor) -> str:
    """The type in which it crosses the call."""
    return _shaped(tensor, tensor.carrier_shape, tensor.element.carrier)


def carrier_name(tensor: Tensor) -> str:
    is_converted = tensor.element.carrier.mlir != tensor.element.mlir
    return f"{tensor.name}_carrier" if is_converted else tensor.name


def indexing_maps(
    loops: Dims, tensors: Sequence[Tensor], windows: Mapping[str, Mapping[str, int]] | None = None
) -> str:
    sums = {
        dim: " + ".join(f"{loop} * {factor}" for loop, factor in terms.items())
        for dim, terms in (windows or {}).items()
    }
    maps = (affine_map(loops, [sums.get(dim, dim) for dim in tensor.dims]) for tensor in tensors)
    return f"indexing_maps = [{listed(maps)}]"


def affine_map(loops: Dims, indices: Iterable[str]) -> str:
    return f"affine_map<({listed(loops)}) -> ({listed(indices)})>"


def ins_and_outs(ins: Sequence[Tensor], out: Tensor) -> str:
    outs = f"outs(%{out.name} : {tensor_type(out)})"
    names = listed(f"%{tensor.name}" for tensor in ins)
    return f"ins({names} : {listed(map(tensor_type, ins))}) {outs}" if ins else outs


def _shaped(tensor: Tensor, shape: tuple[int, ...], element: Element) -> str:
    sizes = [
        "?" if dim in tensor.dynamic else str(size) for dim, size in zip(tensor.dims, shape, strict=True)
    ]
    return f"tensor<{'x'.join([*sizes, element.mlir])}>"
