"""MLIR in its generic syntax, as IREE's compiler prints it with one op a line: parsing and printing."""

import re
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass, field

_HEAD = re.compile(r'\s*(?:(%[^=]+) = )?"([^"]+)"\(([^)]*)\)(\[[^\]]*\])?')
_BLOCK = re.compile(r"\s*(\^\w+)(?:\((.*)\))?:")
_TOKEN = re.compile(r'"[^"]*"|->|>=|<=|[(\[{<)\]}>,]')
_LINE = re.compile(r'"[^"]*":(\d+):\d+')
_OPENING, _CLOSING = ("(", "[", "{", "<"), (")", "]", "}", ">")
_RESOURCES = "\n{-#"


@dataclass(eq=False)
class Block:
    label: str = "^bb0"
    arguments: dict[str, str] = field(default_factory=dict)  # Types, by name.
    ops: list["Op"] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    name: str
    results: list[str] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    operand_types: list[str] = field(default_factory=list)
    result_types: list[str] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)  # As text, like the next.
    discardable: dict[str, str] = field(default_factory=dict)
    regions: list[list[Block]] = field(default_factory=list)
    successors: str = ""
    line: int = 0  # In the user's file. 0 where it is not known.

    @property
    def attributes(self) -> dict[str, str]:
        return self.properties | self.discardable

    @property
    def body(self) -> Block:
        return self.regions[0][0]

    @property
    def symbol(self) -> str:
        return unquoted(self.attributes.get("sym_name", ""))

    @property
    def place(self) -> str:
        return f"{self.name} at line {self.line}" if self.line else self.name

    def reference(self, attribute: str) -> str:
        """The symbol that an attribute names."""
        return unquoted(self.attributes.get(attribute, "").removeprefix("@"))

    def type_of(self, result: str) -> str:
        return self.result_types[self.results.index(result)]

    def walk(self) -> Iterator["Op"]:
        yield self
        for block in (block for region in self.regions for block in region):
            for op in block.ops:
                yield from op.walk()

    def taken(self) -> dict[str, str]:
        """The types of its operands, and of the outer values that its regions use, by name."""
        ops = list(self.walk())
        own = {name for op in ops for name in op.results}
        own |= {name for op in ops for region in op.regions for block in region for name in block.arguments}
        uses = (pair for op in ops for pair in zip(op.operands, op.operand_types, strict=True))
        return {name: kind for name, kind in uses if name not in own}


@dataclass(eq=False)
class Module:
    root: Op
    resources: dict[str, str] = field(default_factory=dict)  # Hexadecimal digits, by name.

    @property
    def ops(self) -> list[Op]:
        return self.root.body.ops if self.root.regions[0] else []

    @property
    def functions(self) -> dict[str, Op]:
        """Those with a body, by name."""
        return {op.symbol: op for op in self.ops if op.name in ("func.func", "util.func") and op.regions[0]}


def unquoted(text: str) -> str:
    """Gives the content of a string. MLIR escapes quotes, and the bytes beyond ASCII, in hexadecimal."""
    escaped = text.removeprefix('"').removesuffix('"').replace("%", "%25").replace("\\\\", "%5C")
    return urllib.parse.unquote(escaped.replace("\\", "%"))


def split_list(text: str) -> list[str]:
    """At the commas outside brackets and strings."""
    items, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
        if token[0] == "," and not depth:
            items.append(text[start : token.start()].strip())
            start = token.end()
    return [*items, text[start:].strip()] if text.strip() else []


