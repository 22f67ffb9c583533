"""Long computations through stock Keras, which share no code with the estimators, and a cache for them."""

import hashlib
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from benchmarks.explanations.permutations import PRECISION, plain_shapley
from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.explainers.problem import Problem
from reportgen.fleet.reading.read import read_fleet

CACHE = Path("output/explanation-truth")
IG_STEPS = 64
XLA_BATCH = 1024


class Subject:
    """A detector, its Keras model, and the flagged windows of a NASA test file in a seeded order."""

    def __init__(self, folder, data, subset):
        self.name, self.detector = folder.name, open_detector(folder)
        detector = self.detector
        self.problem = Problem(detector.scorer, detector.reference, detector.threshold, detector.features, by_cell=True)
        self.model = keras.saving.load_model(folder / "model.keras")
        self.scored = score_fleet(detector, read_fleet(data, subset=subset))
        flagged = [
            (engine.history.engine, int(engine.history.cycles[row]), engine.window_at(row))
            for engine in self.scored
            for row in np.flatnonzero(engine.flagged)
        ]
        self.flagged = [flagged[index] for index in np.random.default_rng(0).permutation(len(flagged))]
        self._scores = tf.function(self._score, jit_compile=True)
        self._gradients = tf.function(lambda x: tf.gradients(self._score(x), x)[0], jit_compile=True)

    def _score(self, windows):
        size = tf.abs if self.detector.card.score == "mae" else tf.square
        return tf.reduce_mean(size(windows - self.model(windows)), axis=(1, 2))

    def xla_scores(self, windows):
        scores = []
        for start in range(0, len(windows), XLA_BATCH):
            part = windows[start : start + XLA_BATCH]
            padded = part if len(part) == XLA_BATCH else np.resize(part, (XLA_BATCH, *part.shape[1:]))
            scores.append(self._scores(padded).numpy()[: len(part)])
        return np.concatenate(scores).astype(float)

    def true_shap(self, window):
        content = self.detector.model_file + self.detector.reference.tobytes() + window.tobytes()
        path = CACHE / f"shap-{PRECISION}-{hashlib.sha256(content).hexdigest()[:16]}.npy"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(path, plain_shapley(self.xla_scores, window, self.detector.reference, len(window))[0])
        return np.load(path)

    def true_ig(self, window):
        gaps = window - self.detector.reference
        points = (self.detector.reference + (step + 0.5) / IG_STEPS * gaps for step in range(IG_STEPS))
        return np.mean([self._gradients(each).numpy() * gaps for each in points], axis=(0, 1), dtype=float)


def timed(function, *args):
    started = time.perf_counter()
    return function(*args), time.perf_counter() - started
