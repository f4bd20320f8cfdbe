"""Short functions that use many different ops, as people write them. Each has the types of its arguments."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch.nn import functional as nn

Snippet = tuple[str, Callable[..., Any]]  # Such as "4x8 8xi32": a shape alone is of f32.

_IMAGE = "2x4x9x11"
IN_TORCH: dict[str, Snippet] = {
    "linear": ("5x7 9x7 9", nn.linear),
    "baddbmm": ("2x3x5 2x3x7 2x7x5", lambda c, a, b: torch.baddbmm(c, a, b, beta=0.5, alpha=0.3)),
    "einsum": ("2x3x4 4x5", lambda a, b: torch.einsum("bij,jk->bki", a, b)),
    "strided_conv": (f"{_IMAGE} 6x2x3x3 6", lambda x, w, b: nn.conv2d(x, w, b, 2, 1, groups=2)),
    "dilated_conv1d": ("2x3x20 4x3x3", lambda x, w: nn.conv1d(x, w, dilation=2)),
    "transposed_conv": (f"{_IMAGE} 4x3x3x3", lambda x, w: nn.conv_transpose2d(x, w, stride=2)),
    "batch_norm": (f"{_IMAGE} 4 4 4 4", nn.batch_norm),
    "group_norm": (f"{_IMAGE} 4 4", lambda x, w, b: nn.group_norm(x, 2, w, b)),
    "instance_norm": (_IMAGE, nn.instance_norm),
    "normalize": ("5x33", nn.normalize),
    "variance": ("5x33", lambda x: (x.var(1), x.std(0))),
    "average_pool": (_IMAGE, lambda x: nn.avg_pool2d(x, 3, 2, 1)),
    "global_pool": (_IMAGE, lambda x: nn.adaptive_avg_pool2d(x, 1)),
    "padded_max_pool": (_IMAGE, lambda x: nn.max_pool2d(x, 3, 2, 1)),
    "nearest": (_IMAGE, lambda x: nn.interpolate(x, scale_factor=2)),
    "bilinear": (_IMAGE, lambda x: nn.interpolate(x, scale_factor=2, mode="bilinear")),
    "pads": (_IMAGE, lambda x: (nn.pad(x, (1, 2, 0, 1), value=0.3), nn.pad(x, (1, 1, 2, 2), "reflect"))),
    "attention": ("1x2x9x8 1x2x9x8 1x2x9x8", nn.scaled_dot_product_attention),
    "causal_attention": ("1x2x9x8", lambda x: nn.scaled_dot_product_attention(x, x, x, is_causal=True)),
    "log_softmax": ("5x40", lambda x: x.log_softmax(0)),
    "logsumexp": ("5x40", lambda x: x.logsumexp(1)),
    "sigmoids": ("6x40", lambda x: (x.sigmoid(), nn.hardsigmoid(x), nn.hardswish(x))),
    "soft_relus": ("6x40", lambda x: (nn.softplus(x), nn.elu(x), nn.leaky_relu(x, 0.1), nn.mish(x))),
    "tanh_gelu": ("6x40", lambda x: nn.gelu(x, approximate="tanh")),
    "prelu": (f"{_IMAGE} 4", nn.prelu),
    "roots": ("6x40", lambda x: (x.sqrt(), x.rsqrt(), x.log(), x.pow(1.7), x.reciprocal())),
    "angles": ("6x40", lambda x: (x.sin(), x.cos(), x.atan(), x.erf())),
    "rotary": ("9x16 9x8", lambda x, a: torch.cat([x[:, :8] * a.cos() - x[:, 8:] * a.sin(), x[:, 8:]], 1)),
    "wholes": ("6x40", lambda x: (x.floor(), x.ceil(), (x * 3).round(), x.sign(), (x * 5).int())),
    "fake_quantize": ("6x40 40x7", lambda x, w: ((x / 0.05).round().clamp(-128, 127) * 0.05) @ w),
    "argmax": ("6x20 20x30", lambda x, w: (x @ w).argmax(1)),
    "max_with_place": ("6x40", lambda x: tuple(x.max(1))),
    "top_k": ("4x30", lambda x: x.topk(3).values),
    "cumsum": ("4x50", lambda x: x.cumsum(1)),
    "product": ("4x6", lambda x: x.prod(1)),
    "masked_fill": ("4x9 4x9xi1", lambda x, mask: x.masked_fill(mask, -1e4).softmax(1)),
    "threshold": ("6x40 6x40", lambda x, y: torch.where(x > 0.1, x, y * 2)),
    "triangle": ("7x7 7x7", lambda x, y: (x @ y).tril()),
    "gather": ("5x9 5x3xi64", lambda x, places: x.gather(1, places)),
    "index": ("11x4 6xi64", lambda x, rows: x[rows] * 2),
    "cache_update": ("11x4 3xi64 3x4", lambda x, rows, new: x.index_put((rows,), new)),
    "moves": (
        "4x6x8",
        lambda x: (x.flip(1).permute(2, 0, 1)[1::2], torch.stack(x.chunk(2, 2)), x.roll(1, 0)),
    ),
    "integers": ("6x9xi32 6x9xi32", lambda a, b: (a * b + 3, torch.maximum(a, b), a == b)),
    "token_test": ("30xi64 30x4", lambda ids, x: x * (ids == 103)[:, None]),
    "squared_error": ("6x40 6x40", nn.mse_loss),
    "cosine": ("6x40 6x40", nn.cosine_similarity),
    "half_inside": ("6x40 40x7", lambda x, w: (x.half() @ w.half()).float()),
}


def _loss(w: Any, x: Any, y: Any) -> Any:
    return jnp.mean((jnp.tanh(x @ w) - y) ** 2)


def _pooled(x: Any) -> Any:
    return jax.lax.reduce_window(x, 0.0, jax.lax.add, (1, 1, 3, 3), (1, 1, 2, 2), "SAME") / 9


IN_JAX: dict[str, Snippet] = {
    "einsum": ("2x3x4 4x5", lambda a, b: jnp.einsum("bij,jk->bki", a, b)),
    "widening": ("9x70xbf16 70x8xbf16", lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.float32)),
    "integer_product": ("9x70xi8 70x8xi8", lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.int32)),
    "dequantized": ("9x32 32x8xi8 8", lambda x, w, scale: x @ (w.astype(x.dtype) * scale)),
    "strided_conv": (f"{_IMAGE} 6x4x3x3", lambda x, w: jax.lax.conv(x, w, (2, 2), "VALID")),
    "average_pool": (_IMAGE, _pooled),
    "gradient": ("7x5 9x7 9x5", jax.value_and_grad(_loss)),
    "adam": ("40 40 40", lambda w, m, v: w - 1e-2 * m / (jnp.sqrt(v) + 1e-8)),
    "standardize": ("5x33", jax.nn.standardize),
    "variance": ("5x33", lambda x: (x.var(1), jnp.linalg.norm(x, axis=0))),
    "attention": ("1x9x2x8 1x9x2x8", lambda q, k: jax.nn.dot_product_attention(q, k, k, is_causal=True)),
    "log_softmax": ("5x40", jax.nn.log_softmax),
    "logsumexp": ("5x40", lambda x: jax.nn.logsumexp(x, 1)),
    "activations": ("6x40", lambda x: (jax.nn.sigmoid(x), jax.nn.gelu(x), jax.nn.softplus(x), jax.nn.elu(x))),
    "exact_gelu": ("6x40", lambda x: jax.nn.gelu(x, approximate=False)),
    "roots": ("6x40", lambda x: (jnp.sqrt(x), jnp.log(x), x**1.7, 1 / x, jnp.log1p(x))),
    "angles": ("6x40", lambda x: (jnp.sin(x), jnp.cos(x), jnp.arctan(x), jnp.expm1(x))),
    "safe_log": ("6x40", lambda x: jnp.where(x > 0, jnp.log(x), 0)),
    "wholes": ("6x40", lambda x: (jnp.floor(x), jnp.round(x * 3), (x * 5).astype(jnp.int32))),
    "quantize": ("6x40", lambda x: jnp.round(x / jnp.abs(x).max() * 127).astype(jnp.int8)),
    "argmax": ("6x20 20x30", lambda x, w: (x @ w).argmax(1)),
    "cumsum": ("4x50", lambda x: x.cumsum(1)),
    "sort": ("4x20", jnp.sort),
    "one_hot": ("9xi32 12x4", lambda ids, w: jax.nn.one_hot(ids, 12) @ w),
    "take": ("11x4 6xi32", lambda x, rows: jnp.take(x, rows, 0)),
    "cache_update": ("11x4 2x4 i32", lambda x, new, row: jax.lax.dynamic_update_slice(x, new, (row, 0))),
    "segment_sum": ("20x3 20xi32", lambda x, ids: jax.ops.segment_sum(x, ids, 4)),
    "moves": ("4x6x8", lambda x: (jnp.pad(x[:, ::-2], 1), jnp.concatenate([x, x * 2], 1), jnp.roll(x, 1, 0))),
    "integers": ("6x9xi32 6x9xi32", lambda a, b: (a * b + 3, a // b, a % b, a ^ b)),
    "recurrence": ("4x6 6x6", lambda x, w: jax.lax.fori_loop(0, 5, lambda _, h: jnp.tanh(h @ w), x)),
    "branch": ("4x6", lambda x: jax.lax.cond(x.sum() > 0, jnp.tanh, jnp.negative, x)),
    "narrowing": ("6x40 6x40", lambda x, y: (x + y).astype(jnp.bfloat16)),
}
