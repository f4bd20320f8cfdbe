"""Where a convolution's windows lie."""

import math
from typing import NamedTuple

from matgate.families.case import Case
from matgate.families.sizes import numbers_in
from matgate.graphs.building import require

SAME = "same"
DEPTHWISE = "depthwise"
TAPS = {"d": "q", "h": "r", "w": "s"}  # The filter's dimension for each of the image's.


class Sweep(NamedTuple):
    """Along one dimension of the image."""

    dim: str
    kernel: int
    stride: int
    dilation: int
    padding: tuple[int, int]

    @property
    def span(self) -> int:
        return self.dilation * (self.kernel - 1) + 1


def spatial_letters(case: Case) -> str:
    rank = len(numbers_in(case.shapes)) - 3
    return "dhw"[-rank:]


def sweeps_of(case: Case) -> list[Sweep]:
    letters = spatial_letters(case)

    def numbers(axis: str) -> tuple[int, ...]:
        given = (0,) if case[axis] == SAME else numbers_in(case[axis])
        require(
            len(given) in (1, len(letters)), f"{axis} {case[axis]} does not fit {len(letters)} dimensions"
        )
        return given * (len(letters) // len(given))

    sweeps = []
    columns = map(numbers, ("kernel", "stride", "dilation", "padding"))
    sizes = numbers_in(case.shapes)[1:-2]
    for dim, size, (kernel, stride, dilation, padding) in zip(
        letters, sizes, zip(*columns, strict=True), strict=True
    ):
        sweep = Sweep(dim, kernel, stride, dilation, (padding, padding))
        if case["padding"] == SAME:
            sweep = sweep._replace(padding=_same_padding(sweep, size))
        require(size + sum(sweep.padding) >= sweep.span, "the kernel is larger than the padded image")
        sweeps.append(sweep)
    return sweeps


def _same_padding(sweep: Sweep, size: int) -> tuple[int, int]:
    """As much as gives one window for each stride. An odd one goes at the end."""
    reach = (math.ceil(size / sweep.stride) - 1) * sweep.stride + sweep.span
    total = max(reach - size, 0)
    return total // 2, total - total // 2


def groups_of(case: Case) -> int:
    *_, channels, filters = numbers_in(case.shapes)
    groups = channels if case["groups"] == DEPTHWISE else int(case["groups"])
    divides = groups and channels % groups == filters % groups == 0
    require(divides, f"{groups} groups do not divide the channels and the filters")
    return groups
