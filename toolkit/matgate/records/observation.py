"""What happened to a case, at any stage. Compiling, running, bundles and results all say it this way."""

import re
from typing import Literal

from msgspec import Struct

Stage = Literal["compile", "evidence", "run", "compare", "inputs"]
COMPILE_STAGES = ("compile", "evidence")  # Those that compiling alone gets past.
WRONG_ANSWER_STAGES = ("compare", "inputs")
Observed = Literal["pass", "fail", "compiled", "skip", "error"]


class Mismatch(Struct, frozen=True):
    """Where the wrong elements lie, with batches laid over each other."""

    wrong: int
    total: int
    rows: int
    columns: int
    # The result in at most 32x32 cells, a string per row: 0 is right, 1 to 9 is the share that is wrong.
    picture: list[str]
    digest: str = ""  # Of the wrong elements' places and values. Equal only for the same wrong answer.
    largest_error: float | None = None  # None where it is not finite.


class Observation(Struct, frozen=True, kw_only=True):
    observed: Observed
    stage: Stage | None = None  # Of a failure.
    message: str = ""  # Its first line sums it up.
    mismatch: Mismatch | None = None
    # Which of the case's calls the message is about, from 0. None for one more, with small whole numbers.
    call: int | None = 0
    share_of_terms: float = 1.0  # Of a pass. Below 1 where the budget of calls could not reach every term.

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def cause(self) -> str:
        """The headline without what differs from case to case, to group and compare failures."""
        opening = re.split(r": %|; while |(?<= elements) of ", self.headline, maxsplit=1)[0]
        without_types = re.sub(r"<.*>|\[.*\]", "<...>", opening)
        without_numbers = re.sub(r"(?<![A-Za-z_\d])(0x[0-9a-f]+|\d[\d.x]*)", "N", without_types)
        return without_numbers[:200]


PASSED = Observation(observed="pass")
COMPILED = Observation(observed="compiled")


def failed_at(stage: Stage, message: str, mismatch: Mismatch | None = None) -> Observation:
    """IREE is at fault."""
    return Observation(observed="fail", stage=stage, message=message, mismatch=mismatch)


def errored(message: str) -> Observation:
    """The machine or matgate is at fault, so nothing is known about IREE."""
    return Observation(observed="error", message=message)


def skipped(reason: str) -> Observation:
    return Observation(observed="skip", message=reason)
