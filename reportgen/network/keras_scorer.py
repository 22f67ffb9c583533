"""Scores and gradients through TensorFlow, and a Keras model as bytes."""

import io
import json
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.network.files.keras_file import CONFIG, METADATA, WEIGHTS
from reportgen.network.scorer import GRADIENT_BATCH, in_batches
from reportgen.network.tensorflow_setup import keras, tf

_OUTPUT_BATCH = 512


def score_gradient(output: Callable[[Any], Any], windows: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(windows)
        scores = tf.reduce_mean(tf.square(windows - output(windows)), axis=(1, 2))
    return tape.gradient(scores, windows)


class KerasScorer:
    def __init__(self, model: Any) -> None:
        def output(windows: Any) -> Any:
            return model(windows, training=False)

        self._output = tf.function(output, jit_compile=True, autograph=False)
        self._gradient = tf.function(lambda windows: score_gradient(output, windows), jit_compile=True, autograph=False)

    def reconstruct(self, windows: Singles) -> Singles:
        return in_batches(self._output, windows, _OUTPUT_BATCH)

    def scores(self, windows: Singles) -> Floats:
        return np.asarray(np.square(windows - self.reconstruct(windows)).mean(axis=(1, 2), dtype=np.float64))

    def gradients(self, windows: Singles) -> Singles:
        return in_batches(self._gradient, windows, GRADIENT_BATCH)


def model_to_bytes(model: Any) -> bytes:
    """The `.keras` file without optimiser state, dates or memory addresses, so that equal models give equal bytes."""
    described = keras.saving.serialize_keras_object(model)
    bare = keras.saving.deserialize_keras_object(described | {"compile_config": None})
    bare.set_weights(model.get_weights())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        bare.save(path)
        with zipfile.ZipFile(path) as saved:
            config = json.loads(saved.read(CONFIG), object_hook=_without_address)
            members = {
                METADATA: json.dumps({"keras_version": keras.__version__}).encode(),
                CONFIG: json.dumps(config).encode(),
                WEIGHTS: saved.read(WEIGHTS),
            }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def _without_address(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key != "shared_object_id"}
