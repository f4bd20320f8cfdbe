"""Batches, with a stand-in for the compiler that fails on chosen functions."""

import pytest

from matgate.bundles.batching import compile_batch, make_batches
from matgate.bundles.compiler import Compilation
from matgate.bundles.recipe import CompileUnit
from matgate.mlir.function import Function
from matgate.records.observation import COMPILED, failed_at


def units(count, flags=(), evidence=(), characters=1):
    return [CompileUnit(Function(f"f{number}", "x" * characters), flags, evidence) for number in range(count)]


class Compiler:
    def __init__(self, fails, names_suspects=False):
        self.calls = 0
        self._fails = fails
        self._names_suspects = names_suspects

    def __call__(self, batch):
        self.calls += 1
        if not self._fails(batch):
            return Compilation(COMPILED, module=b"module")
        suspects = [unit for unit in batch if self._names_suspects and self._fails([unit])]
        return Compilation(failed_at("compile", "it broke"), suspects=suspects)


def failures(compilations):
    return [unit for unit, compilation in compilations.items() if compilation.observation.observed == "fail"]


def test_a_batch_has_one_set_of_flags_and_no_function_is_lost():
    wanted = units(100, flags=("--a",)) + units(7, flags=("--b",))
    batches = make_batches(wanted, cores=2, alone=())
    assert sorted(wanted.index(unit) for batch in batches for unit in batch) == list(range(107))
    assert all(len({unit.flags for unit in batch}) == 1 for batch in batches)
    assert list(map(len, batches)) == [25, 25, 25, 25, 7]


@pytest.mark.parametrize(("count", "cores", "sizes"), [(5, 8, [5]), (12, 2, [6, 6]), (12, 8, [3] * 4)])
def test_cores_are_filled_where_that_repays_starting_a_compiler(count, cores, sizes):
    assert list(map(len, make_batches(units(count), cores, alone=()))) == sizes


def test_large_functions_make_smaller_batches():
    assert list(map(len, make_batches(units(4, characters=2_000_000), cores=1, alone=()))) == [2, 2]


def test_evidence_and_known_failures_are_compiled_alone():
    plain, [with_evidence] = units(5), units(1, evidence=("with_a",))
    batches = make_batches([*plain, with_evidence], cores=1, alone=plain[:1])
    assert batches == [plain[1:], plain[:1], [with_evidence]]


@pytest.mark.parametrize(("names_suspects", "most_calls"), [(False, 11), (True, 3)])
def test_a_bad_function_fails_alone_and_is_found_in_few_calls(names_suspects, most_calls):
    batch = units(32)
    compiler = Compiler(lambda together: batch[20] in together, names_suspects)
    compilations = compile_batch(batch, compiler)
    assert (len(compilations), failures(compilations)) == (32, [batch[20]])
    assert compiler.calls <= most_calls


def test_functions_that_fail_only_together_both_fail_and_nothing_is_cached():
    batch = units(16)
    compilations = compile_batch(batch, Compiler(lambda together: {batch[2], batch[13]} <= set(together)))
    assert failures(compilations) == [batch[2], batch[13]]
    assert "only in a batch of 2" in compilations[batch[2]].observation.message
    assert not any(compilation.repeatable for compilation in compilations.values())
