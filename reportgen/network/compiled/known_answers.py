"""A small network with every kind of layer and activation, and what TensorFlow makes of it."""

from collections.abc import Callable

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.network.arrays import Activation, Kind, Layer, Network
from reportgen.network.scorer import DifferentiableScorer, Score


def _numbers(*shape: int) -> Singles:
    return np.sin(1 + np.arange(np.prod(shape)) ** 2 + sum(shape)).reshape(shape).astype(np.float32)


def _layer(kind: Kind, columns: int, units: int, gates: int, activation: Activation, sequence: bool = True) -> Layer:
    rows = gates * units
    bias, recurrent_bias = _numbers(2, rows)
    recurrent = _numbers(units * (kind != Kind.DENSE), rows)
    return Layer(kind, units, activation, _numbers(columns, rows), bias, recurrent, recurrent_bias, sequence)


_LAYERS = (
    _layer(Kind.GRU, 2, 5, 3, Activation.TANH, sequence=False),
    _layer(Kind.DENSE, 5, 6, 1, Activation.RELU),
    _layer(Kind.LSTM, 6, 3, 4, Activation.TANH),
    _layer(Kind.DENSE, 3, 4, 1, Activation.SIGMOID),
    _layer(Kind.DENSE, 4, 2, 1, Activation.LINEAR),
)
NETWORK = Network(_LAYERS, skip=0.0, sign=1.0, steps=3, features=2)
WINDOWS = _numbers(40, 3, 2)  # more than one tile
ANSWERS: dict[Score, tuple[float, ...]] = {
    "mse": (2.184276, 1.676874, -12.063507, 41.021974),
    "mae": (1.23661, 1.170279, -12.063507, 13.17368),
}


def answers_of(scorer: DifferentiableScorer) -> Floats:
    """The first and last window's scores, and sums over all the outputs and all the gradients."""
    weighted = (np.sum(each(WINDOWS) * WINDOWS, dtype=np.float64) for each in (scorer.reconstruct, scorer.gradients))
    return np.array([*scorer.scores(WINDOWS)[[0, -1]], *weighted])


def are_given_by(make_scorer: Callable[[Network, Score], DifferentiableScorer]) -> bool:
    return all(np.allclose(answers_of(make_scorer(NETWORK, score)), known, 1e-4, 0) for score, known in ANSWERS.items())
