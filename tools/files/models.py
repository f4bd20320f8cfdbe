"""Small models with norms, softmax, maxima, clamps and masks, some of them of several layers."""

from collections.abc import Callable
from typing import NamedTuple

from files.layers import Tensor, TorchLayers

Shape = tuple[int, ...]
WIDTH, TOKENS, HEADS, WORDS = 32, 12, 4, 50


class Model(NamedTuple):
    function: Callable[..., Tensor]  # It takes the layers, the inputs, and then the weights.
    inputs: list[Shape | str]  # "ids" and "mask" are integers, one for each token.
    weights: list[Shape]


def _attention(layers: TorchLayers, x: Tensor, weights: list[Tensor], mask: Tensor = None) -> Tensor:
    query, key, value = (
        layers.matmul(x, weight).reshape(TOKENS, HEADS, -1).swapaxes(0, 1) for weight in weights[:3]
    )
    scores = layers.multiply(layers.matmul(query, key.swapaxes(1, 2)), 0.375)
    scores = layers.causal(scores) if mask is None else layers.masked(scores, mask)
    mixed = layers.matmul(layers.softmax(scores), value)
    return layers.matmul(mixed.swapaxes(0, 1).reshape(TOKENS, WIDTH), weights[3])


def _bert(layers: TorchLayers, ids: Tensor, mask: Tensor, table: Tensor, *weights: Tensor) -> Tensor:
    x = layers.embed(table, ids)
    for start in 0, len(weights) // 2:
        *projections, up, down, scale, bias = weights[start : start + len(weights) // 2]
        x = layers.layer_norm(layers.add(x, _attention(layers, x, projections, mask)), scale, bias)
        inner = layers.matmul(layers.gelu(layers.matmul(x, up)), down)
        x = layers.layer_norm(layers.add(x, inner), scale, bias)
    return x


def _llama(layers: TorchLayers, x: Tensor, *weights: Tensor) -> Tensor:
    *projections, gate, up, down, scale = weights
    x = layers.add(x, _attention(layers, layers.rms_norm(x, scale), projections))
    normed = layers.rms_norm(x, scale)
    gated = layers.multiply(layers.silu(layers.matmul(normed, gate)), layers.matmul(normed, up))
    return layers.add(x, layers.matmul(gated, down))


def _mlp(layers: TorchLayers, x: Tensor, *weights: Tensor) -> Tensor:
    first, first_bias, second, second_bias, third = weights
    x = layers.relu(layers.add(layers.matmul(x, first), first_bias))
    x = layers.tanh(layers.add(layers.matmul(x, second), second_bias))
    return layers.softmax(layers.matmul(x, third))


def _cnn(layers: TorchLayers, image: Tensor, first: Tensor, second: Tensor, last: Tensor) -> Tensor:
    image = layers.max_pool(layers.clamp(layers.conv(image, first), 0, 6))
    image = layers.relu(layers.add(layers.conv(image, second), image))
    return layers.matmul(layers.mean(image.reshape(2, 8, -1)), last)


_SQUARES: list[Shape] = [(WIDTH, WIDTH)] * 4
_FEED_FORWARD: list[Shape] = [(WIDTH, 48), (48, WIDTH)]
MODELS = {
    "softmax": Model(lambda layers, x: layers.softmax(x), [(7, 100)], []),
    "layer_norm": Model(lambda layers, *operands: layers.layer_norm(*operands), [(9, 70)], [(70,), (70,)]),
    "rms_norm": Model(lambda layers, *operands: layers.rms_norm(*operands), [(9, 70)], [(70,)]),
    "row_max": Model(lambda layers, x: layers.max(x), [(3, 300)], []),
    "long_sum": Model(lambda layers, x: layers.sum(x), [(4, 1500)], []),
    "pool": Model(lambda layers, x: layers.max_pool(x), [(1, 3, 8, 10)], []),
    "largest_logit": Model(lambda layers, x, w: layers.max(layers.matmul(x, w)), [(2, 24), (24, 200)], []),
    "clipped_product": Model(
        lambda layers, x, w: layers.clamp(layers.matmul(x, w), -2, 20), [(5, 40)], [(40, 17)]
    ),
    "long_product": Model(lambda layers, x, w: layers.matmul(x, w), [(9, 2100)], [(2100, 11)]),
    "masked_attention": Model(
        lambda layers, x, mask, *weights: _attention(layers, x, list(weights), mask),
        [(TOKENS, WIDTH), "mask"],
        _SQUARES,
    ),
    "mlp": Model(_mlp, [(6, 30)], [(30, 50), (50,), (50, 20), (20,), (20, 10)]),
    "cnn": Model(_cnn, [(2, 3, 10, 10)], [(8, 3, 3, 3), (8, 8, 3, 3), (8, 5)]),
    "llama": Model(_llama, [(TOKENS, WIDTH)], [*_SQUARES, (WIDTH, 48), *_FEED_FORWARD, (WIDTH,)]),
    "bert": Model(
        _bert, ["ids", "mask"], [(WORDS, WIDTH), *[*_SQUARES, *_FEED_FORWARD, (WIDTH,), (WIDTH,)] * 2]
    ),
}
