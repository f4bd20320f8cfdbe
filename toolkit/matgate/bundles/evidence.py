"""Proof in a function's compiled output that the intended code path was taken."""

import re
from pathlib import Path

DUMP_FLAGS = (
    "--iree-hal-dump-executable-configurations-to",
    "--iree-hal-dump-executable-intermediates-to",
    "--iree-hal-dump-executable-binaries-to",
)
# The dispatches, a CPU's LLVM IR before libraries are linked in, the assembly, and VMVX's bytecode.
DUMPS = ("*.mlir", "*.codegen.ll", "*.s", "*.rocmasm", "*.ptx", "*_fb.vmfb")
# Descriptions of the target name all that it could do, and declarations all that could be called.
NOT_CODE = re.compile(
    r"^\s*([!;#.]|//|attributes |declare |source_filename|target ).*"
    r'|#hal\.executable\.target<.*|target\(<".*| loc\(.*',
    re.MULTILINE,
)


def missing_evidence(evidence: tuple[str, ...], dumps: Path) -> str | None:
    if not evidence:
        return None
    files = [path for pattern in DUMPS for path in dumps.rglob(pattern)]
    if not files:
        return "the compiler generated no code to look for evidence in"
    code = "\n".join(NOT_CODE.sub("", path.read_text(errors="replace")) for path in files)
    code = code.replace(" = ", "=")  # So that a word can be an attribute with its value.
    problems = []
    for item in evidence:
        kind, _, word = item.partition("_")
        if (word in code) != (kind == "with"):
            problems.append(f"{'lacks' if kind == 'with' else 'has'} {word}")
    return f"the compiled code {' and '.join(problems)}" if problems else None
