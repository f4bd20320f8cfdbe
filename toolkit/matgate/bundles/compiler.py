"""One call of the compiler, and whose fault it is if that fails."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from matgate.bundles.evidence import DUMP_FLAGS, missing_evidence
from matgate.bundles.plan import Job
from matgate.packages.toolchain import Compiler
from matgate.processes import Children, Finished, describe_exit, killed_from_outside
from matgate.verdicts.results import Observed, Stage

_MACHINE_TROUBLE = re.compile(
    r"No space left on device|Disk quota exceeded|File too large|IO failure on output stream"
    r"|std::bad_alloc|LLVM ERROR: out of memory|Cannot allocate memory"
    r"|error while loading shared libraries|Too many open files"
)
_REJECTED_FLAG = re.compile(r"Unknown command line argument '.*?'|for the --?\S+ option: .*")
_MESSAGE_LINES = 25
_LINE_LENGTH = 400


@dataclass(frozen=True)
class Attempt:
    observed: Observed
    stage: Stage | None = None
    message: str = ""
    seconds: float = 0.0
    module: bytes | None = None
    repeatable: bool = True  # The same call would end the same way, so it may be cached.
    flag_rejected: bool = False
    suspects: list[Job] = field(default_factory=list)  # Those whose lines the diagnostics name.


def compile_jobs(
    children: Children, compiler: Compiler, jobs: list[Job], timeout: float, threads: bool
) -> Attempt:
    """As one module. The jobs share their flags, and a job with evidence comes alone."""
    source = "".join(job.function.text for job in jobs)
    first = jobs[0]
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        folder = Path(name)
        output = folder / "module.vmfb"
        command = [str(compiler.executable), "-", "-o", str(output), *first.flags]
        command += [] if threads else ["--mlir-disable-threading"]
        command += [f"{flag}={folder}" for flag in DUMP_FLAGS if first.evidence]
        finished = children.run(command, stdin=source, timeout=timeout)
        if finished.returncode == 0:
            if not output.exists() or not (module := output.read_bytes()):
                return Attempt(
                    "error", None, "the compiler reported success, but wrote no module", repeatable=False
                )
            if missing := missing_evidence(first.evidence, folder):
                return Attempt("fail", "evidence", missing, finished.seconds)
            return Attempt("compiled", seconds=finished.seconds, module=module)

    if finished.timed_out:
        return Attempt(
            "fail", "compile", f"the compiler timed out after {timeout:g} s", timeout, repeatable=False
        )
    if killed_from_outside(finished.returncode):
        problem = (
            f"the compiler was killed by {describe_exit(finished.returncode)}, perhaps for lack of memory"
        )
        return Attempt("error", None, problem, repeatable=False)
    if trouble := _MACHINE_TROUBLE.search(finished.stderr):
        return Attempt("error", None, f"the machine failed the compiler: {trouble[0]}", repeatable=False)
    if rejected := _REJECTED_FLAG.search(finished.stderr):
        problem = f"IREE {compiler.version} does not take a flag: {rejected[0]}"
        return Attempt("error", None, problem, repeatable=False, flag_rejected=True)
    message = _summarise(finished)
    if len(jobs) == 1 and _is_invalid(children, compiler, source, timeout):
        problem = f"IREE {compiler.version} does not accept the MLIR that matgate wrote: {message}"
        return Attempt("error", None, problem, repeatable=False)
    return Attempt("fail", "compile", message, finished.seconds, suspects=_suspects(jobs, finished.stderr))


def _is_invalid(children: Children, compiler: Compiler, source: str, timeout: float) -> bool:
    """Text that does not parse or verify is matgate's mistake, or a schedule's."""
    command = [str(compiler.executable), "-", "-o", "-", "--compile-to=input"]
    finished = children.run(command, stdin=source, timeout=timeout)
    return finished.returncode == 1 and bool(
        re.search(r"^<stdin>:\d+:\d+: error: ", finished.stderr, re.MULTILINE)
    )


def _summarise(finished: Finished) -> str:
    """The first error first, without the places and names that depend on the batch."""
    text = re.sub(r"(<stdin>|<unknown>|/.*?configured_\w+\.mlir):[\d:]+ ", "", finished.stderr)
    lines = [
        line[:_LINE_LENGTH] for line in re.sub(r"f_[0-9a-f]{16}", "f", text).splitlines() if line.strip()
    ]
    errors = [line for line in lines if re.search(r"\berror\b|Assertion|UNREACHABLE", line, re.IGNORECASE)]
    headline = errors[0].removeprefix("error: ") if errors else ""
    if finished.returncode != 1 or not errors:
        verb = "crashed" if finished.returncode != 1 else "failed"
        headline = f"the compiler {verb} with {describe_exit(finished.returncode)}. {headline}".strip()
    return "\n".join([headline, *list(dict.fromkeys(errors[1:] + lines))[:_MESSAGE_LINES]])


def _suspects(jobs: list[Job], diagnostics: str) -> list[Job]:
    owners = [job for job in jobs for _ in range(job.function.text.count("\n"))]
    lines = map(int, re.findall(r"<stdin>:(\d+):\d+: error", diagnostics))
    return list(dict.fromkeys(owners[line - 1] for line in lines if 0 < line <= len(owners)))
