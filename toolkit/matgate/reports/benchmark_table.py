"""Benchmarks as a table for a terminal or a log."""

from collections.abc import Sequence

from matgate.records.benchmarks import Benchmark, Benchmarks
from matgate.reports.terminal import as_plain_text

_HEADINGS = ("benchmark", "ms", "spread", "GFLOP/s", "of BLAS", "compile s", "bytes", "dispatches")


def benchmark_table(run: Benchmarks) -> str:
    rows = [list(_HEADINGS), *map(_row, run.ranked)]
    if shares := run.shares:
        rows[0] += ["times", "of model"]
        for row, benchmark in zip(rows[1:], run.ranked, strict=True):
            share = shares.get(benchmark.id)
            row += [str(benchmark.axes.get("times", 1)), f"{share:.1%}"] if share else ["", ""]
    if run.against:
        rows[0].append(f"against {run.against}")
        for row, benchmark in zip(rows[1:], run.ranked, strict=True):
            row.append(f"{benchmark.ratio:.3f}" if benchmark.ratio else "")
    lines = columns(rows)
    for benchmark in run.measured:
        if benchmark.warning:
            lines.append(f"WARNING: {benchmark.id}: {benchmark.warning}")
        elif not benchmark.samples and benchmark.message:
            lines.append(f"Not timed: {benchmark.id}: {benchmark.message.splitlines()[0]}")
    return as_plain_text("\n".join([*lines, ""]))


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Names on the left and figures on the right. No row is wrapped, so that a log can be searched."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip() for name, *rest in rows
    ]


def _row(benchmark: Benchmark) -> list[str]:
    timing = [benchmark.outcome, "", "", ""]
    if benchmark.samples:
        timing = [
            f"{benchmark.seconds * 1e3:.4g}",
            f"±{benchmark.spread / benchmark.seconds:.1%}",
            f"{benchmark.flops / 1e9:.1f}",
            f"{benchmark.blas_ratio:.2f}" if benchmark.blas_ratio else "",
        ]
    compiling = ["", "", ""]
    if stats := benchmark.compiled:
        compiling = [f"{stats.seconds:.2f}", f"{stats.module_bytes:,}", str(stats.dispatches or "")]
    return [benchmark.id, *timing, *compiling]
