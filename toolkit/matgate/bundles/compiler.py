"""One call of the compiler, and whose fault it is if that fails."""

import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from matgate.bundles.evidence import DUMP_FLAGS, missing_evidence
from matgate.bundles.recipe import CompileUnit
from matgate.graphs.dialects import LINALG
from matgate.packages.mishaps import failed_in_linker, machine_trouble
from matgate.packages.toolchain import PARSE_ONLY, Compiler
from matgate.processes import Children, Finished, describe_exit
from matgate.records.observation import COMPILED, Observation, errored, failed_at

_REJECTED_FLAG = re.compile(r"Unknown command line argument '.*?'|for the --?\S+ option: .*")
_SOURCE = "matmuls.mlir"
_MESSAGE_LINES = 25
_LINE_LENGTH = 400


@dataclass(frozen=True)
class Compilation:
    observation: Observation
    seconds: float = 0.0
    module: bytes | None = None
    cpu_seconds: float = 0.0  # Of one that gave a module. A busy neighbour hardly changes it.
    repeatable: bool = True  # The same call would end the same way, so it may be cached.
    flag_rejected: bool = False
    suspects: list[CompileUnit] = field(default_factory=list)  # Those whose lines the diagnostics name.


def compile_units(
    children: Children, compiler: Compiler, units: list[CompileUnit], timeout: float, threads: bool
) -> Compilation:
    """As one module. The units share their flags, and a file or a unit with evidence comes alone."""
    first = units[0]
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        source, output, dumps = (Path(name, file) for file in (_SOURCE, "module.vmfb", "dumps"))
        if first.function.path:
            source.symlink_to(first.function.path.absolute())
        else:
            source.write_text("".join(unit.function.text for unit in units))
        plain_call = [str(compiler.executable), str(source), "-o", str(output)]
        command = [*plain_call, *first.flags]
        if not threads:
            command.append("--mlir-disable-threading")
        if first.evidence:
            command += [f"{flag}={dumps}" for flag in DUMP_FLAGS]
        finished = children.run(command, timeout=timeout)

        if finished.returncode == 0:
            if not output.exists() or not (module := output.read_bytes()):
                return _error("the compiler reported success, but wrote no module")
            if missing := missing_evidence(first.evidence, dumps):
                # The module is kept and run, since a wrong answer matters more than the path to it.
                return Compilation(
                    failed_at("evidence", missing), finished.seconds, module, finished.cpu_seconds
                )
            return Compilation(COMPILED, finished.seconds, module, finished.cpu_seconds)
        if mishap := _mishap(finished, compiler, timeout):
            return mishap
        message = _summarise(replace(finished, stderr=finished.stderr.replace(f"{name}/", "")))
        if first.function.path:  # It has been parsed already.
            lines = re.findall(rf"{_SOURCE}:(\d+):\d+: error", finished.stderr)
            message += f"\nThe first error is at line {lines[0]} of the file's MLIR." if lines else ""
        elif len(units) == 1:
            # Text that does not even parse or verify is matgate's mistake, or a schedule's.
            # But for a frontend's dialect, the input phase is part of what is tested.
            phases = ["--compile-to=input"] if first.function.dialect == LINALG else PARSE_ONLY
            parsing = children.run([*plain_call, *phases], timeout=timeout)
            if _suspects(units, parsing.stderr):
                return _error(
                    f"IREE {compiler.version} does not accept the MLIR that matgate wrote: {message}"
                )
    return Compilation(
        failed_at("compile", message),
        finished.seconds,
        repeatable=not failed_in_linker(finished),
        suspects=_suspects(units, finished.stderr),
    )


def _error(message: str) -> Compilation:
    return Compilation(errored(message), repeatable=False)


def _mishap(finished: Finished, compiler: Compiler, timeout: float) -> Compilation | None:
    """An ending that another try might not have."""
    if finished.timed_out:
        message = f"the compiler timed out after {timeout:g} s"
        return Compilation(failed_at("compile", message), timeout, repeatable=False)
    if trouble := machine_trouble(finished):
        return _error(trouble)
    if rejected := _REJECTED_FLAG.search(finished.stderr):
        compilation = _error(f"IREE {compiler.version} does not take a flag: {rejected[0]}")
        return replace(compilation, flag_rejected=True)
    return None


def _summarise(finished: Finished) -> str:
    """The first error first, without the places and names that depend on the batch."""
    without_places = re.sub(r"(<unknown>|\S*\.mlir):[\d:]+ ", "", finished.stderr)
    without_names = re.sub(r"f_[0-9a-f]{16}", "f", without_places)
    lines = [line[:_LINE_LENGTH] for line in without_names.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\berror\b|Assertion|UNREACHABLE", line, re.IGNORECASE)]
    headline = errors[0].removeprefix("error: ") if errors else ""
    if finished.returncode != 1 or not errors:
        verb = "crashed" if finished.returncode != 1 else "failed"
        headline = f"the compiler {verb} with {describe_exit(finished.returncode)}. {headline}".strip()
    details = list(dict.fromkeys(errors[1:] + lines))
    return "\n".join([headline, *details[:_MESSAGE_LINES]])


def _suspects(units: list[CompileUnit], diagnostics: str) -> list[CompileUnit]:
    owners = [unit for unit in units for _ in range(unit.function.text.count("\n"))]
    lines = map(int, re.findall(rf"{_SOURCE}:(\d+):\d+: error", diagnostics))
    return list(dict.fromkeys(owners[line - 1] for line in lines if 0 < line <= len(owners)))
