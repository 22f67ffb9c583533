"""Small real Keras models: those that the compiled paths take, and others."""

import numpy as np

from reportgen.network.tensorflow_setup import keras

layers = keras.layers
STEPS, FEATURES = 6, 5
WINDOWS = np.random.default_rng(0).normal(size=(70, STEPS, FEATURES)).astype(np.float32)


def autoencoder(cell, **options):
    return [
        cell(7, return_sequences=True, **options),
        layers.Dropout(0.5),
        cell(3, **options),
        layers.Dense(6, activation="relu"),
        layers.RepeatVector(STEPS),
        cell(9, return_sequences=True, **options),
        layers.TimeDistributed(layers.Dense(FEATURES)),
    ]


def randomised(model):
    rng = np.random.default_rng(1)
    model.set_weights([rng.normal(scale=0.4, size=weight.shape) for weight in model.get_weights()])
    return model


def sequential(chain):
    return randomised(keras.Sequential([keras.Input((STEPS, FEATURES)), *chain], name="chain"))


def with_skip(merge):
    window = output = keras.Input((STEPS, FEATURES))
    for layer in autoencoder(layers.LSTM):
        output = layer(output)
    return randomised(keras.Model(window, merge(window, output)))


def keras_scores(model, windows, score="mse"):
    return (np.abs(windows - np.asarray(model(windows))) ** (1 if score == "mae" else 2)).mean(
        axis=(1, 2), dtype=np.float64
    )


COMPILED = {
    "gru": lambda: sequential(autoencoder(layers.GRU)),
    "relu lstm": lambda: sequential(autoencoder(layers.LSTM, activation="relu")),
    "gru without bias": lambda: sequential(autoencoder(layers.GRU, use_bias=False)),
    "lstm with dropout": lambda: sequential(autoencoder(layers.LSTM, dropout=0.3, recurrent_dropout=0.3)),
    "dense only": lambda: sequential([layers.Dense(3, "tanh"), layers.Dense(FEATURES, "sigmoid")]),
    "repeat last": lambda: sequential([layers.GRU(FEATURES), layers.RepeatVector(STEPS)]),
    "input minus net": lambda: with_skip(lambda x, y: layers.Subtract()([x, y])),
    "net minus input": lambda: with_skip(lambda x, y: layers.Subtract()([y, x])),
    "net plus input": lambda: with_skip(lambda x, y: layers.Add()([y, x])),
}
OTHERS = {
    "backwards": lambda: sequential([layers.LSTM(FEATURES, return_sequences=True, go_backwards=True)]),
    "reset before": lambda: sequential([layers.GRU(FEATURES, return_sequences=True, reset_after=False)]),
    "convolution": lambda: sequential([layers.Conv1D(FEATURES, 3, padding="same")]),
    "product": lambda: with_skip(lambda x, y: layers.Multiply()([x, y])),
}
