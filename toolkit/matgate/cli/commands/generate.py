import shlex
from pathlib import Path

import click

from matgate.cli.options import build_settings, iree_options, out_option, selection_options
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


@click.command("generate")
@selection_options
@iree_options
@build_settings
@out_option("matgate-out/mlir", "Where to write the MLIR.")
def command(selection: SelectionRequest, iree: IreeRequest, settings: Settings, out: Path) -> None:
    """Write each case's MLIR to a file.

    A file is named after its case, and starts with the command that compiles it.
    """
    from matgate.bundles.plan import Plan
    from matgate.errors import NoVerdict
    from matgate.files import require_free, write
    from matgate.pipeline import Run

    selected = selection.select(settings.cache)
    run = Run(selected.runner, iree.resolve(settings, runtime=False), settings)
    version = run.toolchain.info.compiler
    plans = [Plan(case, run.runner, version, settings.flags) for case in selected.cases]
    require_free(*(out / f"{plan.case.id}.mlir" for plan in plans))
    for plan in plans:
        name = plan.case.id
        if plan.skip_reason:
            click.echo(f"skipped {name}: {plan.skip_reason}", err=True)
            continue
        compiling = shlex.join(["iree-compile", f"{name}.mlir", "-o", f"{name}.vmfb", *plan.flags])
        header = f"// matgate format 1, for IREE {version}\n// {' '.join(compiling.splitlines())}\n"
        write(out / f"{name}.mlir", header + plan.job.function.text)
    if not (written := sum(not plan.skip_reason for plan in plans)):
        raise NoVerdict("every case was skipped")
    click.echo(f"wrote {written} files to {out}")
