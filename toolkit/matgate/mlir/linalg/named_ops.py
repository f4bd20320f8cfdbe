"""Which named linalg op says a contraction, if any does."""

from dataclasses import dataclass, replace

from matgate.graphs.steps import Contraction
from matgate.graphs.tensor import Tensor
from matgate.versions import VersionRange


@dataclass(frozen=True)
class NamedOp:
    name: str
    needs_maps: bool = False
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _MatrixOp:
    name: str
    lhs: str  # Its dimensions without indexing maps, a letter each.
    rhs: str
    result: str
    takes_maps: VersionRange | None = None


# By their loops.
_MATRIX_OPS = {
    "mnk": _MatrixOp("matmul", "mk", "kn", "mn", VersionRange.parse(">=3.1")),
    "bmnk": _MatrixOp("batch_matmul", "bmk", "bkn", "bmn", VersionRange.parse(">=3.3")),
    "mk": _MatrixOp("matvec", "mk", "k", "m"),
    "nk": _MatrixOp("vecmat", "k", "kn", "n"),
    "k": _MatrixOp("dot", "k", "k", ""),
}
_HAS_CONTRACT = VersionRange.parse(">=3.3")
_CONVOLUTIONS = (
    *("conv_1d_nwc_wcf", "conv_2d_nhwc_hwcf", "conv_3d_ndhwc_dhwcf", "conv_2d_nhwc_fhwc"),
    *("conv_1d_ncw_fcw", "conv_2d_nchw_fchw", "conv_3d_ncdhw_fcdhw"),
    *("conv_2d_ngchw_gfchw", "conv_2d_nhwgc_gfhwc"),
    *("depthwise_conv_1d_nwc_wc", "depthwise_conv_2d_nhwc_hwc", "depthwise_conv_3d_ndhwc_dhwc"),
    *("depthwise_conv_1d_nwc_wcm", "depthwise_conv_2d_nhwc_hwcm", "depthwise_conv_3d_ndhwc_dhwcm"),
    *("depthwise_conv_1d_ncw_cw", "depthwise_conv_2d_nchw_chw", "depthwise_conv_3d_ncdhw_cdhw"),
)
_WITH_ZERO_POINTS = {
    "linalg.matmul": "linalg.quantized_matmul",
    "linalg.batch_matmul": "linalg.quantized_batch_matmul",
    **{
        f"linalg.{name}": f"linalg.{name}_q"
        for name in _CONVOLUTIONS
        if ("2d" in name and name != "depthwise_conv_2d_nchw_chw") or name == "conv_3d_ndhwc_dhwcf"
    },
}


def named_op(step: Contraction, version: str) -> NamedOp | None:
    if step.is_generic or step.scales:
        return None
    types = {tensor.element.name for tensor in (step.lhs, step.rhs, step.result)}
    if step.result.element.bits == 16 and {"f16", "bf16"} <= types:
        return None  # Older named ops have no cast between these.
    op = _op_for_dimensions(step, version)
    unsigned = [operand.element.kind == "unsigned" for operand in (step.lhs, step.rhs)]
    if not op or not any(unsigned):
        return op
    takes_unsigned = all(unsigned) and op.name == "linalg.matmul"
    return replace(op, attributes=("cast = #linalg.type_fn<cast_unsigned>",)) if takes_unsigned else None


def quantized_op(step: Contraction) -> NamedOp | None:
    """For a product of operands less their zero points."""
    op = _op_for_dimensions(step, version="0")
    return replace(op, name=_WITH_ZERO_POINTS[op.name]) if op and op.name in _WITH_ZERO_POINTS else None


def _op_for_dimensions(step: Contraction, version: str) -> NamedOp | None:
    if step.windows:
        return _convolution(step)
    if any(len(group) > 1 for group in step.groups):
        is_known = step.groups.summed and version in _HAS_CONTRACT
        return NamedOp("linalg.contract", needs_maps=True) if is_known else None
    roles = {loop: letter for letter, group in zip("bmnk", step.groups, strict=True) for loop in group}

    def letters(dims: tuple[str, ...]) -> str:
        return "".join(roles[dim] for dim in dims)

    op = _MATRIX_OPS.get(letters(step.loops))
    if op is None or letters(step.result.dims) != op.result:
        return None
    needs_maps = (letters(step.lhs.dims), letters(step.rhs.dims)) != (op.lhs, op.rhs)
    if needs_maps and not (op.takes_maps and version in op.takes_maps):
        return None
    return NamedOp(f"linalg.{op.name}", needs_maps)


def _convolution(step: Contraction) -> NamedOp | None:
    """Its name spells the layouts of its operands."""
    spatial = {loop: dim[0] for dim, terms in step.windows.items() for loop in terms}
    is_depthwise = len(step.groups.summed) == len(step.windows)
    renamed = {"g": "c", "f": "m"} if is_depthwise else {}

    def layout(tensor: Tensor) -> str:
        return "".join(spatial.get(dim) or renamed.get(dim[0], dim[0]) for dim in tensor.dims)

    kind = "depthwise_conv" if is_depthwise else "conv"
    name = f"{kind}_{len(step.windows)}d_{layout(step.lhs)}_{layout(step.rhs)}"
    if name not in _CONVOLUTIONS:
        return None
    strides, dilations = zip(*(terms.values() for terms in step.windows.values()), strict=True)
    attributes = tuple(
        f"{attribute} = dense<{list(numbers)}> : tensor<{len(numbers)}xi64>"
        for attribute, numbers in (("dilations", dilations), ("strides", strides))
    )
    return NamedOp(f"linalg.{name}", attributes=attributes)
