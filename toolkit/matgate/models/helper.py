"""A helper process runs jobs. An owner that crashes or hangs then costs only one verdict."""

import atexit
import os
import pickle
import queue
import select
import subprocess
import sys
import traceback
from contextlib import ExitStack

from matgate.models.job import ReferenceJob, Refusal, work_out
from matgate.processes import Children, describe_exit
from matgate.records.manifest import CarriedFile

_SECONDS = 1800
# There is a helper for each core, so no library may start threads of its own.
_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")

# Helpers are kept, since PyTorch and JAX take seconds to import.
_idle: queue.SimpleQueue["_Helper"] = queue.SimpleQueue()


class _Helper:
    def __init__(self) -> None:
        self.resources = ExitStack()
        atexit.register(self.resources.close)
        command = [sys.executable, "-P", "-m", __name__]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.child = self.resources.enter_context(
            Children().start(command, env=os.environ | _ONE_THREAD, **pipes)
        )


def run_job(job: ReferenceJob) -> CarriedFile | Refusal:
    try:
        helper = _idle.get_nowait()
    except queue.Empty:
        helper = _Helper()
    child = helper.child
    assert child.stdin and child.stdout
    try:
        pickle.dump(job, child.stdin)
        child.stdin.flush()
        if not select.select([child.stdout], [], [], _SECONDS)[0]:
            helper.resources.close()
            return Refusal(f"its reference took more than {_SECONDS // 60} minutes")
        answer: CarriedFile | Refusal = pickle.load(child.stdout)
    except (EOFError, BrokenPipeError):
        return Refusal(f"the process that works out its reference ended with {describe_exit(child.wait())}")
    _idle.put(helper)
    return answer


def _serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What an owner prints must not reach the pipe.
    while True:
        job = pickle.load(sys.stdin.buffer)
        try:
            answer = work_out(job)
        except Exception as error:
            answer = Refusal(f"matgate could not work out its reference: {error!r}\n{traceback.format_exc()}")
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
