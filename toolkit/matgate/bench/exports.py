"""Benchmarks for other tools: Google Benchmark's rows, and github-action-benchmark's list."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from matgate.files import write_json
from matgate.records.benchmarks import BENCHMARKS_FILE, EXPORT_FILE, Benchmark, Benchmarks

JsonObject = dict[str, Any]
_AGGREGATES: dict[str, Callable[[list[float]], float]] = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "stddev": statistics.stdev,
    "cv": lambda values: statistics.stdev(values) / (statistics.fmean(values) or 1),
}


def write_benchmarks(out: Path, run: Benchmarks) -> None:
    context = {
        "date": run.started,
        "host_name": run.host.name,
        "num_cpus": run.host.cores,
        "json_schema_version": 1,
    }
    rows = [row for family, benchmark in enumerate(run.measured) for row in _google_rows(family, benchmark)]
    write_json(out / BENCHMARKS_FILE, replace(run, context=context, benchmarks=rows))
    # That format cannot say that it is incomplete.
    if run.complete:
        write_json(out / EXPORT_FILE, [_action_entry(run, benchmark) for benchmark in run.timed])


def _google_rows(family: int, benchmark: Benchmark) -> Iterator[JsonObject]:
    common = {
        "name": benchmark.id,
        "run_name": benchmark.id,
        "family_index": family,
        "per_family_instance_index": 0,
        "run_type": "iteration",
        "repetitions": len(benchmark.samples),
        "threads": 1,
        "time_unit": "ns",  # Its compare.py prints whole numbers.
    }
    # A benchmark without a time has no row: its tools would read a row's 0 ms as a record.
    figures = {
        "real_time": [sample.seconds * 1e9 for sample in benchmark.samples],
        "cpu_time": [sample.cpu_seconds * 1e9 for sample in benchmark.samples],
        "flops": [benchmark.operations / sample.seconds for sample in benchmark.samples],
    }
    for index, sample in enumerate(benchmark.samples):
        own = {key: values[index] for key, values in figures.items()}
        yield common | {"repetition_index": index, "iterations": sample.iterations} | own
    for name, aggregate in _AGGREGATES.items() if benchmark.samples else ():
        heading = {
            "name": f"{benchmark.id}_{name}",
            "run_type": "aggregate",
            "aggregate_name": name,
            "aggregate_unit": "percentage" if name == "cv" else "time",
            "iterations": len(benchmark.samples),
        }
        yield common | heading | {key: aggregate(values) for key, values in figures.items()}


def _action_entry(run: Benchmarks, benchmark: Benchmark) -> JsonObject:
    return {
        "name": f"{run.runner}/{benchmark.id}",
        "value": benchmark.seconds * 1e3,
        "unit": "ms",
        "range": f"± {benchmark.spread * 1e3:.2g}",
        "extra": f"{benchmark.flops / 1e9:.4g} GFLOP/s with IREE {run.iree.compiler}",
    }
