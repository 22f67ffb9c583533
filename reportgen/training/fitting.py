"""The training loop of every recipe: Adam, with a whole round of steps compiled into one XLA call."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from reportgen.arrays import Singles
from reportgen.network.forks import require_usable_tensorflow
from reportgen.network.tensorflow_setup import keras, tf
from reportgen.progress import Progress

STAGE = "Training"
_LARGEST_GRADIENT = 1.0

Loss = Callable[..., Any]  # (model, *one batch of each drawn array) → a scalar tensor


def reconstruction_loss(model: keras.Model, windows: Any) -> Any:
    return tf.reduce_mean(tf.square(windows - model(windows)))


def fit(
    model: keras.Model,
    draw: Callable[[], tuple[Singles, ...]],
    *,
    rounds: int,
    learning_rate: float,
    progress: Progress,
    batch: int = 64,
    loss: Loss = reconstruction_loss,
    anneal: bool = False,
    validation: Callable[[], float] | None = None,
    patience: int = 5,
) -> None:
    """Train in place.

    `draw` gives one round's examples, already shuffled and equally many each time; a last partial batch is left out.
    With `validation`, training stops after `patience` rounds without a lower value and keeps the best weights.
    """
    require_usable_tensorflow()
    run_round = _compile(model, loss)
    best, best_round, best_weights = math.inf, 0, None
    progress.step(STAGE, 0, rounds)
    for done in range(1, rounds + 1):
        rate = learning_rate * ((1 + math.cos(math.pi * (done - 1) / rounds)) / 2 if anneal else 1)
        run_round(np.float32(rate), *(_in_batches(examples, batch) for examples in draw()))
        if validation and (value := validation()) < best:
            best, best_round, best_weights = value, done, model.get_weights()
        if validation and done - best_round >= patience:
            progress.step(STAGE, rounds, rounds)
            break
        progress.step(STAGE, done, rounds)
    if best_weights is not None:
        model.set_weights(best_weights)


def _in_batches(examples: Singles, batch: int) -> Singles:
    batch = min(batch, len(examples))
    steps = len(examples) // batch
    return examples[: steps * batch].reshape(steps, batch, *examples.shape[1:])


def _compile(model: keras.Model, loss: Loss) -> Any:
    weights = model.trainable_variables
    optimizer = keras.optimizers.Adam(global_clipnorm=_LARGEST_GRADIENT)
    optimizer.build(weights)

    def step(*examples: Any) -> None:
        with tf.GradientTape() as tape:
            value = loss(model, *examples)
        optimizer.apply(tape.gradient(value, weights), weights)

    def run_round(rate: Any, *batches: Any) -> None:
        def body(at: Any) -> Any:
            step(*(examples[at] for examples in batches))
            return [at + 1]

        optimizer.learning_rate.assign(rate)
        tf.while_loop(lambda at: at < batches[0].shape[0], body, [tf.constant(0)])

    compiled = tf.function(run_round, jit_compile=True, autograph=False)
    return lambda rate, *batches: compiled(tf.constant(rate), *batches)
