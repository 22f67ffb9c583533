"""The default recipe's scaling: how much each sensor, and the engine's own baseline, should count."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from reportgen.arrays import Floats, Ints
from reportgen.detector.healthy.model import HealthyModel, life_fraction
from reportgen.detector.metrics import truth
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import end_to_end, prepare_fleet, windows_at
from reportgen.fleet.history import Fleet
from reportgen.training.default.selection import without_spikes

_LEAST_EXCURSION = 3.0  # noise deviations; a sensor that wear leaves alone must not be stretched
_LEAST_WEIGHT = 0.1  # of the mean weight, so that every sensor can raise the score
_MOST_WINDOWS = 20_000
_EVENNESS = 1e-3


def noise_scaling(healthy: HealthyModel) -> Scaling:
    return Scaling(healthy.mean, 1 / healthy.noise, removes_trend=True)


def failure_scaling(fleet: Fleet, healthy: HealthyModel, window: int) -> Scaling:
    """The scaling whose plain mean square best marks the last tenth of life, where it averages about 1."""
    in_noise = noise_scaling(healthy)
    engines = prepare_fleet(fleet, healthy, in_noise, window)
    with_own = prepare_fleet(fleet, healthy, replace(in_noise, own_share=1.0), window)
    deviations, rows = end_to_end(engines)
    offsets = deviations - end_to_end(with_own)[0]
    deviations = without_spikes(deviations)
    condition = np.concatenate([engine.condition for engine in engines])
    faulty = np.concatenate([truth(engine) for engine in engines])
    late = np.concatenate([life_fraction(engine.history) > 0.5 for engine in engines])

    worn = rows[faulty[rows]]
    excursion = _excursion(np.square(deviations[worn], dtype=np.float64), condition[worn], len(healthy.conditions))
    deviations, offsets = ((values / excursion[condition]).astype(np.float32) for values in (deviations, offsets))
    rows = rows[late[rows]]
    rows = rows[:: len(rows) // _MOST_WINDOWS + 1]
    products = (deviations**2, deviations * offsets, offsets**2)
    moments = np.array([windows_at(each, rows, window).mean(axis=1, dtype=np.float64) for each in products])
    weights, own_share = _fit_weights(moments, faulty[rows].astype(np.float64))
    return replace(in_noise, gain=np.sqrt(weights) / (excursion * healthy.noise), own_share=own_share)


def _excursion(squares: Floats, condition: Ints, conditions: int) -> Floats:
    """(C, F) root mean square near failure. The same wear moves a sensor further at one condition than at another."""
    pooled = squares.mean(axis=0)
    groups = (squares[condition == index] for index in range(conditions))
    borrowed = 20  # rows, for a condition that is seldom flown
    means = [(group.sum(axis=0) + borrowed * pooled) / (len(group) + borrowed) for group in groups]
    return np.maximum(np.sqrt(means), _LEAST_EXCURSION)


def _fit_weights(moments: Floats, faulty: Floats) -> tuple[Floats, float]:
    """Logistic regression of the truth on the log of the weighted mean square."""
    features = moments.shape[2]

    def unpack(parameters: Floats) -> tuple[Floats, float]:
        shares = np.exp(parameters[3:])
        return _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * shares / shares.mean(), float(parameters[0])

    def cost(parameters: Floats) -> tuple[float, Floats]:
        weights, own = unpack(parameters)
        slope, shift = parameters[1:3]
        squares = moments[0] - 2 * own * moments[1] + own**2 * moments[2]
        scores = np.maximum(np.einsum("nf,f->n", squares, weights), 1e-9)
        logs = np.log(scores / features)
        logits = 10 * (slope * logs + shift)
        errors = 10 * ((1 + np.tanh(logits / 2)) / 2 - faulty) / len(faulty)
        by_score = errors * slope / scores
        by_weight = np.einsum("n,nf->f", by_score, squares)
        free = weights - _LEAST_WEIGHT
        by_share = free * (by_weight - (by_weight * free).sum() / free.sum()) + 2 * _EVENNESS * parameters[3:]
        by_own = 2 * np.einsum("n,nf,f->", by_score, own * moments[2] - moments[1], weights)
        value = (np.logaddexp(0, logits) - faulty * logits).mean() + _EVENNESS * np.square(parameters[3:]).sum()
        return float(value), np.array([by_own, (errors * logs).sum(), errors.sum(), *by_share])

    start = np.array([0.5, 0.5, 0.0, *np.zeros(features)])
    bounds = [(0.0, 1.0), (0.0, 10.0), (None, None), *[(-5.0, 5.0)] * features]
    return unpack(minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B").x)
