"""The compiled scorer against TensorFlow with XLA, on the same cores: python -m benchmarks.scorer DETECTOR..."""

import sys
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from benchmarks.processes import print_table
from reportgen import open_detector

WINDOWS = 65_536
XLA_BATCHES = (256, 1024, 4096, 16_384)


def rate(score, windows):
    score(windows)
    seconds = []
    while len(seconds) < 3 or sum(seconds) < 1:
        started = time.perf_counter()
        score(windows)
        seconds.append(time.perf_counter() - started)
    return len(windows) / np.median(seconds)


def compare(folder):
    """TensorFlow keeps its own thread settings and gets the best of several batch sizes."""
    detector, model = open_detector(folder), keras.saving.load_model(folder / "model.keras")
    rng = np.random.default_rng(0)
    windows = detector.reference[rng.integers(len(detector.reference), size=WINDOWS)]
    windows = windows + rng.normal(scale=0.1, size=windows.shape).astype(np.float32)
    error = tf.abs if detector.card.score == "mae" else tf.square
    compiled = tf.function(lambda x: tf.reduce_mean(error(x - model(x)), axis=(1, 2)), jit_compile=True)

    def with_xla(batch):
        return lambda x: np.concatenate([compiled(part).numpy() for part in np.split(x, len(x) // batch)])

    theirs = max(rate(with_xla(batch), windows) for batch in XLA_BATCHES)
    ours = rate(detector.scorer.scores, windows)
    difference = np.abs(detector.scorer.scores(windows) / with_xla(XLA_BATCHES[0])(windows) - 1).max()
    return (
        folder.name,
        detector.card.architecture,
        f"{ours:,.0f}",
        f"{theirs:,.0f}",
        f"{ours / theirs:.1f}",
        f"{difference:.1e}",
    )


if __name__ == "__main__":
    header = ("Detector", "Network", "Compiled, windows/s", "XLA, windows/s", "Ratio", "Largest relative difference")
    print_table(header, [compare(Path(folder)) for folder in sys.argv[1:]])
