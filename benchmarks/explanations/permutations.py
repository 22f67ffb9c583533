"""Shapley values by plain permutation sampling, to judge the estimator against."""

import numpy as np

PRECISION = 0.006  # relative L2 standard error
LEAST_ROUNDS = 3


def plain_shapley(scores, window, references, spans):
    """The (spans, sensors) values, and the standard errors of the sensors' totals.

    A round walks one random order and its reverse from every reference.
    """
    rng, rounds = np.random.default_rng(1), []
    shape = (spans, window.shape[1])
    players, span_of_step = spans * window.shape[1], np.arange(len(window)) * spans // len(window)
    steps = np.arange(players + 1)[:, None, None]
    while True:
        gains = []
        for reference in references:
            order = rng.permutation(players).reshape(shape)
            pair = np.array([order, players - 1 - order])
            walks = np.where(pair[:, None, span_of_step] < steps, window, reference).reshape(-1, *window.shape)
            there, back = np.diff(scores(walks).reshape(2, -1))
            gains.append((there[pair[0]] + back[pair[1]]) / 2)
        rounds.append(np.mean(gains, axis=0))
        if len(rounds) >= LEAST_ROUNDS:
            values = np.mean(rounds, axis=0)
            if np.linalg.norm(_stderr(rounds)) <= PRECISION * np.linalg.norm(values):
                return values, _stderr(np.sum(rounds, axis=1))


def _stderr(rounds):
    return np.std(rounds, axis=0, ddof=1) / len(rounds) ** 0.5


def relative_error(values, truth):
    return np.linalg.norm(np.reshape(values, truth.shape) - truth) / np.linalg.norm(truth)
