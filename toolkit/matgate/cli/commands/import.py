from pathlib import Path

import click

from matgate.cli.options import cache_option, function_option, input_option, iree_options, out_option
from matgate.errors import UsageError
from matgate.requests import IreeRequest


@click.command("import")
@click.argument("model")
@function_option
@input_option
@iree_options
@cache_option
@out_option(None, "The folder for the suite and its files.")
def command(
    model: str, file_options: dict[str, str], iree: IreeRequest, cache: Path | None, out: Path
) -> None:
    """Cut an .onnx or .mlir model into a suite of its distinct contractions, convolutions and attentions."""
    import shlex

    from matgate.caches.folder import cache_folder
    from matgate.families.files import FileCase, file_axes
    from matgate.families.table import FILES
    from matgate.models.pieces.importing import import_model
    from matgate.packages.resolve import resolve
    from matgate.reports.terminal import as_plain_text

    try:
        case = FileCase(FILES, file_axes(model, file_options))
    except ValueError as error:
        raise UsageError(str(error)) from None
    compiler = resolve(iree.spec, cache_folder(cache), runtime=False).compiler
    assert compiler
    imported = import_model(case, compiler, out)
    lines = [
        f"{piece.file}: {piece.times} x {', '.join(piece.ops)}, at {piece.at}" for piece in imported.pieces
    ]
    lines += [f"WARNING: left out {reason}" for reason in imported.left_out]
    suite = shlex.quote(str(imported.suite))
    lines.append(f"To check the {len(imported.pieces)} pieces: matgate run {suite}")
    lines.append(f"To rank them by their time: matgate bench {suite}")
    click.echo(as_plain_text("\n".join(lines)))
