import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matgate.graphs.elements import ELEMENTS
from matgate.oracle.numbers import dtype, poison, rounded_to, to_bytes
from support.plain import wide
from support.strategies import seeded


@pytest.mark.parametrize("name", ["f32", "f16", "bf16", "f8E4M3FN", "f8E5M2FNUZ"])
def test_narrowing_rounds_once(name):
    element = ELEMENTS[name]
    half = 2.0**-element.precision
    rounded = rounded_to(element, np.array([1 + half + 2.0**-50, 1 + half, 1 + 3 * half - 2.0**-50]))
    assert wide(rounded).tolist() == [1 + 2 * half, 1, 1 + 2 * half]


@seeded(100)
@given(st.sampled_from(["i4", "ui4"]), st.lists(st.integers(0, 63), min_size=1, max_size=9))
def test_packing_puts_low_bits_first(name, numbers):
    element = ELEMENTS[name]
    fields = [number % 2**element.bits for number in numbers * 4]
    signed = [
        field - 2**element.bits * (element.kind == "signed" and field >> (element.bits - 1))
        for field in fields
    ]
    packed = to_bytes(np.array(signed, dtype(element)), element).tobytes()
    assert packed == sum(field << (element.bits * i) for i, field in enumerate(fields)).to_bytes(
        len(fields) * element.bits // 8, "little"
    )


@pytest.mark.parametrize("name", [name for name, element in ELEMENTS.items() if not element.is_sub_byte])
def test_poison_is_nan_or_odd(name):
    element = ELEMENTS[name]
    values = poison(element).view(dtype(element))
    assert (values % 2 == 1).all() if element.is_integer else np.isnan(wide(values)).all()
