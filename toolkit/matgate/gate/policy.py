"""The gate's policy file: thresholds, required runners and waivers."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from matgate.bench.sequential import SlowdownRule, Tighter
from matgate.cases.folder import SHIPPED, SuitesFolder
from matgate.cases.runner import parse_positive, read_versions
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import choose, unknown_name
from matgate.records.gate import KINDS, Finding
from matgate.versions import VersionRange

POLICY_FILE = "config/gate.yaml"
_SECTIONS = {
    "slowdown": ("ignore", "catch", "false_block", "false_pass", "max_pairs", "max_seconds"),
    "quiet": ("runners", "ignore", "catch", "from_ms"),
    "module_size": ("growth", "bytes"),
    "compile_time": ("growth", "seconds"),
}
_WAIVABLE = tuple(kind for kind, (effect, _) in KINDS.items() if effect == "block")
_MOST_PAIRS = 1000


@dataclass(frozen=True)
class Growth:
    """A limit that is passed only by growing both by a share and by an amount."""

    share: float
    amount: float

    def exceeded(self, baseline: float, candidate: float) -> bool:
        return candidate - baseline > max(baseline * self.share, self.amount)


@dataclass(frozen=True)
class Waiver:
    ids: list[str]  # With shell wildcards.
    kinds: list[str]
    runners: list[str]  # Empty for all.
    iree: VersionRange  # Of the candidate.
    reason: str
    place: str

    def lifts(self, finding: Finding, candidate: str) -> bool:
        return (
            finding.kind in self.kinds
            and finding.runner in (self.runners or [finding.runner])
            and candidate in self.iree
            and any(fnmatchcase(finding.id, pattern) for pattern in self.ids)
        )


@dataclass(frozen=True, kw_only=True)
class Policy:
    slowdown: SlowdownRule
    quiet_runners: tuple[str, ...]
    tighter: Tighter
    module_size: Growth
    compile_time: Growth
    must_run: tuple[str, ...]
    must_compile: tuple[str, ...]
    waivers: tuple[Waiver, ...]

    def slowdown_for(self, runner: str) -> SlowdownRule:
        return replace(self.slowdown, tighter=self.tighter) if runner in self.quiet_runners else self.slowdown


def read_policy(folder: SuitesFolder, path: Path | None = None) -> Policy:
    """From `path`, or else from the folder. What a file leaves out is as in the shipped one."""
    keys = [*_SECTIONS, "must_run", "must_compile", "waivers"]
    files = [read_yaml(file, keys) for file in (SHIPPED / POLICY_FILE, path or folder.find(POLICY_FILE))]
    slowdown, quiet, size, time = (
        {key: node for file in files if name in file for key, node in file[name].mapping(allowed).items()}
        for name, allowed in _SECTIONS.items()
    )
    # The two lists of runners are one statement, and a waiver is never inherited.
    runners = files[1] if {"must_run", "must_compile"} & set(files[1]) else files[0]
    # Thresholds that a file gives for all runners are not undone by the shipped ones for quiet runners.
    has_own_thresholds = "slowdown" in files[1] and {"ignore", "catch"} & set(files[1]["slowdown"].mapping())
    is_overruled = has_own_thresholds and "quiet" not in files[1]
    return Policy(
        slowdown=_read_slowdown(slowdown),
        quiet_runners=() if is_overruled else tuple(_read_runners(quiet, "runners", folder)),
        tighter=Tighter(*_read_thresholds(quiet), quiet["from_ms"].parse(_number) / 1e3),
        module_size=Growth(size["growth"].parse(_percentage), size["bytes"].parse(_number)),
        compile_time=Growth(time["growth"].parse(_percentage), time["seconds"].parse(_number)),
        must_run=tuple(_read_runners(runners, "must_run", folder)),
        must_compile=tuple(_read_runners(runners, "must_compile", folder)),
        waivers=tuple(_read_waiver(node, folder) for node in each(files[1], "waivers")),
    )


def _read_thresholds(fields: dict[str, Node]) -> tuple[float, float]:
    ignore, catch = (fields[key].parse(_percentage) for key in ("ignore", "catch"))
    if ignore >= catch:
        raise fields["catch"].error(f"'catch' must be more than 'ignore', set at {fields['ignore'].place}")
    return ignore, catch


def _read_slowdown(fields: dict[str, Node]) -> SlowdownRule:
    ignore, catch = _read_thresholds(fields)
    rule = SlowdownRule(
        ignore=ignore,
        catch=catch,
        false_block=fields["false_block"].parse(_risk),
        false_pass=fields["false_pass"].parse(_risk),
        max_pairs=fields["max_pairs"].parse(parse_positive),
        max_seconds=fields["max_seconds"].parse(_number),
    )
    if rule.max_pairs > _MOST_PAIRS:
        raise fields["max_pairs"].error(f"the limit is {_MOST_PAIRS} pairs")
    return rule


def _read_runners(fields: dict[str, Node], key: str, folder: SuitesFolder) -> list[str]:
    for node in each(fields, key):
        if node.text() not in folder.runner_labels:
            raise node.error(unknown_name("runner", node.text(), folder.runner_labels))
    return [node.text() for node in each(fields, key)]


def _read_waiver(node: Node, folder: SuitesFolder) -> Waiver:
    fields = node.mapping(("id", "kind", "reason", "runners", "iree"), required=("id", "kind", "reason"))
    return Waiver(
        ids=[item.text() for item in fields["id"].each()],
        kinds=[item.parse(partial(choose, "kind", _WAIVABLE)) for item in fields["kind"].each()],
        runners=_read_runners(fields, "runners", folder),
        iree=read_versions(fields),
        reason=fields["reason"].text(),
        place=f"{node.path.name}:{node.line}",
    )


def _number(text: str) -> float:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        raise ValueError(f"{text!r} must be a number, 0 or more")
    return float(text)


def _percentage(text: str) -> float:
    if not text.endswith("%"):
        raise ValueError(f"{text!r} must be a percentage, as in 5%")
    return _number(text[:-1].strip()) / 100


def _risk(text: str) -> float:
    if not 0 < (risk := _percentage(text)) < 0.5:
        raise ValueError(f"{text!r} must be above 0% and below 50%")
    return risk
