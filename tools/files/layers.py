"""The layers that the models are made of, in PyTorch and in JAX, so that each model is written once."""

from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch.nn import functional

Tensor = Any


class TorchLayers:
    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b

    def conv(self, image: Tensor, filters: Tensor) -> Tensor:
        return functional.conv2d(image, filters, padding=1)

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return a * b

    def sum(self, x: Tensor) -> Tensor:
        return x.sum(-1)

    def mean(self, x: Tensor) -> Tensor:
        return x.mean(-1)

    def max(self, x: Tensor) -> Tensor:
        return x.amax(-1)

    def max_pool(self, image: Tensor) -> Tensor:
        return functional.max_pool2d(image, 2)

    def clamp(self, x: Tensor, lowest: float, highest: float) -> Tensor:
        return x.clamp(lowest, highest)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def silu(self, x: Tensor) -> Tensor:
        return functional.silu(x)

    def tanh(self, x: Tensor) -> Tensor:
        return x.tanh()

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def layer_norm(self, x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], scale, bias, epsilon)

    def rms_norm(self, x: Tensor, scale: Tensor, epsilon: float = 1e-5) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + epsilon) * scale

    def masked(self, scores: Tensor, mask: Tensor) -> Tensor:
        """Hides the scores where an integer mask is 0, as BERT does."""
        return scores + (1 - mask.to(scores.dtype)) * -10000.0

    def causal(self, scores: Tensor) -> Tensor:
        positions = torch.arange(scores.shape[-1])
        return torch.where(positions[:, None] >= positions, scores, -10000.0)

    def embed(self, table: Tensor, ids: Tensor) -> Tensor:
        return functional.embedding(ids, table)


class JaxLayers(TorchLayers):
    def conv(self, image: Tensor, filters: Tensor) -> Tensor:
        return jax.lax.conv(image, filters, (1, 1), "SAME")

    def max(self, x: Tensor) -> Tensor:
        return x.max(-1)

    def max_pool(self, image: Tensor) -> Tensor:
        return jax.lax.reduce_window(image, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")

    def clamp(self, x: Tensor, lowest: float, highest: float) -> Tensor:
        return jnp.clip(x, lowest, highest)

    def relu(self, x: Tensor) -> Tensor:
        return jax.nn.relu(x)

    def gelu(self, x: Tensor) -> Tensor:
        return x * (1 + jax.lax.erf(x * 0.5**0.5)) / 2

    def silu(self, x: Tensor) -> Tensor:
        return jax.nn.silu(x)

    def tanh(self, x: Tensor) -> Tensor:
        return jnp.tanh(x)

    def softmax(self, x: Tensor) -> Tensor:
        return jax.nn.softmax(x)

    def layer_norm(self, x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5) -> Tensor:
        centred = x - x.mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + epsilon) * scale + bias

    def rms_norm(self, x: Tensor, scale: Tensor, epsilon: float = 1e-5) -> Tensor:
        return x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + epsilon) * scale

    def masked(self, scores: Tensor, mask: Tensor) -> Tensor:
        return scores + (1 - mask.astype(scores.dtype)) * -10000.0

    def causal(self, scores: Tensor) -> Tensor:
        return jnp.where(jnp.tri(scores.shape[-1], dtype=bool), scores, -10000.0)

    def embed(self, table: Tensor, ids: Tensor) -> Tensor:
        return jnp.asarray(table)[ids]
