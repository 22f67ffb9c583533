"""TensorFlow's gradient of the score, compiled into a LiteRT program that runs without starting TensorFlow."""

from typing import Any

from reportgen.network.arrays import Network
from reportgen.network.files.foreign_model import load_model
from reportgen.network.keras_scorer import score_gradient
from reportgen.network.native_log import native_log_silenced
from reportgen.network.scorer import GRADIENT_BATCH
from reportgen.network.tensorflow_setup import keras, tf


def compile_gradient(model_file: bytes, network: Network) -> bytes:
    model = load_model(model_file)

    def output(windows: Any) -> Any:
        values = windows
        for layer in model.layers:
            values = _apply(layer, values)
        return network.skip * windows + network.sign * values

    gradient = tf.function(lambda windows: score_gradient(output, windows), autograph=False)
    traced = gradient.get_concrete_function(tf.TensorSpec((GRADIENT_BATCH, *model.input_shape[1:])))
    with native_log_silenced():
        program: bytes = tf.lite.TFLiteConverter.from_concrete_functions([traced]).convert()
    return program


def _apply(layer: Any, values: Any) -> Any:
    """The same arithmetic without loops, slices, tiles and ReLU, whose gradients LiteRT lacks or cannot accelerate."""
    layers = keras.layers
    if isinstance(layer, layers.RepeatVector):
        return tf.stack([values] * layer.n, axis=1)
    if isinstance(layer, layers.TimeDistributed):
        layer = layer.layer
    if not isinstance(layer, layers.Dense | layers.RNN):  # idle at inference, or the skip connection
        return values
    unit = getattr(layer, "cell", layer)
    if unit.activation is keras.activations.relu:
        unit.activation = lambda inputs: inputs * tf.cast(inputs > 0, inputs.dtype)
    if isinstance(layer, layers.RNN):
        layer.unroll = True
        unit.dropout = unit.recurrent_dropout = 0  # Keras draws their masks even at inference
        unit.implementation = 1 if isinstance(layer, layers.GRU) else 2  # the ones that slice no activations
    return layer(values)
