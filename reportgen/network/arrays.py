"""A network as plain arrays, for the architectures that the compiled scorer handles."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from reportgen.arrays import Singles
from reportgen.network.files.keras_file import SavedLayer


class Kind(IntEnum):
    DENSE = 0
    LSTM = 1
    GRU = 2


class Activation(IntEnum):
    LINEAR = 0
    RELU = 1
    TANH = 2
    SIGMOID = 3


@dataclass(frozen=True, eq=False)
class Layer:
    kind: Kind
    units: int
    activation: Activation
    kernel: Singles
    bias: Singles
    recurrent_kernel: Singles
    recurrent_bias: Singles  # zero except in a GRU
    returns_sequence: bool


@dataclass(frozen=True, eq=False)
class Network:
    """output = skip × input + sign × layers(input). A single vector stands for itself repeated at every step."""

    layers: tuple[Layer, ...]
    skip: float
    sign: float
    steps: int
    features: int


class _UnsupportedError(Exception):
    pass


_IDLE_AT_INFERENCE = {"Dropout", "GaussianDropout", "GaussianNoise", "SpatialDropout1D", "Identity"}


def read_network(saved: list[SavedLayer]) -> Network | None:
    """The chain of layers, or None for any other architecture."""
    source, *chain = saved
    _, steps, features = source.config["batch_shape"]
    skip, sign = 0.0, 1.0
    try:
        if len(chain) > 1 and chain[-1].kind in ("Add", "Subtract"):
            skip, sign = _read_skip(chain.pop(), source.name, chain[-1].name)
        _require(all(after.inputs == (before.name,) for before, after in zip(saved, chain, strict=False)))
        layers = tuple(_read_chain(chain, steps))
    except _UnsupportedError:
        return None
    return Network(layers, skip, sign, steps, features) if layers else None


def _require(condition: bool) -> None:
    if not condition:
        raise _UnsupportedError


def _read_skip(merge: SavedLayer, source: str, last: str) -> tuple[float, float]:
    _require(merge.inputs in ((source, last), (last, source)))
    if merge.kind == "Add":
        return 1.0, 1.0
    return (1.0, -1.0) if merge.inputs[0] == source else (-1.0, 1.0)


def _read_chain(chain: list[SavedLayer], steps: int) -> Iterator[Layer]:
    for layer in chain:
        if layer.kind == "RepeatVector":
            _require(layer.config["n"] == steps)
        elif layer.kind == "TimeDistributed":
            _require(layer.config["layer"]["class_name"] == "Dense")
            yield _read_layer(Kind.DENSE, layer.config["layer"]["config"], layer.weights)
        elif layer.kind not in _IDLE_AT_INFERENCE:
            _require(layer.kind in ("Dense", "LSTM", "GRU"))
            yield _read_layer(Kind[layer.kind.upper()], layer.config, layer.weights)


def _read_layer(kind: Kind, config: dict[str, Any], weights: tuple[Singles, ...]) -> Layer:
    activation = str(config["activation"]).upper()
    _require(activation in Activation.__members__)
    _require(not any(config.get(option) for option in ("go_backwards", "stateful", "return_state")))
    _require(config.get("recurrent_activation", "sigmoid") == "sigmoid" and config.get("reset_after", True))
    _require(len(weights) == 1 + (kind != Kind.DENSE) + config["use_bias"])
    kernel = weights[0]
    biases = np.zeros((2, kernel.shape[1]), np.float32)
    if config["use_bias"]:
        given = np.atleast_2d(weights[-1])
        biases[: len(given)] = given
    recurrent = kernel[:0] if kind == Kind.DENSE else weights[1]
    returns_sequence = config.get("return_sequences", True)
    return Layer(
        kind, config["units"], Activation[activation], kernel, biases[0], recurrent, biases[1], returns_sequence
    )
