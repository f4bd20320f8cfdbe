"""Seeded random cases across all axes, in an order that finds faults early.

Most faults need two things at once, such as an epilogue and a variant. So of several random functions, the
one whose pairs of axis values were tried least is taken. Compiling is what costs, so a round's functions
share their flags, and each is called with as many shapes and kinds of data as it can take.
"""

import itertools
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from matgate.cases.axes import MX_BLOCK, OPS, shape_name
from matgate.cases.case import Case, make_case
from matgate.cases.elements import ELEMENTS
from matgate.cases.runner import Runner

_FUNCTIONS_IN_A_ROUND = 8
_COMMON_ROUNDS = 4  # Before each round of rare types.
_CANDIDATES = 6
_CALLS = 10
_TILES = (2, 4, 8, 8, 16, 16, 16, 32, 32, 64, 128, 256)
_MOST_PRODUCTS = 2_000_000

# Values with their weights, which favour what IREE has special code for.
_COMMON_TYPES = {"f32_f32": 6, "i8_i32": 4, "f16_f32": 3, "bf16_f32": 3, "f16_f16": 1, "bf16_bf16": 1}
_RARE_TYPES = {"any": 3, "mixed": 1}
_FUNCTION_AXES: dict[str, dict[str, int]] = {
    "op": dict.fromkeys(OPS, 1) | {"matmul": 16, "batch_matmul": 4},
    "layout": {"nn": 8, "nt": 4, "tn": 2, "tt": 1, "nnt": 1, "ntt": 1, "tnt": 1, "ttt": 1},
    "dynamic": {
        "static": 6,
        "dynamic": 10,
        "mixed": 1,
        **dict.fromkeys(("m", "n", "k", "mn", "mk", "nk"), 1),
    },
    "init": {"zero": 5, "acc": 3, "bias": 1, "constant": 1},
    "weights": {"argument": 6, "constant": 1},
    "epilogue": {"none": 3, "bias": 2, "relu": 2, "narrow": 2, "tril": 2},
    "form": {"named": 3, "generic": 1},
}
_CALL_AXES: dict[str, dict[str, int]] = {
    "data": {"exact": 12, "real": 3, "special": 3, "identity_random_zero": 1, "random_identity_random": 1},
    "check": {"result": 5, "inputs": 1},
}
Axes = dict[str, str]


def random_cases(seed: int, runner: Runner) -> Iterator[Case]:
    """Without end, and without a case twice."""
    return itertools.chain.from_iterable(random_rounds(seed, runner))


def random_rounds(seed: int, runner: Runner) -> Iterator[list[Case]]:
    """The same cases, in lists that are worth compiling together."""
    chance = random.Random(seed)
    tried: Counter[object] = Counter()
    seen: set[Case] = set()
    for variants, types in _plan_rounds(chance, runner):
        cases = []
        for variant in variants:
            candidates = [_function(chance, variant, types) for _ in range(_CANDIDATES)]
            axes, first = max(
                candidates, key=lambda each: sum(0.5 ** tried[pair] for pair in _pairs(each[0]))
            )
            tried.update(_pairs(axes))
            cases += [first, *_more_calls(chance, axes, first)]
        yield [case for case in dict.fromkeys(cases) if case not in seen]
        seen.update(cases)


def _plan_rounds(chance: random.Random, runner: Runner) -> Iterator[tuple[list[str], dict[str, int]]]:
    """Each round's variants, one for each function, and the types to draw from."""
    # A schedule is valid only for the types and shapes that it was written for.
    names = [name for name, variant in runner.variants.items() if not variant.schedule]
    shuffled = (name for _ in itertools.count() for name in chance.sample(names, len(names)))
    for number, name in enumerate(shuffled, 1):
        yield [name] * _FUNCTIONS_IN_A_ROUND, _COMMON_TYPES
        if number % _COMMON_ROUNDS == 0:
            # Rare types often fail to compile, which is costly in a batch. Other flags keep them apart.
            yield chance.sample(names, min(len(names), _FUNCTIONS_IN_A_ROUND)), _RARE_TYPES


def _pairs(axes: Axes) -> Iterator[object]:
    return itertools.combinations(axes.items(), 2)


def _draw(chance: random.Random, axes: dict[str, dict[str, int]]) -> Axes:
    return {axis: chance.choices(list(values), list(values.values()))[0] for axis, values in axes.items()}


def _function(chance: random.Random, variant: str, kinds: dict[str, int]) -> tuple[Axes, Case]:
    while True:
        axes = _draw(chance, _FUNCTION_AXES | {"types": kinds}) | {"variants": variant}
        with suppress(ValueError):  # The combination means nothing.
            types = _types(chance, axes["types"])
            call = _sizes(chance, axes["op"], types) | _draw(chance, _CALL_AXES)
            return axes, make_case(axes | {"types": types} | call)


def _more_calls(chance: random.Random, axes: Axes, first: Case) -> Iterator[Case]:
    """Those that the first case's function can take."""
    if "constant" in (first.init, first.weights) or first.dynamic == "mixed":  # These depend on the seed.
        return
    free = {"static": "", "dynamic": "bmnk"}.get(first.dynamic, first.dynamic)
    for _ in range(_CALLS):
        sizes = _sizes(chance, first.op, first.types)
        drawn = zip("mnk", sizes["shapes"].split("x"), first.mnk, strict=True)
        m, n, k = (int(new) if index in free else old for index, new, old in drawn)
        shape = {"shapes": shape_name((m, n, k)), "batch": sizes["batch"] if "b" in free else first.batch}
        with suppress(ValueError):
            if m * n * k <= _MOST_PRODUCTS:
                yield make_case(axes | {"types": first.types} | shape | _draw(chance, _CALL_AXES))


def _types(chance: random.Random, kind: str) -> str:
    if kind not in _RARE_TYPES:
        return kind
    lhs, other = chance.choices(list(ELEMENTS.values()), k=2)
    rhs = other if kind == "mixed" else lhs
    accumulators = [
        element.name
        for element in ELEMENTS.values()
        if element.can_accumulate
        and element.is_integer == (lhs.is_integer and rhs.is_integer)
        and (element.kind == "complex") == (lhs.kind == "complex")
        and element.bits >= max(lhs.bits, rhs.bits)
    ]
    return f"{lhs.name}_{rhs.name}_{chance.choice(accumulators or [lhs.name])}"


def _sizes(chance: random.Random, op_name: str, types: str) -> Axes:
    op = OPS[op_name]
    # Rows of a packed type must fill whole bytes.
    step = 2 if any(ELEMENTS[name].is_packed for name in types.split("_")) else 1
    steps = {"m": step, "n": step, "k": MX_BLOCK if op.scaled else step}
    while True:
        m, n, k = (-(-_size(chance) // steps[i]) * steps[i] if i in op.sized_indices else 1 for i in "mnk")
        if m * n * k <= _MOST_PRODUCTS:
            return {"shapes": shape_name((m, n, k)), "batch": str(chance.choice((1, 2, 3, 5)))}


def _size(chance: random.Random) -> int:
    if chance.random() < 0.25:
        return chance.randint(1, 100)
    return chance.choice(_TILES) * chance.choice((1, 1, 1, 2, 3)) + chance.choice((-1, 0, 1))
