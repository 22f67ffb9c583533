"""Long computations through stock Keras, which share no code with the estimators, and a cache for them."""

import hashlib
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.explainers.problem import Problem
from reportgen.fleet.reading.read import read_fleet

CACHE = Path("output/explanation-truth")
SHAP_PRECISION = 0.006  # relative L2 standard error of the truth
IG_STEPS = 64
XLA_BATCH = 1024


class Subject:
    """A detector, its Keras model, and the flagged windows of a NASA test file in a seeded order."""

    def __init__(self, folder, data, subset):
        self.name, self.detector = folder.name, open_detector(folder)
        detector = self.detector
        self.problem = Problem(detector.scorer, detector.reference, detector.threshold, detector.features)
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
        return tf.reduce_mean(tf.square(windows - self.model(windows)), axis=(1, 2))

    def xla_scores(self, windows):
        scores = []
        for start in range(0, len(windows), XLA_BATCH):
            part = windows[start : start + XLA_BATCH]
            padded = part if len(part) == XLA_BATCH else np.resize(part, (XLA_BATCH, *part.shape[1:]))
            scores.append(self._scores(padded).numpy()[: len(part)])
        return np.concatenate(scores).astype(float)

    def true_shap(self, window):
        content = self.detector.model_file + self.detector.reference.tobytes() + window.tobytes()
        path = CACHE / f"shap-{SHAP_PRECISION}-{hashlib.sha256(content).hexdigest()[:16]}.npy"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(path, self._permutations(window))
        return np.load(path)

    def true_ig(self, window):
        gaps = window - self.detector.reference
        points = (self.detector.reference + (step + 0.5) / IG_STEPS * gaps for step in range(IG_STEPS))
        return np.mean([self._gradients(each).numpy() * gaps for each in points], axis=(0, 1), dtype=float)

    def _permutations(self, window):
        """Rounds of one random order and its reverse from every reference, until the mean is precise."""
        rng, rounds = np.random.default_rng(1), []
        steps = np.arange(window.size + 1)[:, None, None]
        while True:
            orders = [rng.permutation(window.size).reshape(window.shape) for _ in self.detector.reference]
            places = np.array([(order, window.size - 1 - order) for order in orders])
            gains = []
            for pair, reference in zip(places, self.detector.reference, strict=True):
                walks = np.where(pair[:, None] < steps, window, reference).reshape(-1, *window.shape)
                there, back = np.diff(self.xla_scores(walks).reshape(2, -1))
                gains.append((there[pair[0]] + back[pair[1]]) / 2)
            rounds.append(np.mean(gains, axis=0))
            values = np.mean(rounds, axis=0)
            if len(rounds) > 1:
                stderr = np.std(rounds, axis=0, ddof=1) / len(rounds) ** 0.5
                if np.linalg.norm(stderr) <= SHAP_PRECISION * np.linalg.norm(values):
                    return values


def relative_error(values, truth):
    return np.linalg.norm(np.reshape(values, truth.shape) - truth) / np.linalg.norm(truth)


def timed(function, *args):
    started = time.perf_counter()
    return function(*args), time.perf_counter() - started
