"""A convolution's graph: padding, the split into groups, and a contraction over windows."""

from matgate.families.convolution.geometry import SAME, TAPS, groups_of, sweeps_of
from matgate.families.products import CaseBuilder
from matgate.families.quantization import add_quantization
from matgate.graphs.building import require
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor

# The order of the image and the result, and that of the filter. A dot stands for the spatial dimensions.
LAYOUTS = {"nhwc": ("n.c", ".cf"), "nchw": ("nc.", "fc."), "nhwc_fhwc": ("n.c", "f.c")}


class Convolution:
    def __init__(self, builder: CaseBuilder) -> None:
        self._builder = builder
        self._sweeps = sweeps_of(builder.case)
        self._groups = groups_of(builder.case)
        self._image_order, self._filter_order = LAYOUTS[builder.case["layout"]]
        sizes = builder.sizes
        sizes |= {TAPS[sweep.dim]: sweep.kernel for sweep in self._sweeps}
        # The channels and the filters of one group.
        self._channels, self._filters = "c", "f"
        if self._groups > 1:
            builder.static_letters |= {"c", "f"}
            sizes["g"] = self._groups
            self._channels = builder.new_dim("c", sizes["c"] // self._groups)
            self._filters = builder.new_dim("f", sizes["f"] // self._groups)
        self._positions = {
            sweep.dim: builder.derived_dim(
                sweep.dim, offset=sum(sweep.padding) - sweep.span + sweep.stride, divisor=sweep.stride
            )
            for sweep in self._sweeps
        }

    def add(self) -> Tensor:
        builder = self._builder
        taps = [TAPS[sweep.dim] for sweep in self._sweeps]
        image = builder.left("image", _dims(self._image_order, list(self._positions)))
        weights = builder.right("filter", _dims(self._filter_order, taps, c=self._channels))
        quantization = add_quantization(builder, builder.case, [image, weights], (*taps, self._channels))
        require(not any(each and each.dims for each in quantization.lhs), "an image is quantised as a whole")
        image_zero = weights_zero = None
        if builder.types.acc.is_integer:
            image_zero, weights_zero = quantization.lhs.zero, quantization.rhs.zero
        else:
            image = quantization.dequantized(image, quantization.lhs)
            weights = quantization.dequantized(weights, quantization.rhs)
        dims = _dims(self._image_order, list(self._positions.values()), c="f")
        addend = builder.addend(dims, bias_dims=("f",))

        padded = self._padded(image, image_zero)
        lhs, rhs = self._image_by_group(padded), self._filter_by_group(weights)
        rhs_zero = self._by_group(weights_zero) if weights_zero else None
        total = self._sum(quantization.centred(lhs, image_zero), quantization.centred(rhs, rhs_zero), addend)
        if builder.types.acc.is_integer:
            builder.idiom(
                "integer_product",
                total,
                {"lhs": lhs, "rhs": rhs, "lhs_zero": image_zero, "rhs_zero": rhs_zero},
            )
        result = builder.idiom(
            "convolution",
            self._without_groups(total, dims),
            {"lhs": image, "rhs": weights, "lhs_zero": image_zero, "rhs_zero": weights_zero, "start": addend},
            image_dims=("n", "c", *self._positions),
            padded_dims=("n", "c", *(dim for dim in padded.dims if dim not in "nc")),
            filter_dims=("f", self._channels, *taps),
            result_dims=("n", "f", *self._positions.values()),
            strides=[sweep.stride for sweep in self._sweeps],
            dilations=[sweep.dilation for sweep in self._sweeps],
            padding=[sweep.padding for sweep in self._sweeps],
            is_same=builder.case["padding"] == SAME,
            groups=self._groups,
        )
        return quantization.rescaled(result) if builder.types.acc.is_integer else result

    def _padded(self, image: Tensor, zero: Tensor | None) -> Tensor:
        """With what stands for zero."""
        widths = {sweep.dim: sweep.padding for sweep in self._sweeps}
        if any(map(any, widths.values())):
            require(not image.element.is_sub_byte, f"an image of {image.element.name} cannot be padded")
        return self._builder.pad(image, widths, *([zero] if zero else []))

    def _sum(self, lhs: Tensor, rhs: Tensor, addend: Tensor | None) -> Tensor:
        builder = self._builder
        order = self._image_order.replace("c", "".join(self._filter_letters))
        dims = _dims(order, list(self._positions.values()), f=self._filters)
        padded_dims = {dim[0]: dim for dim in lhs.dims}
        windows = {
            padded_dims[sweep.dim]: {
                self._positions[sweep.dim]: sweep.stride,
                TAPS[sweep.dim]: sweep.dilation,
            }
            for sweep in self._sweeps
        }
        start = builder.start(self._by_group(addend) if addend else None, dims)
        details = {"windows": windows, "start": start, "is_generic": builder.is_generic}
        return builder.contract("sum", builder.types.acc, dims, lhs, rhs, **details)

    @property
    def _is_depthwise(self) -> bool:
        return self._groups > 1 and self._builder.sizes[self._channels] == 1

    @property
    def _filter_letters(self) -> str:
        """What the sum has for the filters. A depthwise one with one filter a channel has just the groups."""
        if self._groups == 1:
            return "f"
        return "g" if self._is_depthwise and self._builder.sizes[self._filters] == 1 else "gf"

    def _image_by_group(self, image: Tensor) -> Tensor:
        if self._is_depthwise:
            return self._renamed(image, "c", "g")
        return self._builder.split(image, "c", "g", self._channels) if self._groups > 1 else image

    def _filter_by_group(self, weights: Tensor) -> Tensor:
        if self._is_depthwise:  # Its one channel joins the dimension before it.
            before = weights.dims[weights.dims.index(self._channels) - 1]
            weights = self._builder.merge(weights, before, before)
        return self._by_group(weights)

    def _by_group(self, tensor: Tensor) -> Tensor:
        if "f" not in tensor.dims or self._filter_letters == "f":
            return tensor
        if self._filter_letters == "g":
            return self._renamed(tensor, "f", "g")
        return self._builder.split(tensor, "f", "g", self._filters)

    def _without_groups(self, total: Tensor, dims: Dims) -> Tensor:
        if self._filter_letters == "gf":
            return self._builder.merge(total, "g", "f")
        return self._builder.relabelled(total, dims)

    def _renamed(self, tensor: Tensor, old: str, new: str) -> Tensor:
        return self._builder.relabelled(tensor, tuple(new if dim == old else dim for dim in tensor.dims))


def _dims(order: str, spatial: list[str], **renamed: str) -> Dims:
    dims: list[str] = []
    for letter in order:
        dims += spatial if letter == "." else [renamed.get(letter, letter)]
    return tuple(dims)
