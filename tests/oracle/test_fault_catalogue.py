"""Miscompiles, planted in the MLIR and run through the real compiler. The default data must catch each."""

import re
from dataclasses import dataclass, replace

import pytest

from matgate.bundles import recipe
from matgate.families.table import parse_id
from support.runs import cpu_run

SMALL_UNALIGNED_LONG = ("2x2x4", "33x17x66", "5x6x8192")
IDENTITY = "affine_map<(i, j) -> (i, j)>"


def before_use(value, user, *lines):
    """Puts `lines`, which define %bad, before the line `user`, and makes that line use %bad for `value`."""

    def plant(text):
        line = next(line for line in text.splitlines() if user in line)
        return text.replace(line, "\n".join([*lines, re.sub(rf"{value}\b", "%bad", line)]))

    return plant


def rounded(value, user, kind, through):
    down, up = ("trunci", "extsi") if kind[0] == "i" else ("truncf", "extf")
    return before_use(
        value,
        user,
        f"%short = arith.{down} {value} : {kind} to {through}",
        f"%bad = arith.{up} %short : {through} to {kind}",
    )


def cut(value, user, to):
    """By masking an f32's bits: IREE removes a round trip through bf16, and has no tf32."""
    return before_use(
        value,
        user,
        f"%bits = arith.bitcast {value} : f32 to i32",
        f"%mask = arith.constant {-(2 ** {'bf16': 16, 'tf32': 13}[to])} : i32",
        "%kept = arith.andi %bits, %mask : i32",
        "%bad = arith.bitcast %kept : i32 to f32",
    )


def sizes(kind):
    """Defines the last row, column and k."""
    return f"""
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %rows = tensor.dim %lhs, %c0 : tensor<?x?x{kind}>
      %columns = tensor.dim %rhs, %c1 : tensor<?x?x{kind}>
      %ks = tensor.dim %lhs, %c1 : tensor<?x?x{kind}>
      %last_row = arith.subi %rows, %c1 : index
      %last_column = arith.subi %columns, %c1 : index
      %last_k = arith.subi %ks, %c1 : index
    """


def dropped(loop, position, operand="f32", acc="f32"):
    keep_old = before_use(
        "%new",
        "linalg.yield %new",
        f"%at = linalg.index {loop} : index",
        f"%hit = arith.cmpi eq, %at, {position} : index",
        f"%bad = arith.select %hit, %old, %new : {acc}",
    )
    return lambda text: keep_old(text).replace("%sum = ", sizes(operand) + "%sum = ")


def each_element(name, source, kind, *body):
    """Defines `name` from `source`. `body` turns %x, at row %i and column %j, into %y."""
    return f"""
      {name} = linalg.generic {{indexing_maps = [{IDENTITY}], iterator_types = ["parallel", "parallel"]}}
          outs({source} : tensor<?x?x{kind}>) {{
      ^bb0(%x: {kind}):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        {" ".join(body)}
        linalg.yield %y : {kind}
      }} -> tensor<?x?x{kind}>
    """


def one_element(*spoil):
    """`spoil` turns the last element, %x, into %spoilt."""
    body = (
        *spoil,
        "%in_row = arith.cmpi eq, %i, %last_row : index",
        "%in_column = arith.cmpi eq, %j, %last_column : index",
        "%hit = arith.andi %in_row, %in_column : i1",
        "%y = arith.select %hit, %spoilt, %x : f32",
    )
    return before_use("%sum", "return", sizes("f32"), each_element("%bad", "%sum", "f32", *body))


def rows_slice(name, source, rows, columns):
    taken = f"{source}[0, 0] [{rows}, {columns}] [1, 1]"
    return f"{name} = tensor.extract_slice {taken} : tensor<?x?xf32> to tensor<?x?xf32>"


def replaced(old, new):
    return lambda text: text.replace(old, new, 1)


def swapped_nibbles(text):
    rotate = (
        "%four = arith.constant 4 : i8 %up = arith.shli %x, %four : i8 %down = arith.shrui %x, %four : i8"
    )
    swap = each_element("%bad", "%lhs_carrier", "i8", rotate, "%y = arith.ori %up, %down : i8")
    swap = swap.replace("tensor<?x?xi8>", re.search(r"%lhs_carrier: (tensor<.*?>)", text)[1])
    return before_use("%lhs_carrier", "%lhs = ", swap)(text)


def scales_one_block_early(text):
    shift = each_element(
        "%bad",
        "%lhs_scales",
        "f8E8M0FNU",
        "%one = arith.constant 1 : index %after = arith.maxui %j, %one : index",
        "%block = arith.subi %after, %one : index",
        "%y = tensor.extract %lhs_scales[%i, %block] : tensor<?x?xf8E8M0FNU>",
    )
    return text.replace("%sum = ", shift + "%sum = ").replace("%rhs, %lhs_scales,", "%rhs, %bad,")


