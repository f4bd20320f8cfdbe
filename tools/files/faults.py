"""A compiler could get each layer wrong in these ways. They share no code with matgate's planted faults."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from files.layers import Tensor, TorchLayers

Fault = Callable[..., Tensor]  # It takes the right layer, and then that layer's operands.


def _with(x: Tensor, place: Any, value: float) -> Tensor:
    changed = x.clone()
    changed[place] = value
    return changed


def _middle(x: Tensor) -> tuple[int, ...]:
    return tuple(size // 2 for size in x.shape)


def _one_row_from_its_neighbour(result: Tensor) -> Tensor:
    rows = result.clone().reshape(-1, result.shape[-1] if result.ndim > 1 else 1)
    rows[-1] = rows[-2]
    return rows.reshape(result.shape)


def _normed(x: Tensor, centre: Tensor, variance: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return (x - centre) * torch.rsqrt(variance + 1e-5) * scale + bias


_LAST, _TAIL = (..., -1), (..., slice(-4, None))
_OF_ANY_LAYER: dict[str, Fault] = {
    "is a quarter too large": lambda right, *operands: right(*operands) * 1.25,
    "leaves its last column zero": lambda right, *operands: _with(right(*operands), _LAST, 0),
    "repeats a row": lambda right, *operands: _one_row_from_its_neighbour(right(*operands)),
    "rounds its result to bf16": lambda right, *operands: right(*operands).bfloat16().to(operands[0].dtype),
}
_OF_PRODUCTS: dict[str, Fault] = {
    "loses one element of its LHS": lambda right, a, b: right(_with(a, _middle(a), 0), b),
    "loses one element of its RHS": lambda right, a, b: right(a, _with(b, _middle(b), 0)),
    "loses its last terms": lambda right, a, b: right(_with(a, _LAST, 0), b),
    "has f16 operands": lambda right, a, b: right(a.half().to(a.dtype), b.half().to(b.dtype)),
}
_OF_SUMS: dict[str, Fault] = {
    "loses one term": lambda right, x: right(_with(x, _middle(x), 0)),
    "loses its last terms": lambda right, x: right(_with(x, _LAST, 0)),
}
_OF_LAYER_NORMS: dict[str, Fault] = {
    "has no epsilon": lambda right, x, scale, bias: right(x, scale, bias, 0),
    "has no bias": lambda right, x, scale, bias: right(x, scale, bias * 0),
    "keeps the mean": lambda right, x, scale, bias: _normed(
        x, 0, x.var(-1, keepdim=True, correction=0), scale, bias
    ),
    "divides by one less": lambda right, x, scale, bias: _normed(
        x, x.mean(-1, keepdim=True), x.var(-1, keepdim=True), scale, bias
    ),
}
_OF_LAYERS: dict[str, dict[str, Fault]] = {
    "matmul": _OF_PRODUCTS,
    "conv": _OF_PRODUCTS,
    "sum": _OF_SUMS,
    "mean": _OF_SUMS,
    "add": {"loses its LHS": lambda right, a, b: right(a * 0, b), "loses its RHS": lambda right, a, b: a},
    "multiply": {"loses its RHS": lambda right, a, b: a},
    "max": {
        "starts at 0": lambda right, x: right(x).relu(),
        "skips its tail": lambda right, x: right(_with(x, _TAIL, -torch.inf)),
        "skips its first element": lambda right, x: right(x[..., 1:]),
        "skips eight in the middle": lambda right, x: right(_with(x, (..., slice(96, 104)), -torch.inf)),
        "compares magnitudes": lambda right, x: right(x.abs()),
    },
    "max_pool": {
        "starts at 0": lambda right, x: right(x).relu(),
        "skips the last column": lambda right, x: right(_with(x, _LAST, -torch.inf)),
        "averages": lambda right, x: functional.avg_pool2d(x, 2),
    },
    "clamp": {
        "has no upper bound": lambda right, x, lowest, highest: x.clamp(min=lowest),
        "has no lower bound": lambda right, x, lowest, highest: x.clamp(max=highest),
        "has a higher bound": lambda right, x, lowest, highest: right(x, lowest, highest * 1.25),
    },
    "relu": {"does nothing": lambda right, x: x, "leaks": lambda right, x: functional.leaky_relu(x, 0.1)},
    "gelu": {
        "is a ReLU": lambda right, x: x.relu(),
        "uses tanh": lambda right, x: functional.gelu(x, approximate="tanh"),
    },
    "silu": {"is a GELU": lambda right, x: functional.gelu(x)},
    "tanh": {"is a clamp": lambda right, x: x.clamp(-1, 1)},
    "softmax": {
        "does not subtract the maximum": lambda right, x: x.exp() / x.exp().sum(-1, keepdim=True),
        "leaves its last term out of the sum": lambda right, x: right(x) / (1 - right(x)[..., -1:]),
        "uses powers of 2": lambda right, x: right(x * 0.6931),
        "takes the wrong axis": lambda right, x: x.softmax(-2),
    },
    "layer_norm": _OF_LAYER_NORMS,
    "rms_norm": {
        "has no epsilon": lambda right, x, scale: right(x, scale, 0),
        "has no scale": lambda right, x, scale: right(x, 1),
        "subtracts the mean": lambda right, x, scale: right(x - x.mean(-1, keepdim=True), scale),
    },
    "masked": {
        "ignores the mask": lambda right, scores, mask: scores,
        "ignores the end of the mask": lambda right, scores, mask: right(scores, _with(mask, -1, 1)),
        "ignores the start of the mask": lambda right, scores, mask: right(scores, _with(mask, 0, 1)),
        "shifts the mask": lambda right, scores, mask: right(scores, mask.roll(1)),
    },
    "causal": {
        "hides nothing": lambda right, scores: scores,
        "sees one token ahead": lambda right, scores: scores.masked_fill(
            torch.ones_like(scores).triu(2) > 0, -1e4
        ),
    },
    "embed": {"keeps five bits of an id": lambda right, table, ids: right(table, ids % 32)},
}


def faults_of(layer: str) -> dict[str, Fault]:
    return _OF_ANY_LAYER | _OF_LAYERS[layer]


class FaultyLayers(TorchLayers):
    """It notes each layer that is called, and gets the one with the given number wrong."""

    def __init__(self, number: int = -1, fault: str = "") -> None:
        self.called: list[str] = []
        for name in _OF_LAYERS:
            setattr(self, name, self._watched(name, number, fault))

    def _watched(self, name: str, number: int, fault: str) -> Callable[..., Tensor]:
        right = getattr(TorchLayers(), name)

        def layer(*operands: Any) -> Tensor:
            self.called.append(name)
            is_wrong = len(self.called) == number + 1
            return faults_of(name)[fault](right, *operands) if is_wrong else right(*operands)

        return layer
