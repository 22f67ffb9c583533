"""Reads a bundle's `model.keras` without TensorFlow."""

import io
import json
import zipfile
from collections import Counter
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Singles
from reportgen.network.files.known_layers import require_few_bytes
from reportgen.network.files.plain_hdf5 import read_arrays

CONFIG, METADATA, WEIGHTS = "config.json", "metadata.json", "model.weights.h5"

# Keras names a layer's group after its class and its rank within that class, whatever the layer itself is called.
_WEIGHT_GROUPS = {
    "Dense": ("dense", "vars"),
    "GRU": ("gru", "cell/vars"),
    "LSTM": ("lstm", "cell/vars"),
    "TimeDistributed": ("time_distributed", "layer/vars"),
}


@dataclass(frozen=True, eq=False)
class SavedLayer:
    kind: str
    name: str
    config: dict[str, Any]
    inputs: tuple[str, ...]
    weights: tuple[Singles, ...]  # read for the kinds that the compiled scorer handles


def read_config(model_file: bytes) -> dict[str, Any]:
    config: dict[str, Any] = json.loads(_member(model_file, CONFIG))
    return config


def _member(model_file: bytes, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(model_file)) as archive:
        require_few_bytes(archive.getinfo(name).file_size)
        return archive.read(name)


def read_layers(model_file: bytes) -> list[SavedLayer]:
    layers: list[SavedLayer] = []
    seen: Counter[str] = Counter()
    with h5py.File(io.BytesIO(_member(model_file, WEIGHTS))) as file:
        store = read_arrays(file)
    for entry in read_config(model_file)["config"]["layers"]:
        kind = entry["class_name"]
        in_sequence = tuple(layer.name for layer in layers[-1:])
        inputs = _producers(entry["inbound_nodes"]) if "inbound_nodes" in entry else in_sequence
        weights = _read_weights(store, kind, seen[kind])
        layers.append(SavedLayer(kind, entry["config"]["name"], entry["config"], inputs, weights))
        seen[kind] += 1
    return layers


def _producers(node: Any) -> tuple[str, ...]:
    if isinstance(node, dict):
        return (node["keras_history"][0],) if "keras_history" in node else _producers(list(node.values()))
    return tuple(name for item in node for name in _producers(item)) if isinstance(node, list) else ()


def _read_weights(store: dict[str, NDArray[Any]], kind: str, rank: int) -> tuple[Singles, ...]:
    if kind not in _WEIGHT_GROUPS:
        return ()
    group, inner = _WEIGHT_GROUPS[kind]
    folder = f"layers/{group}{f'_{rank}' if rank else ''}/{inner}/"
    return tuple(np.asarray(store[path], np.float32) for path in sorted(store) if path.startswith(folder))
