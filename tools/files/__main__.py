"""The command line of these tools."""

import os
import sys
import tempfile
from pathlib import Path

import click
import numpy as np


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("tool", type=click.Choice(["corpus", "mutation"]))
@click.option("-k", "keywords", default="", help="Only the files with this in their names.")
@click.option("--keep", type=Path, help="A folder for the files, which are then exported only once.")
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def main(tool: str, keywords: str, keep: Path | None, options: tuple[str, ...]) -> None:
    """Measure the verdicts on files. Further OPTIONS of `corpus` go to `matgate run`."""
    from files.corpus import run_corpus
    from files.mutation import run_mutation

    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if tool == "corpus":
            is_good = run_corpus(folder, keywords, list(options))
        else:
            is_good = run_mutation(folder, keywords, os.cpu_count() or 1)
    sys.exit(0 if is_good else 1)


if __name__ == "__main__":
    main()
