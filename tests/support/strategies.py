"""Random cases for property tests."""

from hypothesis import HealthCheck, assume, settings
from hypothesis import strategies as st

from matgate.families.matmul.ops import OPS
from matgate.families.table import make_case
from matgate.graphs.elements import ELEMENTS

FLOATS = [name for name, element in ELEMENTS.items() if element.kind == "float"]
INTEGERS = [name for name, element in ELEMENTS.items() if element.is_integer]
PATTERNS = st.tuples(*[st.sampled_from(["random", "zero", "identity"])] * 3).map("_".join)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def types_of(operands, accumulators):
    sides = st.sampled_from(operands)
    return st.tuples(sides, sides, st.sampled_from(accumulators)).map("_".join)


FLOAT_TYPES = types_of(FLOATS, ["f64", "f32", "f16", "bf16"])
INTEGER_TYPES = types_of(INTEGERS, ["i64", "i32", "i16", "i8"])
ALL_TYPES = FLOAT_TYPES | INTEGER_TYPES | st.sampled_from(["cf32_cf32", "f16_i4_f32", "ui8_i8_f32"])


@st.composite
def cases(draw, types=ALL_TYPES, data=None, sizes=None, ks=None, ops=tuple(OPS)):
    op = draw(st.sampled_from(ops))
    sizes = st.integers(1, 6) if sizes is None else sizes
    m, n = (draw(sizes) if index in OPS[op].result else 1 for index in "mn")
    k = draw(st.integers(1, 5) | st.integers(6, 400) if ks is None else ks)
    matrix = len(OPS[op].result) > 1
    axes = {
        "op": op,
        "shapes": f"{m}x{n}x{-(-k // 32) * 32 if OPS[op].is_scaled else k}",
        "types": draw(
            types_of(["f4E2M1FN", "f6E2M3FN", "f8E5M2", "f8E4M3FN"], ["f32"]) if OPS[op].is_scaled else types
        ),
        "batch": str(draw(st.integers(1, 3))),
        "layout": draw(st.sampled_from(["nn", "nt", "tn", "tt", "nnt", "ttt"])) if matrix else "nn",
        "dynamic": draw(st.sampled_from(["static", "dynamic", "mixed", "k", "mk"])),
        "init": draw(st.sampled_from(["zero", "acc", "bias", "constant"])),
        "weights": draw(st.sampled_from(["argument", "constant"])),
        "epilogue": draw(st.sampled_from(["none", "bias", "relu", "narrow", "tril"])),
        "form": draw(st.sampled_from(["named", "generic"])),
        "data": draw(
            st.sampled_from(["exact", "exact", "exact", "small", "real", "special"]) | PATTERNS
            if data is None
            else data
        ),
        "check": draw(st.sampled_from(["result", "inputs"])),
    }
    try:
        return make_case(axes, draw(st.sampled_from(["default", "dt", "generic", "O3"])))
    except ValueError:
        assume(False)