def reads_past_the_end(text):
    """Adds 0 times the element after the RHS, as a kernel does that pads one operand and not the other."""
    body = (
        "%beyond = tensor.extract %rhs[%ks, %c0] : tensor<?x?xf32>",
        "%nothing = arith.mulf %beyond, %zero : f32",
        "%y = arith.addf %x, %nothing : f32",
    )
    return before_use("%sum", "return", sizes("f32"), each_element("%bad", "%sum", "f32", *body))(text)


def changed_lhs(kind, *lines):
    """`lines` turn %lhs_value into %bad."""
    return before_use("%lhs_value", "%lhs_value_cast =" if kind == "bf16" else "%product =", *lines)


def flushed(kind):
    return changed_lhs(
        kind,
        f"%size = math.absf %lhs_value : {kind}",
        f"%limit = arith.constant 0.0078125 : {kind} %nothing = arith.constant 0.0 : {kind}",
        f"%is_small = arith.cmpf olt, %size, %limit : {kind}",
        f"%bad = arith.select %is_small, %nothing, %lhs_value : {kind}",
    )


def one_term_dropped(kind):
    """The last row's last k but one."""
    skip = before_use(
        "%new",
        "linalg.yield %new",
        "%row = linalg.index 0 : index %k = linalg.index 2 : index",
        "%next_k = arith.addi %k, %c1 : index",
        "%in_row = arith.cmpi eq, %row, %last_row : index %at_k = arith.cmpi eq, %next_k, %last_k : index",
        "%hit = arith.andi %in_row, %at_k : i1",
        f"%bad = arith.select %hit, %old, %new : {kind}",
    )
    return lambda text: skip(text).replace("%sum = ", sizes(kind) + "%sum = ")


TIES_AWAY = before_use(
    "%sum_value",
    "%sum_value_cast =",
    "%bits = arith.bitcast %sum_value : f32 to i32 %one = arith.constant 1 : i32",
    "%sticky = arith.ori %bits, %one : i32 %bad = arith.bitcast %sticky : i32 to f32",
)
SATURATED = before_use(
    "%new",
    "linalg.yield %new",
    "%wide_old = arith.extsi %old : i32 to i64 %wide_term = arith.extsi %product : i32 to i64",
    "%wide = arith.addi %wide_old, %wide_term : i64",
    "%low = arith.constant -2147483648 : i64 %high = arith.constant 2147483647 : i64",
    "%floored = arith.maxsi %wide, %low : i64 %capped = arith.minsi %floored, %high : i64",
    "%bad = arith.trunci %capped : i64 to i32",
)


@dataclass
class Fault:
    plant: object
    types: str = "f32_f32"
    shapes: tuple = SMALL_UNALIGNED_LONG
    case: str = "{shape}-{types}-dynamic-form_generic"
    message: str = "wrong values"


