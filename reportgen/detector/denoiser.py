"""The default network: a recurrent autoencoder that returns a window without its wear."""

from typing import Any, Literal

import numpy as np

from reportgen.detector.fitting import fit
from reportgen.detector.lessons import Lessons
from reportgen.detector.tensorflow_setup import keras, tf
from reportgen.progress import Progress

P = dict(units=16, dec=16, rounds=40, steps=200, batch=128, rate=0.01, verdict=0.3, slope=6.0, floor=0.1, unroll=True)


def build_denoiser(cell: Literal["lstm", "gru"], window: int, features: int, seed: int) -> keras.Model:
    """model(x) = x − net(x), so the reconstruction error is the network's estimate of the wear."""
    layers, initializers = keras.layers, keras.initializers

    def recurrent(name: str, units: int, number: int) -> Any:
        return {"lstm": layers.LSTM, "gru": layers.GRU}[cell](
            units,
            return_sequences=name == "decoder",
            unroll=P["unroll"],
            kernel_initializer=initializers.GlorotUniform(seed + number),
            recurrent_initializer=initializers.Orthogonal(0.5, seed + number + 1),
            name=name,
        )

    windows = keras.Input((window, features), name="windows")
    code = layers.RepeatVector(window, name="repeat")(recurrent("encoder", P["units"], 0)(windows))
    to_sensors = layers.Dense(features, kernel_initializer=initializers.GlorotUniform(seed + 4), name="wear")
    wear = to_sensors(recurrent("decoder", P["dec"], 2)(code))
    return keras.Model(windows, layers.Subtract(name="without_wear")([windows, wear]), name="denoiser")


def loss(model: keras.Model, windows: Any, wanted: Any, verdicts: Any) -> Any:
    errors = windows - model(windows)
    size = tf.reduce_mean(tf.square(wanted), axis=(1, 2))
    denoising = tf.reduce_mean(tf.square(errors - wanted), axis=(1, 2)) / (size + P["floor"])
    logits = P["slope"] * tf.math.log(tf.reduce_mean(tf.square(errors), axis=(1, 2)) / P["boundary"] + 0.1) - P[
        "slope"
    ] * np.log(1.1)
    judged = tf.math.is_finite(verdicts)
    judging = tf.nn.sigmoid_cross_entropy_with_logits(tf.where(judged, verdicts, 0.0), logits)
    return tf.reduce_mean(denoising + P["verdict"] * tf.where(judged, judging, 0.0))


def teach(model: keras.Model, lessons: Lessons, rng: np.random.Generator, progress: Progress) -> None:
    P["boundary"] = lessons.boundary
    fit(
        model,
        lambda: lessons.draw(P["steps"] * P["batch"], rng),
        rounds=P["rounds"],
        learning_rate=P["rate"],
        progress=progress,
        batch=P["batch"],
        loss=loss,
        anneal=True,
    )