def split_bracket(text: str) -> tuple[str, str]:
    """What lies within the bracket that the text starts with, and what follows that."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
        if not depth:
            return text[1 : token.start()], text[token.end() :].lstrip()
    raise ValueError(f"a bracket is not closed in: {text[:100]}")


def split_signature(text: str) -> tuple[list[str], list[str]]:
    """The types on both sides of an arrow."""
    taken, rest = split_bracket(text)
    given = rest.removeprefix("->").strip()
    return split_list(taken), split_list(split_bracket(given)[0] if given.startswith("(") else given)


def parse_module(text: str) -> Module:
    code, _, trailer = text.partition(_RESOURCES)
    top = Block()
    open_ops: list[Op] = []
    for line in filter(str.strip, code.splitlines()):
        stripped = line.lstrip()
        if stripped.startswith("}, {"):
            open_ops[-1].regions.append([])
        elif stripped.startswith("})"):
            _parse_tail(open_ops.pop(), stripped[2:].lstrip())
        elif block := _BLOCK.match(line):
            arguments = (
                item.partition(" loc(")[0].partition(": ")[::2] for item in split_list(block[2] or "")
            )
            open_ops[-1].regions[-1].append(Block(block[1], dict(arguments)))
        else:
            region = open_ops[-1].regions[-1] if open_ops else [top]
            if not region:
                region.append(Block())
            region[-1].ops.append(op := _parse_op(line))
            if op.regions:
                open_ops.append(op)
    entries = (line.strip(" ,").partition(': "0x') for line in trailer.splitlines())
    return Module(top.ops[0], {name.strip('"'): digits[:-1] for name, found, digits in entries if found})


def _parse_op(line: str) -> Op:
    head = _HEAD.match(line)
    if not head:
        raise ValueError(f"this is no op in MLIR's generic syntax: {line[:100]}")
    results = []
    for name, _, count in (item.partition(":") for item in split_list(head[1] or "")):
        results += [f"{name}#{index}" for index in range(int(count))] if count else [name]
    operands = list(map(_single_name, split_list(head[3])))
    op = Op(head[2], list(map(_single_name, results)), operands, successors=head[4] or "")
    rest = line[head.end() :].lstrip()
    if rest.startswith("<{"):
        inner, rest = split_bracket(rest)
        op.properties = _parse_dictionary(inner[1:-1])
    if rest == "({":
        op.regions.append([])
    else:
        _parse_tail(op, rest)
    return op


def _single_name(name: str) -> str:
    """Each of several results gets a name of its own."""
    return "%result" + name[1:].replace("#", "_") if "#" in name else name


def _parse_tail(op: Op, text: str) -> None:
    if text.startswith("{"):
        inner, text = split_bracket(text)
        op.discardable = _parse_dictionary(inner)
    signature, _, place = text.removeprefix(": ").partition(" loc(")
    op.operand_types, op.result_types = split_signature(signature)
    found = _LINE.search(place)
    op.line = int(found[1]) if found else 0


def _parse_dictionary(text: str) -> dict[str, str]:
    return dict(item.partition(" = ")[::2] for item in split_list(text))


def print_module(module: Module) -> str:
    code = "\n".join(_lines(module.root)) + "\n"
    used = [name for name in module.resources if name in code]
    if not used:
        return code
    entries = ",\n".join(f'"{name}": "0x{module.resources[name]}"' for name in used)
    return f"{code}{_RESOURCES} dialect_resources: {{ builtin: {{\n{entries}\n}} }} #-}}\n"


def _lines(op: Op) -> Iterator[str]:
    def dictionary(attributes: dict[str, str]) -> str:
        return (
            "{"
            + ", ".join(f"{name} = {value}" if value else name for name, value in attributes.items())
            + "}"
        )

    head = f'"{op.name}"({", ".join(op.operands)}){op.successors}'
    head = f"{', '.join(op.results)} = {head}" if op.results else head
    head += f" <{dictionary(op.properties)}>" if op.properties else ""
    tail = f" {dictionary(op.discardable)}" if op.discardable else ""
    tail += f" : ({', '.join(op.operand_types)}) -> ({', '.join(op.result_types)})"
    if not op.regions:
        yield head + tail
        return
    for number, region in enumerate(op.regions):
        yield "}, {" if number else head + " ({"
        for block in region:
            arguments = ", ".join(f"{name}: {kind}" for name, kind in block.arguments.items())
            yield f"{block.label}({arguments}):" if arguments else f"{block.label}:"
            yield from (f"  {line}" for inner in block.ops for line in _lines(inner))
    yield "})" + tail
