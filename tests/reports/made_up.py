"""Results files with chosen contents, and `matgate report` on them."""

from pathlib import Path

from click.testing import CliRunner, Result

from matgate.cli.main import matgate
from matgate.families.table import parse_id
from matgate.files import write_json
from matgate.records.benchmarks import Benchmark, Benchmarks, Sample
from matgate.records.iree import IreeInfo
from matgate.records.results import CaseResult, Host, Options, Results
from matgate.records.selection import Selection

# Would end a code block, a table cell, a script or a workflow command, if it were not escaped.
MARKUP = (
    "</script><img src=x onerror=document.title='run'> ``` | **bold** [link](x) <b>100%</b>\r\n"
    "```\n::error::fake\n</details># heading"
)


def case(m: int, outcome="pass", message="", types="f32_f32", **fields) -> CaseResult:
    made = parse_id(f"{m}x4x4-{types}")
    observed = {"xfail": "fail", "xpass": "pass"}.get(outcome, outcome)
    if observed == "fail":
        fields.setdefault("stage", "compare")
    return CaseResult(
        id=made.id, outcome=outcome, observed=observed, message=message, axes=made.stored, **fields
    )


def results(cases, *, runner="cpu", shard=(1, 1), total=None, iree="3.14.0", day=9, **fields) -> Results:
    selection = Selection(
        suites=["smoke"],
        shard=shard,
        total=total or len(cases),
        benchmarks=fields.pop("benchmarks", False),
        digest=fields.pop("digest", "0123"),
        planned=len(cases),
    )
    defaults = {
        "complete": True,
        "host": Host("box", "Linux", "Some CPU", 2),
        "device": "some device",
        "options": Options(),
    }
    return Results(
        runner=runner,
        iree=IreeInfo(spec=iree, compiler=iree, runtime=iree),
        selection=selection,
        started=f"2027-01-{day:02}T05:00:00+00:00",
        seconds=1,
        cases=cases,
        **defaults | fields,
    )


def store(folder: Path, cases, **fields) -> Path:
    write_json(folder / "results.json", results(cases, **fields))
    return folder


def store_benchmark(folder: Path, seconds: float, **fields) -> Path:
    verified = results([case(64)], benchmarks=True, **fields)
    samples = (Sample(seconds, seconds, 10),) * 3
    measured = [
        Benchmark(id=each.id, axes=each.axes, operations=2 * 64 * 4 * 4, outcome="pass", samples=samples)
        for each in verified.cases
    ]
    shared = ("runner", "complete", "iree", "host", "device", "selection", "started")
    write_json(folder / "results.json", verified)
    write_json(
        folder / "benchmarks.json",
        Benchmarks(measured=measured, **{name: getattr(verified, name) for name in shared}),
    )
    return folder


def report(*arguments, out: Path, **variables: str) -> Result:
    # The tests themselves may be running in a job, whose summary is not theirs to write.
    outside_actions = dict.fromkeys(("GITHUB_ACTIONS", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"))
    words = ["report", *map(str, arguments), "--out", str(out)]
    return CliRunner().invoke(matgate, words, env=outside_actions | variables, catch_exceptions=False)
