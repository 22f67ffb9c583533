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
from reportgen.network.files.foreign_model import PASSES_MASKS, recurrent_layers
from reportgen.network.files.keras_file import CONFIG, METADATA, WEIGHTS
from reportgen.network.forks import require_usable_tensorflow
from reportgen.network.scorer import DifferentiableScorer, Score, mean_error
from reportgen.network.tensorflow_setup import keras, tf

_OUTPUT_BATCH, _GRADIENT_BATCH = 512, 100


def score_gradient(output: Callable[[Any], Any], windows: Any, score: Score) -> Any:
    windows = tf.convert_to_tensor(windows)
    with tf.GradientTape() as tape:
        tape.watch(windows)
        scores = tf.reduce_mean((tf.abs if score == "mae" else tf.square)(windows - output(windows)), axis=(1, 2))
    return tape.gradient(scores, windows)


class KerasScorer:
    def __init__(self, model: Any, score: Score = "mse") -> None:
        def output(windows: Any) -> Any:
            return model(windows, training=False)

        self._score = score
        self._output = tf.function(output, jit_compile=True, autograph=False)
        self._gradient = tf.function(lambda x: score_gradient(output, x, score), jit_compile=True, autograph=False)

    def reconstruct(self, windows: Singles) -> Singles:
        return _in_batches(self._output, windows, _OUTPUT_BATCH)

    def scores(self, windows: Singles) -> Floats:
        return mean_error(windows - self.reconstruct(windows), self._score)

    def gradients(self, windows: Singles) -> Singles:
        return _in_batches(self._gradient, windows, _GRADIENT_BATCH)


def _in_batches(function: Callable[[Singles], Any], windows: Singles, size: int) -> Singles:
    """Every call has one shape, so it is compiled once and a result does not depend on how many come with it."""
    require_usable_tensorflow()
    results = np.empty(windows.shape, np.float32)
    for first in range(0, len(windows), size):
        part = windows[first : first + size]
        batch = np.zeros((size, *windows.shape[1:]), np.float32)
        batch[: len(part)] = part
        results[first : first + size] = np.asarray(function(batch))[: len(part)]
    return results


def differences_from_keras(
    scorer: DifferentiableScorer, model: Any, windows: Singles, score: Score
) -> tuple[float, float]:
    """The largest relative difference in the windows' scores, and the median one in their gradients."""
    expected = mean_error(windows - np.asarray(model(windows, training=False)), score)
    # Scores near zero are mostly float32 rounding in Keras too, so they are judged on the scale of the mean score.
    scores = np.abs(scorer.scores(windows) - expected) / np.maximum(expected, expected.mean())
    slopes = np.asarray(score_gradient(model, windows, score))
    # At a kink, as of ReLU or the absolute error, rounding alone picks the side: a few windows may differ.
    gradients = np.abs(scorer.gradients(windows) - slopes).max(axis=(1, 2)) / np.abs(slopes).max()
    return float(scores.max()), float(np.median(gradients))


def model_to_bytes(model: Any) -> bytes:
    """The `.keras` file without optimiser state, dates or memory addresses, so that equal models give equal bytes."""
    described = keras.saving.serialize_keras_object(model)
    bare = keras.saving.deserialize_keras_object(described | {"compile_config": None})
    bare.set_weights(model.get_weights())
    metadata = {"keras_version": keras.__version__}
    if any(layer.supports_masking for layer in recurrent_layers(model)):
        metadata[PASSES_MASKS] = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        bare.save(path)
        with zipfile.ZipFile(path) as saved:
            config = json.loads(saved.read(CONFIG), object_hook=_without_address)
            members = {
                METADATA: json.dumps(metadata).encode(),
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
