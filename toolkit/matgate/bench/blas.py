"""NumPy's time for a benchmark's shape, as a yardstick for the CPU.

It runs in a child, because BLAS threads go on spinning after a call and would slow the next benchmark.
"""

import os
import sys
import timeit
from collections import Counter
from functools import cache

from matgate import processes
from matgate.graphs.graph import Graph

_BLAS_TYPES = {"f64": "float64", "cf32": "complex64"}  # Any other is measured against float32.
_SECONDS = 0.2
_TIMEOUT = 600


def time_blas(graph: Graph) -> float | None:
    """Of its contractions, each as a batch of matrix products."""
    products = Counter(
        (_BLAS_TYPES.get(step.result.element.name, "float32"), step.product_sizes)
        for step in graph.contractions
    )
    total = 0.0
    for (dtype, sizes), count in products.items():
        if (seconds := _time_product(dtype, sizes)) is None:
            return None
        total += count * seconds
    return total or None


@cache
def _time_product(dtype: str, sizes: tuple[int, ...]) -> float | None:
    command = [sys.executable, "-P", "-m", __name__, dtype, *map(str, sizes)]
    all_cores = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    # Threads that wait for each other can be a hundred times slower than one, which would flatter IREE.
    one_core = all_cores | {"OMP_NUM_THREADS": "1"}
    runs = [processes.run(command, env=env, timeout=_TIMEOUT) for env in (all_cores, one_core)]
    return min((float(run.stdout) for run in runs if not run.returncode), default=None)


def _measure(dtype: str, batch: int, m: int, n: int, k: int) -> float:
    import numpy as np

    generator = np.random.default_rng(0)
    lhs, rhs = (generator.random((batch, *shape), np.float32).astype(dtype) for shape in ((m, k), (k, n)))
    timer = timeit.Timer(lambda: lhs @ rhs)
    repetitions = min(max(3, round(_SECONDS / timer.timeit(1))), 1000)
    return sorted(timer.repeat(repetitions, 1))[(repetitions - 1) // 4]


if __name__ == "__main__":
    print(_measure(sys.argv[1], *map(int, sys.argv[2:])))
