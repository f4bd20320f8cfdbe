"""This tool runs several hundred varied files through matgate, to see that right answers get a pass."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from files.exporting import all_exports, export
from files.snippets import IN_JAX, IN_TORCH
from matgate.models.reading.attributes import parse_element
from matgate.oracle.numbers import Array, dtype

_OPSETS = (11, 14, 17)
_LEAST_SHARE_OF_VERDICTS = 0.95


def run_corpus(folder: Path, keywords: str, options: list[str]) -> bool:
    """Says whether enough files got a verdict. Each wrong answer is printed, to be looked into."""
    files = [str(path) for path in _written(folder, keywords)]
    if not files:
        raise SystemExit(f"no file has {keywords!r} in its name")
    out = folder / "out"
    command = [
        sys.executable,
        "-m",
        "matgate",
        "run",
        *files,
        "--no-expectations",
        "--out",
        str(out),
        *options,
    ]
    subprocess.run(command, stdout=subprocess.DEVNULL)
    cases = json.loads((out / "results.json").read_text())["cases"]
    # A file that IREE cannot compile says nothing about the reference.
    compiled = [case for case in cases if case["stage"] != "compile"]
    for case in compiled:
        if case["outcome"] != "pass":
            print(f"{case['outcome']}: {case['id']}: {case['message'].splitlines()[0]}")
    counts = Counter(case["outcome"] for case in compiled)
    noted = sum("not have noticed" in case["message"] for case in compiled)
    print(
        f"{len(cases)} files, of which {len(compiled)} compile: {dict(counts)}. {noted} name a fault unseen."
    )
    verdicts = counts["pass"] + counts["fail"]
    return verdicts > 0 and verdicts >= _LEAST_SHARE_OF_VERDICTS * len(compiled)


def _written(folder: Path, keywords: str) -> Iterator[Path]:
    for each in all_exports():
        if keywords in each.name:
            yield _existing(folder / each.name) or each.write(folder)
    for snippets, dialects in (IN_TORCH, ("torch", "onnx")), (IN_JAX, ("stablehlo", "linalg")):
        for number, (name, (types, function)) in enumerate(snippets.items()):
            for stem in (folder / f"{name}-{dialect}" for dialect in dialects):
                if keywords not in stem.name:
                    continue
                arguments, dialect = list(map(_zeros, types.split())), stem.name.rpartition("-")[2]
                opset = _OPSETS[-1] if "attention" in name or "triangle" in name else _OPSETS[number % 3]
                try:
                    yield _existing(stem) or export(function, arguments, dialect, stem, opset)
                except Exception as error:  # Each exporter has its own.
                    print(f"{stem.name} cannot be exported: {str(error)[:100]!r}")


def _existing(stem: Path) -> Path | None:
    return next(stem.parent.glob(f"{stem.name}.*"), None)


def _zeros(spec: str) -> Array:
    *sizes, last = spec.split("x")
    sizes, name = ([*sizes, last], "f32") if last.isdecimal() else (sizes, last)
    return np.zeros(list(map(int, sizes)), dtype(parse_element(name)))
