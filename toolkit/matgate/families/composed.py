"""A family that learns what it must know of a case by building its graph."""

import random
from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import ClassVar

from matgate.families.axis import Trait
from matgate.families.case import AxisValues, Case, Family, Footprint
from matgate.families.common_axes import DYNAMIC_SIZES, DYNAMIC_WORDS
from matgate.families.products import CaseBuilder
from matgate.families.quantization import canonical_quantization
from matgate.families.sizes import joined, numbers_in
from matgate.families.types import TYPE_TRAITS, parse_types
from matgate.graphs.building import STATIC, Meaningless, require
from matgate.graphs.dialects import LINALG, why_unspellable
from matgate.graphs.graph import Graph, Program
from matgate.graphs.steps import Contraction, Map
from matgate.graphs.tensor import Tensor

_CHECKING_BYTES = 16  # For each element: the reference and a noisy run hold every tensor in f64.


def _product_size(index: int, case: Case) -> str:
    return str(case.program().graph.contractions[-1].product_sizes[index])


class ComposedFamily(Family):
    case_type = Case
    traits: ClassVar[Mapping[str, Trait]] = TYPE_TRAITS | {
        letter: Trait(partial(_product_size, index)) for index, letter in enumerate("mnk", 1)
    }
    may_be_unsupported: ClassVar[Mapping[str, str]] = {"lhs": "f32", "rhs": "f32"}

    @abstractmethod
    def letters(self, case: Case) -> str:
        """The dimensions that `shapes` gives the sizes of."""

    @abstractmethod
    def add_steps(self, builder: CaseBuilder) -> list[Tensor]:
        """Gives the results. Raises `Meaningless`."""

    def sizes(self, case: Case) -> dict[str, int]:
        return dict(zip(self.letters(case), numbers_in(case.shapes), strict=False))

    def all_dynamic(self, case: Case) -> str:
        """The letters that `dynamic: dynamic` stands for."""
        return self.letters(case)

    def dynamic_letters(self, case: Case) -> str:
        if case["dynamic"] == DYNAMIC_SIZES:
            return self.all_dynamic(case)
        return "" if case["dynamic"] in DYNAMIC_WORDS else case["dynamic"]

    def graph(self, case: Case) -> Graph:
        """Raises `Meaningless`."""
        return _graph_of(self, case)

    def check_group(self, axes: Mapping[str, list[str]]) -> None:
        """Any axes go together."""

    def why_meaningless(self, case: Case) -> str | None:
        try:
            graph = self.graph(case)
        except Meaningless as reason:
            return str(reason)
        elements = {tensor.element for tensor in graph.tensors}
        return why_unguardable(case) or why_unspellable(
            case["dialect"], case["form"], elements, graph.contractions
        )

    def canonical(self, case: Case) -> Case:
        changes = canonical_quantization(case)
        if case["dynamic"] not in DYNAMIC_WORDS:
            letters = "".join(letter for letter in case["dynamic"] if letter in self.letters(case))
            changes["dynamic"] = DYNAMIC_SIZES if set(letters) == set(self.all_dynamic(case)) else letters
        return case.with_axes(**changes)

    def as_written(self, case: Case) -> AxisValues:
        return case.changed_axes

    def footprint(self, case: Case) -> Footprint:
        graph = self.graph(case)
        baked = sum(tensor.size * tensor.element.bytes for tensor in graph.constants)
        return Footprint(_CHECKING_BYTES * sum(tensor.size for tensor in graph.tensors), baked)

    def program(self, case: Case) -> Program:
        return Program(
            graph=self.graph(case),
            seed=case.seed,
            data=case["data"],
            must_keep_arguments=case["check"] == "inputs",
            dialect=case["dialect"],
            form=case["form"],
        )

    def redraw_sizes(self, chance: random.Random, case: Case) -> AxisValues | None:
        graph = self.graph(case)
        free = {dim[0] for tensor in graph.inputs for dim in tensor.dynamic}
        if graph.constants or not free:
            return None
        drawn = numbers_in(self.draw_sizes(chance, case.axes)["shapes"])
        sizes = zip(self.letters(case), numbers_in(case.shapes), drawn, strict=False)
        return {"shapes": joined(new if letter in free else old for letter, old, new in sizes)}


@lru_cache(maxsize=16)
def _graph_of(family: ComposedFamily, case: Case) -> Graph:
    sizes = family.sizes(case)
    require(all(sizes.values()), "only a bare matmul can have a size of 0")
    require(parse_types(case.types).acc.kind != "complex", "only a bare matmul can have complex numbers")
    dynamic = set(family.dynamic_letters(case))
    is_listed = case["dynamic"] not in DYNAMIC_WORDS
    require(not is_listed or dynamic & sizes.keys(), f"there is no dimension {case['dynamic']}")

    # Only building it tells which sizes the steps need to know.
    builder = CaseBuilder(case, sizes, is_dynamic=lambda tensor, letter: False)
    results = family.add_steps(builder)
    if dynamic:
        dynamic -= {STATIC, *builder.static_letters}
        require(dynamic, "its constants and steps leave no dimension dynamic")
        builder = CaseBuilder(case, sizes, is_dynamic=lambda tensor, letter: letter in dynamic)
        results = family.add_steps(builder)

    graph = builder.finish(results, is_guarded=case["check"] == "bounds")
    require(not set(graph.results) & set(graph.inputs), "keep has no use for an argument")
    require(len(graph.results) == len(results) + len(builder.more_results), "keep needs a step after it")
    if graph.is_guarded:
        last = graph.producers[graph.results[0].name]
        require(
            isinstance(last, Contraction | Map), "'check: bounds' cannot end with a step that may be a copy"
        )
    return graph


def why_unguardable(case: Case) -> str | None:
    """IREE may sum a result where its start lies, and then copy it. No guard would see a stray write."""
    if case["check"] != "bounds":
        return None
    if case.axes.get("init", "zero") != "zero":
        return "'check: bounds' needs 'init: zero'"
    return None if case["dialect"] == LINALG else f"'check: bounds' needs 'dialect: {LINALG}'"
