"""This is the command line of these tools. It imports each on demand, since two need PyTorch and JAX."""

import os
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

_TOOLS = ["corpus", "mutation", "round-trip", "scalar-ops", "onnx-cases"]


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("tool", type=click.Choice(_TOOLS))
@click.option("-k", "keywords", default="", help="Only the files, cases or ops with this in their names.")
@click.option("--every", type=click.IntRange(1), default=1, help="Only one case in so many.")
@click.option("--keep", type=Path, help="A folder for exported files, which are then exported only once.")
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def main(tool: str, keywords: str, every: int, keep: Path | None, options: tuple[str, ...]) -> None:
    """Measure how far verdicts on files can be trusted. Further OPTIONS of `corpus` go to `matgate run`."""
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        sys.exit(0 if _is_good(tool, keywords, every, folder, list(options)) else 1)


def _is_good(tool: str, keywords: str, every: int, folder: Path, options: list[str]) -> bool:
    match tool:
        case "corpus":
            from files.corpus import run_corpus

            return run_corpus(folder, keywords, options)
        case "mutation":
            from files.mutation import run_mutation

            return run_mutation(folder, keywords, os.cpu_count() or 1)
        case "round-trip":
            from files.round_trip import run_round_trip

            return run_round_trip(keywords, every)
        case "scalar-ops":
            from files.scalar_ops import run_scalar_ops

            return run_scalar_ops(keywords)
    from files.onnx_cases import run_onnx_cases

    return run_onnx_cases(keywords, every)


if __name__ == "__main__":
    main()
