"""Telling, from what a failed compiler printed, that the machine is at fault and not IREE."""

import os
import re

from matgate.processes import Finished, describe_exit, killed_from_outside

_SHORTAGE = re.compile(
    r"No space left on device|Disk quota exceeded|File too large|IO failure on output stream"
    r"|std::bad_alloc|(LLVM ERROR|error): out of memory|Cannot allocate memory|Too many open files"
    r"|Resource temporarily unavailable|Input/output error|Read-only file system|Permission denied"
    r"|error while loading shared libraries"
)
_NO_LINKER = re.compile(r"required embedded linker tool .* not found|unable to find iree-lld")
# The CPU backend prints the status of system(), and the AMD backend the signal's name.
_LINKER_STATUS = re.compile(r"Linking failed; escaped command line returned exit code (-?\d+)")
_KILLED_AMD_LINKER = re.compile(
    r"iree-lld execute fail: ?(Killed|Terminated|Interrupt|Hangup|CPU time limit exceeded)"
)
_CANNOT_START = (126, 127)  # A shell's exit codes.


def machine_trouble(finished: Finished) -> str | None:
    if killed_from_outside(finished.returncode):
        ending = describe_exit(finished.returncode)
        return f"the compiler was killed, with {ending}, perhaps for lack of memory or CPU time"
    for pattern in _SHORTAGE, _NO_LINKER, _KILLED_AMD_LINKER:
        if found := pattern.search(finished.stderr):
            return f"the machine failed the compiler: {found[0]}"
    if found := _LINKER_STATUS.search(finished.stderr):
        return _linker_trouble(int(found[1]))
    return None


def failed_in_linker(finished: Finished) -> bool:
    """A linker that runs short of memory can crash without saying why."""
    return bool(_LINKER_STATUS.search(finished.stderr)) or "iree-lld execute fail" in finished.stderr


def _linker_trouble(wait_status: int) -> str | None:
    if wait_status < 0:
        return "the compiler could not start its linker"
    returncode = os.waitstatus_to_exitcode(wait_status)
    if returncode in _CANNOT_START:
        return "the compiler could not start its linker"
    if killed_from_outside(returncode):
        return f"the linker was killed, with {describe_exit(returncode)}, perhaps for lack of memory"
    return None
