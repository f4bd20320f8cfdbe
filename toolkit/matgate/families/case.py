"""One test case, its id, and what a family must provide for its cases."""

import hashlib
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from matgate.families.axis import Axis, Trait
from matgate.graphs.dialects import LINALG
from matgate.graphs.graph import Program

DEFAULT_OP = "matmul"  # An id leaves it out.
DEFAULT_VARIANT = "default"
COMMON_AXES = ("op", "shapes", "types")  # Every family has them, and they start an id without their names.
# No variant's name may start with one of these axes' names. With that of any other, it may.
OWN_PREFIXES = ("batch", "layout", "dynamic", "init", "weights", "epilogue", "form", "data", "check")

AxisValues = dict[str, str]


class Footprint(NamedTuple):
    tensor_bytes: int
    constant_bytes: int


class Outline(NamedTuple):
    """What a case keeps of its graph, which is too large to keep and too slow to build again."""

    function_key: Hashable
    elements: int
    terms: int


class Family(ABC):
    """Nothing outside a family names its axes, but for `COMMON_AXES`."""

    name: ClassVar[str]
    case_type: ClassVar[type["Case"]]
    weight: ClassVar[int] = 1  # For exploring.
    axes: ClassVar[Mapping[str, Axis]]  # By their names in suite files, in the order of ids.
    traits: ClassVar[Mapping[str, Trait]]
    # Axes and traits with a value that every target has. Exploring gives up on another that never compiles.
    may_be_unsupported: ClassVar[Mapping[str, str]]

    @cached_property
    def defaults(self) -> AxisValues:
        return {name: axis.default for name, axis in self.axes.items() if axis.default is not None}

    def reads_as_axis(self, part: str) -> bool:
        """Whether this part of an id gives the value of an axis, and not a variant."""
        name, _, value = part.partition("_")
        if name not in self.axes or name in COMMON_AXES:
            return False
        try:
            self.axes[name].parse(value or name)
        except ValueError:
            return name in OWN_PREFIXES or not part.isidentifier()
        return True

    @abstractmethod
    def check_group(self, axes: Mapping[str, list[str]]) -> None:
        """Raises ValueError if a suite's group names axes that do not go together."""

    @abstractmethod
    def why_meaningless(self, case: "Case") -> str | None:
        """Why a product of axes leaves this combination out."""

    @abstractmethod
    def canonical(self, case: "Case") -> "Case":
        """The one spelling of a case, so that two ways to write it give one id."""

    @abstractmethod
    def as_written(self, case: "Case") -> AxisValues:
        """The axes that a suite must give for this case."""

    @abstractmethod
    def footprint(self, case: "Case") -> Footprint:
        """Without building its graph, since a suite may have a million cases."""

    @abstractmethod
    def program(self, case: "Case") -> Program: ...

    @abstractmethod
    def draw_sizes(self, chance: random.Random, axes: AxisValues) -> AxisValues:
        """Random values for the axes that affect the sizes, given the function's other axes."""

    @abstractmethod
    def redraw_sizes(self, chance: random.Random, case: "Case") -> AxisValues | None:
        """Random sizes that the case's function takes too. None if it serves this case alone."""


class Case:
    """One value for each axis of a family. It never changes, and its id tells it from any other."""

    def __init__(
        self,
        family: Family,
        axes: Mapping[str, str],
        variant: str = DEFAULT_VARIANT,
        evidence: tuple[str, ...] = (),
        flags: tuple[str, ...] = (),
    ) -> None:
        self.family = family
        self.axes = {**family.defaults, **axes}
        self.variant = variant
        self.evidence = evidence  # Each is `with_WORD` or `without_WORD`.
        self.flags = flags

    def __getitem__(self, axis: str) -> str:
        return self.axes[axis]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"Case({self.id})"

    def with_axes(self, **changes: str) -> Self:
        return type(self)(self.family, self.axes | changes, self.variant, self.evidence, self.flags)

    def compiled_with(self, variant: str, flags: tuple[str, ...], evidence: tuple[str, ...] = ()) -> Self:
        return type(self)(self.family, self.axes, variant, evidence, flags)

    @property
    def shapes(self) -> str:
        return self.axes["shapes"]

    @property
    def types(self) -> str:
        return self.axes["types"]

    @property
    def kind(self) -> str:
        """Its row in a table of what is supported: its family and its dialect, unless they are the usual."""
        words = self.family.name, self.axes["dialect"], self.types
        return " ".join(word for word in words if word not in (DEFAULT_OP, LINALG))

    @property
    def changed_axes(self) -> AxisValues:
        """Those that are not at their defaults, in the family's order."""
        axes, defaults = self.axes, self.family.defaults
        return {name: axes[name] for name in self.family.axes if axes[name] != defaults.get(name)}

    @cached_property
    def id(self) -> str:
        parts = []
        for name, value in self.changed_axes.items():
            is_bare = name in COMMON_AXES or value == name
            parts.append(value if is_bare else f"{name}_{value}")
        return "-".join([*parts, *self.compiling_parts])

    @property
    def compiling_parts(self) -> list[str]:
        """The end of its id."""
        parts = []
        if self.variant != DEFAULT_VARIANT:
            is_ambiguous = self.family.reads_as_axis(self.variant)
            parts.append(f"variants_{self.variant}" if is_ambiguous else self.variant)
        parts += self.evidence
        if self.flags:
            parts.append(f"flags_{flags_digest(self.flags)}")
        return parts

    @property
    def stored(self) -> dict[str, str | tuple[str, ...]]:
        """The case as results and bundles hold it."""
        stored: dict[str, str | tuple[str, ...]] = dict(self.changed_axes)
        if self.variant != DEFAULT_VARIANT:
            stored["variants"] = self.variant
        if self.evidence:
            stored["evidence"] = self.evidence
        if self.flags:
            stored["flags"] = self.flags
        return stored

    @property
    def seed(self) -> int:
        return int.from_bytes(hashlib.sha256(self.id.encode()).digest()[:16])

    @property
    def tensor_bytes(self) -> int:
        return self.family.footprint(self).tensor_bytes

    def program(self) -> Program:
        return self.family.program(self)

    @property
    def function_key(self) -> Hashable:
        """Equal for cases that compile to the same function."""
        return self.outline.function_key

    @cached_property
    def outline(self) -> Outline:
        graph = self.program().graph
        signature = tuple(tensor.static_shape for tensor in (*graph.inputs, *graph.results))
        form = tuple(self[name] for name, axis in self.family.axes.items() if axis.affects == "function")
        key = self.id if graph.constants else (signature, form, self.variant, self.evidence, self.flags)
        return Outline(key, graph.elements, graph.terms)


def flags_digest(flags: tuple[str, ...]) -> str:
    return hashlib.sha256("\0".join(flags).encode()).hexdigest()[:8]


def parse_evidence(text: str) -> str:
    """From `word` or `not word` to how it stands in an id."""
    found = re.fullmatch(r"(not\s+)?([\w.=]+)", text, re.ASCII)
    if not found:
        raise ValueError(
            f"evidence {text!r} must be a word (letters, digits, _, . and =), or 'not' and a word"
        )
    return f"without_{found[2]}" if found[1] else f"with_{found[2]}"


def evidence_as_written(item: str) -> str:
    kind, _, word = item.partition("_")
    return word if kind == "with" else f"not {word}"
