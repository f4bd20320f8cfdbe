"""The child that times matrix products with a library. It answers each line with seconds, or with 0."""

import importlib
import json
import sys
import timeit
from collections.abc import Callable
from typing import Any

from matgate.records.manifest import MatrixProduct

_SECONDS = 0.2
_CALLS_IN_A_GRAPH = 20
_NAMES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "cf32": "complex64",
    "i8": "int8",
    "i32": "int32",
}


def _quick_time(call: Callable[[], object]) -> float:
    timer = timeit.Timer(call)
    repetitions = min(max(3, round(_SECONDS / timer.timeit(1))), 1000)
    return sorted(timer.repeat(repetitions, 1))[(repetitions - 1) // 4]


def _with_numpy(product: MatrixProduct) -> float:
    import numpy as np

    batch, m, n, k = product.sizes
    generator = np.random.default_rng(0)
    kind = _NAMES[product.types[0]]
    lhs, rhs = (generator.random((batch, *shape), np.float32).astype(kind) for shape in ((m, k), (k, n)))
    return _quick_time(lambda: lhs @ rhs)


def _with_torch(product: MatrixProduct, device: str) -> float:
    """In the product's own types and layout, by way of cuBLAS or hipBLASLt."""
    torch = importlib.import_module("torch")
    torch.set_float32_matmul_precision("highest")
    batch, m, n, k = product.sizes
    *operand_types, result_type = (getattr(torch, _NAMES[name]) for name in product.types)

    def operand(rows: int, columns: int, kind: Any, is_transposed: bool) -> Any:
        shape = (batch, columns, rows) if is_transposed else (batch, rows, columns)
        values = (4 * torch.randn(shape, device=device)).to(kind)
        return values.mT if is_transposed else values

    lhs, rhs = map(operand, (m, k), (k, n), operand_types, product.transposed)
    widening = {} if result_type == lhs.dtype else {"out_dtype": result_type}

    def multiply() -> object:
        if product.types == ("i8", "i8", "i32"):
            return list(map(torch._int_mm, lhs, rhs))
        return torch.bmm(lhs, rhs, **widening)

    multiply()
    if device == "cpu":
        return _quick_time(multiply)
    # A graph hides the cost of a launch, as repeating its dispatches does for IREE.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(_CALLS_IN_A_GRAPH):
            multiply()
    return _quick_time(lambda: (graph.replay(), torch.cuda.synchronize())) / _CALLS_IN_A_GRAPH


if __name__ == "__main__":
    for line in sys.stdin:
        wanted = MatrixProduct(*map(tuple, json.loads(line)))
        try:
            seconds = _with_numpy(wanted) if sys.argv[1] == "numpy" else _with_torch(wanted, sys.argv[1])
        except (KeyError, RuntimeError, TypeError):  # The library lacks these types or sizes.
            seconds = 0
        print(seconds, flush=True)
