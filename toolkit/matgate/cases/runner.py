"""Runner files: all that matgate knows about a target."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from string import Template
from typing import get_args

from matgate.cases.flags import parse_flag
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import choose, unknown_name
from matgate.families.case import DEFAULT_VARIANT
from matgate.families.table import parse_variant
from matgate.families.types import TYPES_AXIS
from matgate.records.manifest import Hardware
from matgate.versions import VersionRange

_NUMBERS = ("compile_timeout", "benchmark_repeat")
_KEYS = ("extends", "driver", "hardware", "flags", "rounding_units", "variants", *_NUMBERS)
_VARIANT_KEYS = ("flags", "iree", "cpu_features", "schedule", "schedule_values", "rounding_units")


@dataclass(frozen=True)
class Versioned:
    """Flags or schedules, each for a range of IREE versions."""

    choices: tuple[tuple[VersionRange, str], ...] = ()

    def at(self, version: str) -> list[str]:
        return [text for versions, text in self.choices if version in versions]


@dataclass(frozen=True)
class Variant:
    flags: Versioned = field(default_factory=Versioned)
    iree: VersionRange = field(default_factory=VersionRange)
    cpu_features: tuple[str, ...] = ()  # Without them its cases are only compiled.
    schedule: Versioned | None = None
    rounding_units: dict[str, int] = field(default_factory=dict)  # In the place of its runner's.


@dataclass(frozen=True)
class Runner:
    label: str
    driver: str
    hardware: Hardware
    flags: Versioned
    variants: dict[str, Variant]
    rounding_units: dict[str, int]  # By types: the allowance that `exact` data gets.
    benchmark_repeat: int = 1  # Dispatches per timed call, to hide a GPU's launch cost.
    compile_timeout: int = 120  # Seconds, for one function.
    # Where the runner's own CPU flags cannot be used as they are: flags that name the same CPU.
    cpu_stand_in: tuple[str, ...] = ()


def read_runner(path: Path, find: Callable[[str], Path]) -> Runner:
    """`find` gives the path of another file in the suites folder."""
    layers = _layers(path, find, seen=[])
    last = {key: node for layer in layers for key, node in layer.items()}
    if "driver" not in last:
        raise Node(path, 1, "").error("'driver' is missing: the runtime's driver, such as cuda or hip")
    schedules = read_yaml(find("config/schedules.yaml"), ["schedules"], ["schedules"])["schedules"].mapping()
    named = _merged(layers, "variants", parse_variant)
    variants = {name: _read_variant(node, schedules) for name, node in named.items()}

    def number(key: str, default: int) -> int:
        return last[key].parse(parse_positive) if key in last else default

    return Runner(
        label=path.stem,
        driver=last["driver"].text(),
        hardware=_read_hardware(layers),
        flags=_read_flags([node for layer in layers for node in each(layer, "flags")]),
        variants={DEFAULT_VARIANT: Variant()} | variants,
        rounding_units=_read_rounding_units(layers),
        benchmark_repeat=number("benchmark_repeat", Runner.benchmark_repeat),
        compile_timeout=number("compile_timeout", Runner.compile_timeout),
    )


def read_versions(fields: dict[str, Node]) -> VersionRange:
    return fields["iree"].parse(VersionRange.parse) if "iree" in fields else VersionRange()


def _layers(path: Path, find: Callable[[str], Path], seen: list[Path]) -> list[dict[str, Node]]:
    fields = read_yaml(path, _KEYS)
    if "extends" not in fields:
        return [fields]
    if path in seen:
        raise fields["extends"].error("this file extends itself")
    return [*_layers(find(f"runners/{fields['extends'].text()}.yaml"), find, [*seen, path]), fields]


def _read_hardware(layers: list[dict[str, Node]]) -> Hardware:
    """From the last file that names the hardware or a driver."""
    layer = next(layer for layer in reversed(layers) if "hardware" in layer or "driver" in layer)
    if "hardware" in layer:
        is_cpu = layer["hardware"].parse(partial(choose, "hardware", get_args(Hardware))) == "cpu"
    else:  # The runner files of 0.1.0 have no such key.
        is_cpu = layer["driver"].text().startswith("local")
    return "cpu" if is_cpu else "gpu"


def _merged(layers: list[dict[str, Node]], key: str, parse_name: Callable[[str], str]) -> dict[str, Node]:
    """The pairs under a key in all layers."""
    pairs = {}
    for layer in layers:
        for name, node in layer[key].mapping().items() if key in layer else ():
            pairs[Node(node.path, node.key_line, name).parse(parse_name)] = node
    return pairs


def _read_rounding_units(layers: list[dict[str, Node]]) -> dict[str, int]:
    by_types = _merged(layers, "rounding_units", TYPES_AXIS.parse)
    return {types: node.parse(parse_positive) for types, node in by_types.items()}


def parse_positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"{text!r} must be a whole number, 1 or more")
    return int(text)


def _read_flags(nodes: list[Node]) -> Versioned:
    choices = []
    for node in nodes:
        plain = isinstance(node.value, str)
        fields = {"flags": node} if plain else node.mapping(("iree", "flags"), required=["flags"])
        choices += [(read_versions(fields), flag.parse(parse_flag)) for flag in each(fields, "flags")]
    return Versioned(tuple(choices))


def _read_variant(node: Node, schedules: dict[str, Node]) -> Variant:
    fields = node.mapping(_VARIANT_KEYS)
    return Variant(
        flags=_read_flags(each(fields, "flags")),
        iree=read_versions(fields),
        cpu_features=tuple(feature.text() for feature in each(fields, "cpu_features")),
        schedule=_read_schedule(fields, schedules) if "schedule" in fields else None,
        rounding_units=_read_rounding_units([fields]),
    )


def _read_schedule(variant: dict[str, Node], schedules: dict[str, Node]) -> Versioned:
    name = variant["schedule"]
    if name.text() not in schedules:
        raise name.error(unknown_name("schedule", name.text(), schedules))
    given = variant["schedule_values"].mapping() if "schedule_values" in variant else {}
    values = {key: ", ".join(item.text() for item in node.each()) for key, node in given.items()}
    choices = []
    for node in schedules[name.text()].each():
        fields = node.mapping(("iree", "attribute"), required=["attribute"])
        template = Template(fields["attribute"].text())
        if missing := set(template.get_identifiers()) - set(values):
            raise name.error(f"this schedule needs schedule_values for {', '.join(sorted(missing))}")
        choices.append((read_versions(fields), " ".join(template.safe_substitute(values).split())))
    return Versioned(tuple(choices))
