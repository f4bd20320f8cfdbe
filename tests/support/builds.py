"""IREE build folders, laid out from the installed wheels' native tools."""

import shlex
from pathlib import Path

from matgate.packages.resolve import resolve


def lay_out_build(folder, before_compiling="", before_running=""):
    """The two texts are shell code that runs before the real tool. The first sees the MLIR as $mlir."""
    real = resolve("installed", folder)
    tools = Path(folder) / "tools"
    tools.mkdir(parents=True, exist_ok=True)
    compiler, run_module = (
        shlex.quote(str(path)) for path in (real.compiler.executable, real.runtime.run_module)
    )
    scripts = {
        "iree-compile": f"""
            case "$1" in --version) exec {compiler} "$@";; esac
            mlir=$(cat "$1")
            {before_compiling}
            printf '%s\\n' "$mlir" > "$1"
            exec {compiler} "$@"
        """,
        "iree-run-module": f'{before_running}\nexec {run_module} "$@"',
    }
    for name, script in scripts.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    return folder


def miscompiling(folder):
    """A compiler that drops each line with `// right` at its end, and takes each `// wrong: ` for code.

    Like a real fault, that shows only once it lowers a file, and not when it parses one.
    """
    script = f"""
        case "$*" in *--iree-hal-target-device*|*--compile-to=input*)
            mlir=$(printf '%s\\n' "$mlir" | sed '/[/][/] right$/d; s|// wrong: ||')
        esac
        shift
        set -- "$(mktemp --suffix=.mlir --tmpdir={shlex.quote(str(folder))})" "$@"
    """
    return lay_out_build(folder, before_compiling=script)