WITH_ACC = "{shape}-{types}-dynamic-init_acc-form_generic"
YIELD = "linalg.yield %new"
FAULTS = {
    "lhs rounded to bf16": Fault(cut("%lhs_value", "%product =", "bf16")),
    "rhs rounded to bf16": Fault(cut("%rhs_value", "%product =", "bf16")),
    "lhs rounded to f16": Fault(rounded("%lhs_value", "%product =", "f32", "f16")),
    "lhs rounded to tf32": Fault(
        cut("%lhs_value", "%product =", "tf32"), shapes=("1x1x1", *SMALL_UNALIGNED_LONG)
    ),
    "rhs rounded to tf32": Fault(
        cut("%rhs_value", "%product =", "tf32"), shapes=("1x1x1", *SMALL_UNALIGNED_LONG)
    ),
    "f64 operand rounded to f32": Fault(rounded("%rhs_value", "%product =", "f64", "f32"), "f64_f64"),
    "f16 operand rounded to bf16": Fault(cut("%lhs_value_cast", "%product =", "bf16"), "f16_f32"),
    "bf16 operand passed through f16": Fault(
        rounded("%lhs_value_cast", "%product =", "f32", "f16"), "bf16_f32"
    ),
    "product rounded to f16": Fault(rounded("%product", "%new =", "f32", "f16"), "f16_f32"),
    "product rounded to bf16": Fault(cut("%product", "%new =", "bf16"), "bf16_f32"),
    "f16 accumulator": Fault(rounded("%new", YIELD, "f32", "f16"), "f16_f32"),
    "f16 accumulator for f8": Fault(rounded("%new", YIELD, "f32", "f16"), "f8E4M3FN_f32"),
    "bf16 accumulator": Fault(cut("%new", YIELD, "bf16"), "bf16_f32"),
    "i16 accumulator": Fault(rounded("%new", YIELD, "i32", "i16"), "i8_i32"),
    "signed read as unsigned": Fault(replaced("arith.extsi", "arith.extui"), "i8_i32"),
    "unsigned read as signed": Fault(replaced("arith.extui", "arith.extsi"), "ui8_i8_i32"),
    # Its shapes are static, since on some CPUs IREE cannot compile a masked load of 4-bit values.
    "swapped nibbles": Fault(swapped_nibbles, "i4_i8_i32", case="{shape}-{types}-form_generic"),
    "wrong MX scale block": Fault(
        scales_one_block_early,
        "f8E4M3FN_f32",
        ("2x2x64", "33x17x96", "5x6x8192"),
        "scaled_matmul-{shape}-{types}-dynamic",
    ),
    "first k dropped": Fault(dropped(2, "%c0")),
    "last k dropped": Fault(dropped(2, "%last_k")),
    "first k dropped in a long bf16 sum": Fault(dropped(2, "%c0", "bf16", "bf16"), "bf16_bf16"),
    "last k dropped in a long bf16 sum": Fault(dropped(2, "%last_k", "bf16", "bf16"), "bf16_bf16"),
    "last integer k dropped": Fault(dropped(2, "%last_k", "i8", "i32"), "i8_i32"),
    "tail row dropped": Fault(dropped(0, "%last_row"), case=WITH_ACC),
    "tail column dropped": Fault(dropped(1, "%last_column"), case=WITH_ACC),
    "square operand transposed": Fault(
        replaced("-> (m, k)", "-> (k, m)"), shapes=("2x2x2", "33x17x33", "2048x3x2048")
    ),
    "accumulator ignored": Fault(
        lambda text: text.replace("outs(%acc", "outs(%bad").replace(
            "%sum = ", each_element("%bad", "%acc", "f32", "%y = arith.constant 0.0 : f32") + "%sum = "
        ),
        case=WITH_ACC,
    ),
    "output row never written": Fault(
        before_use(
            "%sum",
            "return",
            sizes("f32"),
            rows_slice("%most", "%sum", "%last_row", "%columns"),
            "%fresh = tensor.empty(%rows, %columns) : tensor<?x?xf32>",
            "%bad = tensor.insert_slice %most into %fresh[0, 0] [%last_row, %columns] [1, 1]"
            " : tensor<?x?xf32> into tensor<?x?xf32>",
        )
    ),
    "one element off by one bit": Fault(
        one_element(
            "%bits = arith.bitcast %x : f32 to i32 %one = arith.constant 1 : i32",
            "%flipped = arith.xori %bits, %one : i32 %spoilt = arith.bitcast %flipped : i32 to f32",
        ),
        message="wrong values: 1 of",
    ),
    "one NaN": Fault(one_element("%spoilt = arith.constant 0x7FC00000 : f32"), message="wrong values: 1 of"),
    "wrong result shape": Fault(
        before_use("%sum", "return", sizes("f32"), rows_slice("%bad", "%sum", "%last_row", "%columns")),
        message="wrong shape",
    ),
    "f32 fractions lost": Fault(changed_lhs("f32", "%bad = math.trunc %lhs_value : f32")),
    "bf16 fractions lost": Fault(changed_lhs("bf16", "%bad = math.trunc %lhs_value : bf16"), "bf16_f32"),
    "small f32 values flushed": Fault(flushed("f32"), shapes=("1x1x1", *SMALL_UNALIGNED_LONG)),
    "small bf16 values flushed": Fault(flushed("bf16"), "bf16_f32"),
    "one term of a row dropped in bf16": Fault(one_term_dropped("bf16"), "bf16_bf16"),
    "one term of a row dropped in f16": Fault(one_term_dropped("f16"), "f16_f16"),
    "ties rounded away from zero": Fault(
        TIES_AWAY, "f16_f32", ("1x1x1", *SMALL_UNALIGNED_LONG), "{shape}-{types}-dynamic-epilogue_narrow"
    ),
    "integer sums saturate": Fault(SATURATED, "i8_i32", ("1x1x1", *SMALL_UNALIGNED_LONG), WITH_ACC),
    "relu left out": Fault(
        replaced("%sum_value, %floor", "%sum_value, %sum_value"),
        shapes=("1x1x37", *SMALL_UNALIGNED_LONG),
        case="{shape}-{types}-dynamic-epilogue_relu",
    ),
    "read past an operand's end": Fault(reads_past_the_end),
}


def cases_of(fault):
    return [parse_id(fault.case.format(shape=shape, types=fault.types)) for shape in fault.shapes]


@pytest.fixture
def run(cache):
    return cpu_run(cache, jobs=1)


def test_without_a_fault_the_same_cases_pass(run):
    cases = list({case for fault in FAULTS.values() for case in cases_of(fault)})
    assert [(result.id, result.message) for result in run.check(cases) if result.outcome != "pass"] == []


@pytest.mark.parametrize("name", FAULTS, ids=lambda name: re.sub(r"\W+", "-", name))
def test_a_planted_fault_is_caught(name, run, monkeypatch):
    fault, write_function = FAULTS[name], recipe.write_function
    canary = recipe.CANARY.program().graph

    def write_faulty(program, *arguments):
        function = write_function(program, *arguments)
        return (
            function
            if program.graph.inputs == canary.inputs
            else replace(function, text=fault.plant(function.text))
        )

    monkeypatch.setattr(recipe, "write_function", write_faulty)
    for result in run.check(cases_of(fault)):
        assert (result.outcome, result.stage) == ("fail", "compare"), f"{result.id}: {result.message}"
        assert result.message.startswith(fault.message)
