"""Small models whose attributions can be worked out without the estimators."""

import math
from itertools import product

import numpy as np

from reportgen.explainers.cycle import explain_window
from reportgen.explainers.problem import Problem


class Model:
    """Its reconstruction error is x·mixing + bend × tanh(x·mixing)², so that without bend the score is quadratic."""

    def __init__(self, mixing, bend=0.0):
        self.mixing, self.bend = mixing, bend
        self.largest_batch = 0

    def errors(self, windows):
        self.largest_batch = max(self.largest_batch, windows.size)
        mixed = windows.reshape(len(windows), -1).astype(float) @ self.mixing
        return mixed + self.bend * np.tanh(mixed) ** 2

    def scores(self, windows):
        return (self.errors(windows) ** 2).mean(axis=1)

    def gradients(self, windows):
        squashed = np.tanh(windows.reshape(len(windows), -1) @ self.mixing)
        slopes = 2 * self.errors(windows) * (1 + 2 * self.bend * squashed * (1 - squashed**2)) / len(self.mixing)
        return (slopes @ self.mixing.T).reshape(windows.shape)


class AbsoluteModel(Model):
    def scores(self, windows):
        return np.abs(self.errors(windows)).mean(axis=1)

    def gradients(self, windows):
        return (np.sign(self.errors(windows)) @ self.mixing.T / len(self.mixing)).reshape(windows.shape)


class Rule:
    """Any non-negative function of the windows, as a score."""

    def __init__(self, rule):
        self.scores = lambda windows: rule(windows.astype(float))

    def gradients(self, windows):
        bumps = 1e-3 * np.eye(windows[0].size).reshape(-1, *windows.shape[1:])
        slopes = [(self.scores(windows + bump) - self.scores(windows - bump)) / 2e-3 for bump in bumps]
        return np.transpose(slopes).reshape(windows.shape)


def problem_for(model, reference, threshold=None):
    reference = np.asarray(reference, np.float32)
    threshold = 2 * model.scores(reference).mean() if threshold is None else threshold
    return Problem(model, reference, threshold, tuple(f"sensor{n + 1}" for n in range(reference.shape[2])))


def random_case(seed, shape=(2, 4), references=100, bend=0.0, coupling=0.5):
    rng = np.random.default_rng(seed)
    cells = math.prod(shape)
    model = Model(np.eye(cells) + coupling * rng.normal(size=(cells, cells)) / cells**0.5, bend)
    problem = problem_for(model, 0.3 * rng.normal(size=(references, *shape)))
    return problem, (rng.uniform(0.5, 1.5, shape[1]) + 0.3 * rng.normal(size=shape)).astype(np.float32)


def explain(problem, window, engine="7", cycle=42):
    return explain_window(problem, window, engine, cycle)


def mean_score(problem, window, present):
    return problem.scorer.scores(np.where(present, window, problem.reference)).mean()


def exact_shapley(problem, window, owners=None):
    """By the definition: every coalition against every reference. `owners` numbers each cell's player."""
    owners = np.arange(window.size).reshape(window.shape) if owners is None else owners
    cells = owners.max() + 1
    worth = {
        present: mean_score(problem, window, np.array(present)[owners])
        for present in product((False, True), repeat=cells)
    }
    values = np.zeros(cells)
    for present, cell in product(worth, range(cells)):
        if not present[cell]:
            joined = (*present[:cell], True, *present[cell + 1 :])
            values[cell] += (worth[joined] - worth[present]) / (cells * math.comb(cells - 1, sum(present)))
    return values.reshape(-1, window.shape[1])


def distance(values, truth):
    return np.linalg.norm(values - truth) / np.linalg.norm(truth)
