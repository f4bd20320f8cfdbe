"""Runner files: all that matgate knows about a target."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from string import Template
from typing import Protocol, get_args

from matgate.cases.flags import parse_flag
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import choose, unknown_name
from matgate.families.case import DEFAULT_VARIANT
from matgate.families.table import parse_id, parse_variant
from matgate.families.types import TYPES_AXIS
from matgate.graphs.elements import ELEMENTS
from matgate.records.manifest import Hardware
from matgate.versions import VersionRange

SCHEDULES_FILE = "config/schedules.yaml"
_NUMBERS = ("compile_timeout", "benchmark_repeat")
_KEYS = (
    "extends",
    "driver",
    "hardware",
    "flags",
    "rounding_units",
    "lacks",
    "skips",
    "launcher",
    "variants",
    *_NUMBERS,
)
_BASE = "runners/shared/all.yaml"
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
    lineage: tuple[str, ...]  # Its label, and those of the runners that it extends.
    driver: str
    hardware: Hardware
    flags: Versioned
    variants: dict[str, Variant]
    rounding_units: dict[str, int]  # By types: the allowance that `exact` data gets.
    lacks: tuple[str, ...] = ()  # Element types. A case with one of them is skipped.
    skips: dict[str, str] = field(default_factory=dict)  # By case id: why the case is skipped.
    launcher: tuple[str, ...] = ()  # An emulator, which runs the runtime of another architecture.
    benchmark_repeat: int = 1  # The most dispatches in one timed call, to hide a GPU's launch cost.
    compile_timeout: int = 120  # Seconds, for one function.
    # Where the runner's own CPU flags cannot be used as they are: flags that name the same CPU.
    cpu_stand_in: tuple[str, ...] = ()


class FindFile(Protocol):
    """Gives the path of a file in the suites folder."""

    def __call__(self, relative: str, other_than: Path | None = None) -> Path: ...


def read_runner(path: Path, find: FindFile) -> Runner:
    paths = runner_files(path, find)
    layers = [read_yaml(each, _KEYS) for each in reversed(paths)]
    last = {key: node for layer in layers for key, node in layer.items()}
    if "driver" not in last:
        raise Node(path, 1, "").error("'driver' is missing: the runtime's driver, such as cuda or hip")
    schedules = read_yaml(find(SCHEDULES_FILE), ["schedules"], ["schedules"])["schedules"].mapping()
    named = _merged(layers, "variants", parse_variant)
    variants = {name: _read_variant(node, schedules) for name, node in named.items()}

    def number(key: str, default: int) -> int:
        return last[key].parse(parse_positive) if key in last else default

    return Runner(
        label=path.stem,
        lineage=tuple(dict.fromkeys(each.stem for each in paths if each.parent.name == "runners")),
        driver=last["driver"].text(),
        hardware=_read_hardware(layers),
        flags=_read_flags([node for layer in layers for node in each(layer, "flags")]),
        variants={DEFAULT_VARIANT: Variant()} | variants,
        rounding_units=_read_rounding_units(layers),
        lacks=tuple(node.parse(_parse_element) for node in each(last, "lacks")),
        skips=_read_skips(last["skips"]) if "skips" in last else {},
        launcher=last["launcher"].parse(parse_launcher) if "launcher" in last else (),
        benchmark_repeat=number("benchmark_repeat", Runner.benchmark_repeat),
        compile_timeout=number("compile_timeout", Runner.compile_timeout),
    )


def read_versions(fields: dict[str, Node]) -> VersionRange:
    return fields["iree"].parse(VersionRange.parse) if "iree" in fields else VersionRange()


def runner_files(path: Path, find: FindFile) -> list[Path]:
    """The file, and those that it extends. Every runner rests on `shared/all` in the end."""
    paths = [path]
    while extends := read_yaml(paths[-1], _KEYS).get("extends"):
        parent = find(f"runners/{extends.text()}.yaml", other_than=paths[-1])
        if parent in paths:
            raise extends.error("this file extends itself")
        paths.append(parent)
    return list(dict.fromkeys([*paths, find(_BASE)]))


def parse_launcher(text: str) -> tuple[str, ...]:
    return tuple(shlex.split(text))


def _parse_element(text: str) -> str:
    by_lowercase = {name.lower(): name for name in ELEMENTS}
    return by_lowercase[choose("type", by_lowercase, text)]


def _read_skips(node: Node) -> dict[str, str]:
    return {
        Node(reason.path, reason.key_line, case_id).parse(parse_id).id: reason.text()
        for case_id, reason in node.mapping().items()
    }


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
