"""Showing the sums that an epilogue such as relu hides."""

import numpy as np

from matgate.oracle.data.product import Product, ProductInput
from matgate.oracle.numbers import Array

_NEGATIVE_KS = slice(4, -6, 5)  # Four positive terms outweigh any one. Sparse calls have the last ks.


def mirrored(product: Product, matrices: dict[str, Array]) -> dict[str, Array]:
    """With the sign of every sum changed, as far as the types allow."""
    addends = [part for part in product.addends if not part.is_baked]
    if addends and product.acc.is_integer:  # The sums wrap, so half of their range more changes every sign.
        name = addends[0].name
        return matrices | {name: matrices[name] ^ np.iinfo(matrices[name].dtype).min}
    parts = [*product.negatable_operands[:1], *addends]
    return matrices | {part.name: _negated(part, matrices[part.name]) for part in parts}


def revealing(product: Product, constants: dict[str, Array]) -> dict[str, Array]:
    """Constants cannot be mirrored, so they get signs that keep no sum negative in every call."""
    if product.acc.is_integer and product.hides_beyond_mirroring:  # Their own data sees to that.
        return constants
    changed = {part.name: np.abs(constants[part.name]) for part in product.addends if part.is_baked}
    rhs = product.rhs
    if rhs.is_baked and rhs.room.is_signed and not product.negatable_operands and not product.acc.is_integer:
        changed[rhs.name] = weights = np.abs(constants[rhs.name])
        weights[:, :, _NEGATIVE_KS] = -weights[:, :, _NEGATIVE_KS]
        if product.k > 1:  # So that there is something to hide.
            weights[-1, 0, -1] = -weights[-1, 0, -1]
    return constants | changed


def _negated(part: ProductInput, values: Array) -> Array:
    if part.tensor.element.is_integer:  # The lowest integer has no negation.
        values = np.maximum(values, 1 - 2**part.tensor.element.precision)
    return -values
