"""YAML as text with line numbers, so that a mistake can be pointed at.

No value is converted on reading: `3.10` never becomes 3.1, nor `0x4x4` a number.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import yaml

from matgate.errors import UsageError, unknown_name

FORMAT = "1"
MAX_BYTES = 2_000_000
MAX_VALUES = 250_000  # With aliases expanded.
MAX_DEPTH = 20

Parsed = TypeVar("Parsed")


@dataclass(slots=True)
class Node:
    path: Path
    line: int
    value: "str | list[Node] | dict[str, Node]"
    key_line: int = 0

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else str(self.path)

    def error(self, message: str) -> UsageError:
        return UsageError(f"{self.place}: {message}")

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error("expected a single value here")
        if not self.value:
            raise self.error("a value is missing here")
        return self.value

    def parse(self, parser: Callable[[str], Parsed]) -> Parsed:
        try:
            return parser(self.text())
        except ValueError as error:
            raise self.error(str(error)) from None

    def each(self) -> "list[Node]":
        """One value or a list, as a list."""
        return self.value if isinstance(self.value, list) else [self]

    def mapping(
        self, allowed: Collection[str] | None = None, required: Collection[str] = ()
    ) -> "dict[str, Node]":
        if not isinstance(self.value, dict):
            raise self.error("expected 'key: value' pairs here")
        for key, child in self.value.items():
            if allowed is not None and key not in allowed:
                raise UsageError(f"{self.path}:{child.key_line}: {unknown_name('key', key, allowed)}")
        for key in required:
            if key not in self.value:
                raise self.error(f"{key!r} is missing here")
        return self.value


def each(fields: dict[str, Node], key: str) -> list[Node]:
    """The values under a key that may be absent or left empty."""
    return fields[key].each() if key in fields and fields[key].value else []


def read_yaml(path: Path, keys: Collection[str], required: Collection[str] = ()) -> dict[str, Node]:
    """The file's top-level pairs. Every file may carry a `format` stamp."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
        content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # As pasted from a web page.
        documents = _Reader(path, yaml.parse(content, yaml.CBaseLoader)).documents()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        begun = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        text = b"".join(content.splitlines()[line:][:1])[:80].decode(errors="replace")
        hint = "Indent with spaces, not tabs" if "\t" in text else f"The line is {text!r}"
        raise UsageError(f"{path}:{line + 1}: not valid YAML: {error.problem}{begun}. {hint}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise UsageError(f"{path}:{line}: {error.reason}. Save the file as UTF-8 text") from None
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here, and a file holds one")
    top = documents[0] if documents else Node(path, 1, {})
    fields = top.mapping([*keys, "format"], required)
    if "format" in fields and (found := fields["format"].text()) != FORMAT:
        raise fields["format"].error(f"the file has format {found}, and this matgate reads format {FORMAT}")
    return fields


class _Reader:
    """Builds nodes from the parser's events, within the limits."""

    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self._path = path
        self._events = events
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._values = 0

    def documents(self) -> list[Node]:
        nodes = (self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent))
        return [node for node in nodes if node.value != ""]

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        node = Node(self._path, event.start_mark.line + 1 if event.start_mark else 0, "")
        values_before = self._values
        self._values += 1
        if depth > MAX_DEPTH:
            raise node.error(f"nested deeper than the limit of {MAX_DEPTH} levels")
        if isinstance(event, yaml.ScalarEvent):
            node.value = event.value.strip()
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = list(self._children(depth))
        elif isinstance(event, yaml.MappingStartEvent):
            node.value = self._pairs(depth)
        elif event.anchor in self._anchors:
            original, size = self._anchors[event.anchor]
            node.value = original.value
            self._values += size
        else:
            raise node.error(unknown_name("anchor", str(event.anchor), self._anchors))
        if self._values > MAX_VALUES:
            raise node.error(f"more than the limit of {MAX_VALUES:,} values, with aliases expanded")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = node, self._values - values_before
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._node(event, depth + 1)

    def _pairs(self, depth: int) -> dict[str, Node]:
        pairs: dict[str, Node] = {}
        children = self._children(depth)
        for key, value in zip(children, children, strict=True):
            if first := pairs.get(key.text()):
                raise key.error(f"duplicate key {key.value!r}, first given on line {first.key_line}")
            value.key_line = key.line
            pairs[key.text()] = value
        for merged in pairs.pop("<<").each() if "<<" in pairs else []:
            pairs = merged.mapping() | pairs
        return pairs
