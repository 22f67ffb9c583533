"""Reads a bundle's `model.keras` without TensorFlow."""

import io
import json
import zipfile
from collections import Counter
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from reportgen.arrays import Singles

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
    with zipfile.ZipFile(io.BytesIO(model_file)) as archive:
        config: dict[str, Any] = json.loads(archive.read(CONFIG))
    return config


def read_layers(model_file: bytes) -> list[SavedLayer]:
    layers: list[SavedLayer] = []
    seen: Counter[str] = Counter()
    with zipfile.ZipFile(io.BytesIO(model_file)) as archive, h5py.File(io.BytesIO(archive.read(WEIGHTS))) as store:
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


def _read_weights(store: Any, kind: str, rank: int) -> tuple[Singles, ...]:
    if kind not in _WEIGHT_GROUPS:
        return ()
    group, inner = _WEIGHT_GROUPS[kind]
    variables = store.get(f"layers/{group}{f'_{rank}' if rank else ''}/{inner}", ())
    return tuple(np.asarray(variables[str(index)], np.float32) for index in range(len(variables)))
