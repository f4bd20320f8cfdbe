"""A user's own file as a case. Its graph is known only once a compiler has parsed it."""

import hashlib
import math
import mmap
import random
import re
import shlex
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar

from matgate.families.axis import Axis, Trait
from matgate.families.case import DEFAULT_VARIANT, AxisValues, Case, Family, Footprint, Outline
from matgate.families.common_axes import op_axis
from matgate.graphs.graph import Program

FILE = "file"
SUFFIXES = (".mlir", ".mlirbc", ".onnx")
MAX_FILE_BYTES = 2_000_000_000
LISTS = ("inputs", "expected")  # These hold their items joined as a shell would.
TOLERANCES = ("atol", "rtol")
OPTIONS = ("function", *LISTS, "reference", *TOLERANCES)
NOTES = ("model", "at", "times")  # For a piece: what it is of, where it is in there, and how often.
_DIGEST_LENGTH = 12
_LONGEST_NAME = 80
# In protobuf: the key "location" of a tensor's external data, and the length of its value.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")
_NAMED_PATH = re.compile(r"(?:[^@]*=)?@(.+)|(.+\.npy)", re.IGNORECASE)


class FileCase(Case):
    @property
    def path(self) -> Path:
        return Path(self[FILE])

    @property
    def is_onnx(self) -> bool:
        return self.path.suffix.lower() == ".onnx"

    @property
    def as_it_is(self) -> "FileCase":
        """Without what says how to compile it."""
        return self.compiled_with(DEFAULT_VARIANT, flags=())

    def trusting(self, spec: str) -> "FileCase":
        """Gives the case with that IREE as its reference, even where that is the tested one."""
        has_one = self.is_onnx or self.axes.keys() & {"reference", "expected"}
        return self if has_one else self.with_axes(reference=spec, bisected="true")

    @property
    def is_bisected(self) -> bool:
        return "bisected" in self.axes

    @property
    def tolerances(self) -> tuple[float, float] | None:
        """The user's --atol and --rtol, if either was given."""
        if not self.axes.keys() & TOLERANCES:
            return None
        return float(self.axes.get("atol", 0)), float(self.axes.get("rtol", 0))

    def listed(self, key: str) -> list[str]:
        return shlex.split(self.axes.get(key, ""))

    @property
    def types(self) -> str:
        return ""

    @property
    def kind(self) -> str:
        return FILE

    @cached_property
    def id(self) -> str:
        reference = [f"reference_{_as_word(self['reference'])}"] if "reference" in self.axes else []
        return "-".join([FILE, self["name"], self["digest"], *reference, *self.compiling_parts])

    @property
    def changed_axes(self) -> AxisValues:
        return dict(self.axes)

    @property
    def seed(self) -> int:
        return int(self["digest"], 16)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.id, elements=0, terms=0)


class Files(Family):
    """Its axes are what a rule can know a file by."""

    name = FILE
    weight = 0
    case_type = FileCase
    axes: ClassVar[Mapping[str, Axis]] = {
        "op": op_axis({FILE: 1}),
        "name": Axis(parse=str, help=""),
        "digest": Axis(parse=str.lower, help=""),
    }
    traits: ClassVar[Mapping[str, Trait]] = {}
    may_be_unsupported: ClassVar[Mapping[str, str]] = {}

    def check_group(self, axes: Mapping[str, list[str]]) -> None:
        raise ValueError("a file is named with 'file: PATH', and not with 'op'")

    def why_meaningless(self, case: Case) -> str | None:
        return None

    def canonical(self, case: Case) -> Case:
        return case

    def as_written(self, case: Case) -> AxisValues:
        return {key: case[key] for key in (FILE, *OPTIONS) if key in case.axes}

    def footprint(self, case: Case) -> Footprint:
        return Footprint(0, 0)  # Reading it has limits of its own.

    def program(self, case: Case) -> Program:
        raise TypeError("a file's program comes from its recipe, or from its bundle")

    def draw_sizes(self, chance: random.Random, axes: AxisValues) -> AxisValues:
        return {}

    def redraw_sizes(self, chance: random.Random, case: Case) -> AxisValues | None:
        return None


def is_file_case(target: str) -> bool:
    return target.lower().endswith(SUFFIXES)


def named_path(spec: str) -> str | None:
    """The file in `a.npy`, `@a.npy` or `2x4xf32=@a.bin`."""
    found = _NAMED_PATH.fullmatch(spec)
    return found and (found[1] or found[2])


def file_axes(file: str, options: Mapping[str, str], folder: Path = Path()) -> AxisValues:
    """With the digest of all that it reads. Paths start at `folder`. Raises ValueError."""
    path = folder / file
    if not is_file_case(file):
        raise ValueError(f"{file} must end in {', '.join(SUFFIXES)}")
    axes = {"op": FILE, FILE: str(path), "name": _as_word(path.stem), **options}
    weights = external_weights(path)
    contents = [*map(_digest_of, [path, *weights]), options.get("function", "")]
    for key in options.keys() & LISTS:
        specs = [_from_folder(spec, folder) for spec in shlex.split(options[key])]
        axes[key] = shlex.join(specs)
    for key in LISTS:
        contents += [f"{key} {_by_content(spec)}" for spec in shlex.split(axes.get(key, ""))]
    contents += [f"{key} {_parse_tolerance(key, options)}" for key in TOLERANCES if key in options]
    return axes | {"digest": hashlib.sha256("\n".join(contents).encode()).hexdigest()[:_DIGEST_LENGTH]}


def external_weights(model: Path) -> list[Path]:
    """Gives the files beside an ONNX model that hold its weights. Other files have none."""
    if model.suffix.lower() != ".onnx" or not model.is_file():
        return []
    status = model.stat()
    return [model.parent / name for name in _locations(model, status.st_mtime_ns, status.st_size)]


@lru_cache(maxsize=4096)
def _locations(model: Path, changed: int, size: int) -> list[str]:
    """Finds them in the model's bytes, since an id must be the same where ONNX is not installed."""
    if not 0 < size <= MAX_FILE_BYTES:
        return []
    names = set()
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for found in _LOCATION.finditer(content):
            length = sum((octet & 0x7F) << 7 * place for place, octet in enumerate(found[1]))
            names.add(content[found.end() : found.end() + length].decode(errors="replace"))
    # ONNX refuses a location outside the model's folder.
    return sorted(name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts)


def _parse_tolerance(key: str, options: Mapping[str, str]) -> float:
    if "expected" not in options:
        raise ValueError(f"{key} is the tolerance of expected values, so it needs those too")
    try:
        number = float(options[key])
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f"{key} must be a number that is not negative, and not {options[key]!r}")
    return number


def _from_folder(spec: str, folder: Path) -> str:
    named = named_path(spec)
    return spec.removesuffix(named) + str(folder / named) if named else spec


def _by_content(spec: str) -> str:
    named = named_path(spec)
    return spec.removesuffix(named).rstrip("@") + _digest_of(Path(named)) if named else spec


def _digest_of(path: Path) -> str:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    status = path.stat()
    if status.st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} has {status.st_size:,} bytes, over the limit of {MAX_FILE_BYTES:,}")
    return _digest_of_version(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4096)
def _digest_of_version(path: Path, changed: int, size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _as_word(text: str) -> str:
    return re.sub(r"[^\w.]+", "_", text, flags=re.ASCII)[-_LONGEST_NAME:]
