"""Small dense networks, trained side by side, that give the middle and scale of a logistic distribution."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Bools, Floats, Ints

Array = NDArray[np.floating[Any]]

_HIDDEN = (24, 24, 24)
_BATCH = 128
_RATE = 0.01
_DECAY = 0.15


def predict(layers: Sequence[Floats], inputs: Floats) -> tuple[Floats, Floats]:
    """Each member's (M, n) middle and scale."""
    values = inputs
    for weights, biases in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        values = values @ weights + biases
        values += np.sqrt(values * values + 1)
    output = values @ layers[-2] + layers[-1]
    return output[..., 0], _scale(output)


def train(
    inputs: Floats, targets: Floats, censored: Bools, rows: Sequence[Ints], steps: int, rng: np.random.Generator
) -> tuple[Floats, ...]:
    """One member for each set of rows, by AdamW. A censored target is only a lower bound."""
    x, y = inputs.astype(np.float32), targets.astype(np.float32)
    layers: list[Array] = []
    for wide, narrow in pairwise((x.shape[1], *_HIDDEN, 2)):
        size = (0.1 if narrow == 2 else 1) / wide**0.5
        layers += [
            size * rng.standard_normal((len(rows), wide, narrow), np.float32),
            np.zeros((len(rows), 1, narrow), np.float32),
        ]
    means, squares = ([np.zeros_like(each) for each in layers] for _ in range(2))
    for step, batch in enumerate(np.stack([rng.choice(each, (steps, _BATCH)) for each in rows], axis=1), 1):
        rate = _RATE * min(step / 50, 1) * (1 - step / (steps + 1))
        gradients = _gradients(layers, x[batch], y[batch], censored[batch])
        for layer, mean, square, gradient in zip(layers, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            layer -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + _DECAY * layer)
    # Training's activation is (a - 1) / 2 for `predict`'s a; the next layer takes that in.
    for at in range(2, len(layers), 2):
        layers[at] = layers[at] / 2
        layers[at + 1] = layers[at + 1] - layers[at].sum(axis=1, keepdims=True)
    return tuple(each.astype(np.float64).round(6) for each in layers)


def _scale(output: Array) -> Any:
    return np.exp(np.clip(output[..., 1] - 2.3, -5, 0))


def _gradients(layers: list[Array], inputs: Array, targets: Array, censored: Bools) -> list[Array]:
    values, slopes = [inputs], []
    for weights, biases in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        summed = values[-1] @ weights + biases
        root = np.sqrt(summed * summed + 1)
        values.append((summed + root - 1) / 2)  # a smooth ramp
        slopes.append(0.5 + 0.5 * summed / root)
    output = values[-1] @ layers[-2] + layers[-1]
    scale = _scale(output)
    error = (targets - output[..., 0]) / scale
    pull = np.tanh(error / 2)
    pull = np.where(censored, (pull + 1) / 2, pull)
    back = np.stack([-pull / scale, ~censored - error * pull], axis=-1) / _BATCH
    gradients: list[Array] = []
    for at in reversed(range(len(values))):
        gradients[:0] = values[at].mT @ back, back.sum(axis=1, keepdims=True)
        if at:
            back = (back @ layers[2 * at].mT) * slopes[at - 1]
    return gradients
