"""The default network: a recurrent autoencoder that returns a window without its wear."""

from functools import partial
from typing import Any, Literal

import numpy as np

from reportgen.network.tensorflow_setup import keras, tf
from reportgen.progress import Progress
from reportgen.training.default.targets import Lessons
from reportgen.training.fitting import fit

_MOST_UNITS = 64

_STEPS, _BATCH, _LEARNING_RATE = 5000, 128, 0.01
_MOST_ROUNDS, _MOST_STEPS_PER_ROUND, _CELLS_PER_ROUND = 100, 200, 4_000_000

_SMALL_ERROR = 0.1  # errors are judged in proportion to their size, down to about this mean square
_VERDICT_WEIGHT, _VERDICT_SLOPE, _VERDICT_FLOOR = 0.6, 10.0, 0.1
# Small input weights keep the gates nearly linear. The score is then smooth, and SHAP needs a fifth of the evaluations.
_INPUT_DECAY, _INNER_DECAY, _OUTPUT_DECAY = 2e-3, 2e-4, 1e-4


def build_denoiser(cell: Literal["lstm", "gru"], window: int, features: int, seed: int) -> keras.Model:
    """model(x) = x − net(x), so the reconstruction error is the network's estimate of the wear."""
    layers, initializers = keras.layers, keras.initializers
    # One unit for each sensor is the least that can carry an offset on any of them.
    units = min(max(8, 4 * (features // 4 + 1)), _MOST_UNITS)
    seeds = iter(np.random.default_rng(seed).integers(2**30, size=5).tolist())

    def recurrent(name: str) -> Any:
        return {"lstm": layers.LSTM, "gru": layers.GRU}[cell](
            units,
            return_sequences=name == "decoder",
            kernel_initializer=initializers.GlorotUniform(next(seeds)),
            recurrent_initializer=initializers.Orthogonal(0.5, next(seeds)),
            name=name,
        )

    windows = keras.Input((window, features), name="windows")
    decoded = recurrent("decoder")(layers.RepeatVector(window, name="repeat")(recurrent("encoder")(windows)))
    wear = layers.Dense(features, kernel_initializer=initializers.GlorotUniform(next(seeds)), name="wear")(decoded)
    return keras.Model(windows, layers.Subtract(name="without_wear")([windows, wear]), name="denoiser")


def teach(model: keras.Model, lessons: Lessons, rng: np.random.Generator, progress: Progress) -> None:
    """Takes the same time whatever the size of the fleet."""
    cells = _BATCH * lessons.window * lessons.inputs.shape[1]
    steps = min(max(_CELLS_PER_ROUND // cells, 10), _MOST_STEPS_PER_ROUND)
    fit(
        model,
        lambda: lessons.draw(steps * _BATCH, rng),
        rounds=min(_STEPS // steps, _MOST_ROUNDS),
        learning_rate=_LEARNING_RATE,
        progress=progress,
        batch=_BATCH,
        loss=partial(_loss, boundary=lessons.wear.boundary if lessons.wear else 1.0),
        anneal=True,
    )


def _loss(model: keras.Model, windows: Any, wanted: Any, verdicts: Any, *, boundary: float) -> Any:
    errors = windows - model(windows)
    denoising = _mean_square(errors - wanted) / (_mean_square(wanted) + _SMALL_ERROR)
    logits = _VERDICT_SLOPE * tf.math.log((_mean_square(errors) / boundary + _VERDICT_FLOOR) / (1 + _VERDICT_FLOOR))
    judged = tf.math.is_finite(verdicts)
    judging = tf.where(judged, tf.nn.sigmoid_cross_entropy_with_logits(tf.where(judged, verdicts, 0.0), logits), 0.0)
    first, *inner, last = (tf.reduce_sum(tf.square(each)) for each in model.trainable_variables if len(each.shape) > 1)
    decay = _INPUT_DECAY * first + _INNER_DECAY * tf.add_n(inner) + _OUTPUT_DECAY * last
    return tf.reduce_mean(denoising + _VERDICT_WEIGHT * judging) + decay


def _mean_square(windows: Any) -> Any:
    return tf.reduce_mean(tf.square(windows), axis=(1, 2))
