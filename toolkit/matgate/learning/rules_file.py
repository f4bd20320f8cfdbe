"""Writing rules back into their file, around the comments and reasons that people wrote."""

import io
import re

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from matgate.expectations.matching import Match
from matgate.expectations.rules import Rule


def rewrite(text: str, before: list[Rule], after: list[Rule]) -> str:
    """`text` is the file that `before` was read from. `after` starts with those rules' new forms."""
    if after == before:
        return text
    yaml = _editor(text)
    document = yaml.load(text)
    if document is None:  # Empty, or comments alone.
        return text + "\n" * (text[-1:] not in ("", "\n")) + rewrite("format: 1\n", before, after)
    entries = document.get("rules")
    if not isinstance(entries, CommentedSeq):
        entries = document["rules"] = CommentedSeq([entries] if entries else [])
    entries.fa.set_block_style()
    for entry, old, new in zip(entries, before, after, strict=False):
        if new.iree != old.iree:
            entry["iree"] = DoubleQuotedScalarString(str(new.iree))
        if new.cpu_features != old.cpu_features:
            entry["cpu_features"] = _one_or_more(new.cpu_features)
        if added := [_flow(match) for match in new.unless[len(old.unless) :]]:
            _add_exceptions(entry, added)
    for rule in after[len(before) :]:
        entries.append(_entry(rule))
    written = io.StringIO()
    yaml.dump(document, written)
    return written.getvalue()


def _editor(text: str) -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 100_000  # Never fold a line that was not folded.
    dash = re.search(r"^( *)- ", text, re.MULTILINE)
    offset = len(dash[1]) if dash else 2
    yaml.indent(mapping=2, sequence=offset + 2, offset=offset)
    return yaml


def _add_exceptions(entry: CommentedMap, added: list[CommentedMap]) -> None:
    present = entry.get("unless")
    if "unless" not in entry:
        entry.insert(1, "unless", added)
    elif isinstance(present, CommentedSeq) and not present.anchor.value:
        present.extend(added)
    else:  # A single match, or a list that other rules share.
        entry["unless"] = [*(present if isinstance(present, list) else filter(None, [present])), *added]


def _entry(rule: Rule) -> dict[str, object]:
    fields = {
        "unless": [_flow(match) for match in rule.unless],
        "stage": rule.stage,
        "message": rule.message.pattern,
        "iree": DoubleQuotedScalarString(str(rule.iree)),
        "cpu_features": _one_or_more(rule.cpu_features),
        "reason": rule.reason,
        "answers": {case_id: _one_or_more(digests) for case_id, digests in rule.answers.items()},
    }
    return {"match": _flow(rule.match)} | {key: value for key, value in fields.items() if value}


def _flow(match: Match) -> CommentedMap:
    flow = CommentedMap({name: _one_or_more(values) for name, values in match.items()})
    flow.fa.set_flow_style()
    return flow


def _one_or_more(values: list[str]) -> str | CommentedSeq:
    if len(values) == 1:
        return values[0]
    listed = CommentedSeq(values)
    listed.fa.set_flow_style()
    return listed
