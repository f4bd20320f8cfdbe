"""A library's time for a benchmark's products: NumPy's BLAS on a CPU, and the vendor's on a GPU."""

import importlib.util
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache

from matgate.bench import libraries
from matgate.processes import Children
from matgate.records.manifest import MatrixProduct

_TORCH_DRIVERS = ("cuda", "hip", "amdgpu")
_BLAS_TYPES = ("f64", "cf32")  # Any other is measured against f32.

Measure = Callable[[MatrixProduct], float | None]


@contextmanager
def yardstick_for(driver: str, on_cpu: bool) -> Iterator[Callable[[list[MatrixProduct]], float | None]]:
    """Gives the seconds of some products, or None where there is no library for one of them."""
    with ExitStack() as resources:
        if on_cpu:
            measure = cache(_time_blas)
        elif driver in _TORCH_DRIVERS and importlib.util.find_spec("torch"):
            # One child for all, since it takes seconds to start.
            measure = cache(resources.enter_context(library("cuda", os.environ)))
        else:
            measure = cache(lambda product: None)

        def seconds_of(products: list[MatrixProduct]) -> float | None:
            counts = Counter(map(_for_blas, products) if on_cpu else products)
            times = [(measure(product) or 0) * count for product, count in counts.items()]
            return sum(times) if times and all(times) else None

        yield seconds_of


def _for_blas(product: MatrixProduct) -> MatrixProduct:
    name = product.types[-1] if product.types[-1] in _BLAS_TYPES else "f32"
    return MatrixProduct((name, name, name), product.sizes, (False, False))


def _time_blas(product: MatrixProduct) -> float | None:
    """Each child ends at once, because BLAS threads go on spinning and would slow the next benchmark."""
    all_cores = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    times = []
    # Threads that wait for each other can be a hundred times slower than one, which would flatter IREE.
    for environment in all_cores, all_cores | {"OMP_NUM_THREADS": "1"}:
        with library("numpy", environment) as measure:
            times.append(measure(product))
    return min(filter(None, times), default=None)


@contextmanager
def library(where: str, environment: Mapping[str, str]) -> Iterator[Measure]:
    """`where` is `numpy`, or a device of torch's."""
    command = [sys.executable, "-P", "-m", libraries.__name__, where]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with Children().start(command, env=environment, bufsize=0, **pipes) as child:

        def measure(product: MatrixProduct) -> float | None:
            assert child.stdin and child.stdout
            try:
                child.stdin.write(json.dumps(product).encode() + b"\n")
                return float(child.stdout.readline()) or None
            except (BrokenPipeError, ValueError):  # It has ended, as without a GPU that torch can use.
                return None

        yield measure
