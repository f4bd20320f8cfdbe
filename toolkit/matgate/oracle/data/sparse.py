"""Calls that use a few ks alone. They are drawn as small blocks, which then repeat along rows and columns."""

from dataclasses import dataclass

import numpy as np

from matgate.oracle.data.product import Call, Product, ProductInput
from matgate.oracle.data.tiling import repeated
from matgate.oracle.inputs import Accuracy
from matgate.oracle.numbers import Array


@dataclass(frozen=True)
class Blocks:
    """Their rows run on through the batches, and their columns are the same in each batch."""

    lhs: Array  # [rows, the chosen ks]
    rhs: Array  # [columns, the chosen ks]
    addends: dict[str, Array]  # [rows, columns], by name. The others are zero.

    def as_call(self, product: Product, ks: list[int], accuracy: Accuracy) -> Call:
        lhs, rhs = product.lhs, product.rhs
        matrices = {part.name: part.zeros() for part in (lhs, rhs, *product.addends)}
        rows = repeated(lhs.room.store(self.lhs), lhs.lines, len(ks))
        matrices[lhs.name][:, :, ks] = rows.reshape(product.batch, product.m, len(ks))
        matrices[rhs.name][:, :, ks] = repeated(rhs.room.store(self.rhs), product.n, len(ks))
        for part in product.addends:
            if part.name in self.addends:
                block = part.room.store(self.addends[part.name])
                matrices[part.name] = repeated(block, part.lines, product.n).reshape(part.shape)
        return Call(matrices, accuracy)


def addend_alone(product: Product, addend: ProductInput, block: Array) -> Call:
    blocks = Blocks(lhs=np.zeros(0), rhs=np.zeros(0), addends={addend.name: block})
    return blocks.as_call(product, [], Accuracy(sums_are_exact=True))


def spread_ks(k: int, count: int) -> list[int]:
    """The last k, and others an odd distance apart, so that they meet every lane of a vector."""
    distance = (k // max(count, 1) - 1) | 1
    return [k - 1 - distance * number for number in range(count)]
