"""No false alarm: whatever a right device makes of the data is accepted."""

from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from matgate.oracle.numbers import dtype
from support.plain import calls_of, wide
from support.strategies import FLOAT_TYPES, INTEGER_TYPES, PATTERNS, cases, seeded

MIXED_TYPES = st.sampled_from(["cf32_cf32", "f16_i4_f32", "ui8_i8_f32", "ui8_ui8_f16", "i32_bf16"])


def some_of(calls):
    """A long sum has many dense calls, which are alike. The other kinds come last."""
    return calls[:2] + calls[2:][-10:]


@seeded(600)
@given(cases(FLOAT_TYPES | MIXED_TYPES), st.integers(0, 1000), st.sampled_from([0, 4]))
def test_any_order_of_summing_is_accepted(case, order_seed, allowance):
    for call in some_of(calls_of(case, allowance=allowance)):
        result = call.like_a_device(np.random.default_rng(order_seed).permutation, flush=order_seed % 2)
        assert call.wrong(result) is None
        assert case["data"] == "special" or np.isfinite(wide(result)).all()


@seeded(300)
@given(cases(FLOAT_TYPES, data=st.just("exact") | PATTERNS, ks=st.integers(1, 5) | st.integers(6, 600)))
def test_every_partial_sum_fits_the_accumulator(case):
    for call in some_of(calls_of(case)):
        terms = call.terms()
        addends = [
            np.broadcast_to(wide(call[name]), terms.shape[:3]) for name in ("acc", "bias") if call.has(name)
        ]
        sums = np.concatenate([terms, *(addend[..., None] for addend in addends)], -1)
        for parts in sums.reshape(-1, sums.shape[-1])[:4]:
            fractions = [Fraction(part) for part in parts if part]
            units = [Fraction(part.numerator & -part.numerator, part.denominator) for part in fractions]
            room = min(units, default=1) * 2**call.types.acc.precision
            assert sum(part for part in fractions if part > 0) <= room
            assert sum(-part for part in fractions if part < 0) <= room


def wrapped(values, element):
    low = -(2 ** (element.bits - 1)) if element.kind == "signed" else 0
    return ((values - low) % 2**element.bits + low).astype(dtype(element))


@seeded(200)
@given(cases(INTEGER_TYPES, ops=("matmul", "batch_matmul", "matvec", "dot")))
def test_integers_wrap_like_python_integers(case):
    for call in calls_of(case)[:4]:
        total = (call["lhs"].astype(object)[:, :, None] * call["rhs"].astype(object)[:, None]).sum(-1)
        if call.has("acc"):
            total += call["acc"].astype(object)
        result = np.array(call.as_stored(call.finish(wrapped(total, call.types.acc))))
        assert call.wrong(result) is None
        result.flat[-1] ^= 2
        assert call.wrong(result).sum() == 1


@seeded(200)
@given(cases(ks=st.sampled_from([2, 4, 6, 50])))
def test_constants_stay_the_same_in_every_call(case):
    first, *others = calls_of(case, repeat=2)
    assert all(other.inputs.constants() == first.inputs.constants() for other in others)
