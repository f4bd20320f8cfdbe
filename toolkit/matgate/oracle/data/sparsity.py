"""Limiting how many terms meet in one element of the result."""

import numpy as np

from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array


class Sparsity:
    """Gives each k to some rows and some columns, so that no result element has more than `terms` of them.

    Every k is used somewhere if the result is large enough. The `dense` ones are used everywhere, on top.
    """

    def __init__(self, stream: Stream, shape: tuple[int, int, int], terms: int, dense: list[int]) -> None:
        m, n, k = shape
        dense = sorted(set(dense))
        others = k - len(dense)
        self._owners: dict[str, tuple[int, Array]] = {}
        if others <= terms:
            return
        cells = -(-others // terms)
        row_groups = min(m, cells)
        column_groups = min(n, -(-cells // row_groups))
        order = stream.shuffled(k)
        used = order[~np.isin(order, dense)][: row_groups * column_groups * terms]
        cell = np.arange(used.size) % (row_groups * column_groups)
        for side, groups, owner in (
            ("lhs", row_groups, cell % row_groups),
            ("rhs", column_groups, cell // row_groups),
        ):
            # A k that fits nowhere is zero on one side only, so that the other can still show a misread.
            owners = np.full(k, groups if side == "lhs" else -1)
            owners[used] = owner
            owners[dense] = -1
            self._owners[side] = groups, owners

    def apply(self, side: str, values: Array) -> None:
        """To an operand held as [batch, rows or columns, k]."""
        if side in self._owners:
            groups, owners = self._owners[side]
            bits = values.view(f"u{values.itemsize}")
            for group in range(groups):
                bits[:, group::groups] *= (owners == group) | (owners == -1)
