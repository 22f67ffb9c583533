"""Polynomials in the settings, fitted to flight-to-flight differences.

Differences cancel an engine's own level, its wear and any unmarked fault, and trimming drops the recorder's glitches.
"""

from itertools import combinations_with_replacement

import numpy as np

from reportgen.arrays import Bools, Floats, Ints

_TRIM = 3.5  # robust standard deviations
_ROUNDS = 8
_RIDGE = 1e-6  # settings that move together leave combinations of terms undetermined, and those must stay small
_CORE = 0.8  # of the rows
_MOST_TERMS = 90
_ROWS_PER_TERM = 12
_ROWS_TO_CHOOSE = 4000
_WORTH_A_DEGREE = 0.03  # of the variance: every sensor's for the first degree, and one sensor's for each further one


def polynomial_terms(places: Floats, degree: int) -> Floats:
    columns: dict[tuple[int, ...], Floats] = {(): np.ones(len(places))}
    for order in range(1, degree + 1):
        for factors in combinations_with_replacement(range(places.shape[1]), order):
            columns[factors] = columns[factors[:-1]] * places[:, factors[-1]]
    return np.column_stack(list(columns.values()))


def fit_surface(terms: Floats, values: Floats) -> Floats:
    """Least-squares (K, F) coefficients, leaving out combinations of terms that the rows do not determine."""
    return np.asarray(np.linalg.lstsq(terms, values, rcond=1e-7)[0], dtype=np.float64)


def robust_spread(values: Floats) -> Floats:
    """The standard deviation about zero of each column, outliers apart. Unlike a median it sees through rounding."""
    sizes = np.abs(values)
    quantile = np.nanquantile if np.isnan(sizes).any() else np.quantile  # the first goes column by column
    kept = sizes <= _TRIM * quantile(sizes, 0.8, axis=0) / 1.28
    spread: Floats = np.sqrt(np.where(kept, sizes**2, 0).sum(axis=0) / np.maximum(kept.sum(axis=0), 1))
    return spread


def differences(values: Floats, engines: Ints) -> Floats:
    """Between each engine's successive rows."""
    return np.asarray(np.diff(values, axis=0)[np.diff(engines) == 0])


def fit_trimmed(terms: Floats, values: Floats) -> Floats:
    """As `fit_surface`, without the rows in which any of the (n, F) values is wild."""

    def errors_of(kept: Bools) -> tuple[Floats, Floats]:
        moments = terms[kept].T @ terms[kept] + _RIDGE * len(terms) * np.eye(terms.shape[1])
        coefficients = np.asarray(np.linalg.solve(moments, terms[kept].T @ values[kept]), np.float64)
        errors = values - terms @ coefficients
        return coefficients, (np.abs(errors) / (robust_spread(errors) + 1e-12)).max(axis=1)

    # A glitch in a setting would pull the surface to itself, so the fit grows outwards from the ordinary rows.
    reach = np.abs(terms / (robust_spread(terms) + 1e-3)).max(axis=1)
    kept = reach <= np.quantile(reach, _CORE)
    for round_ in range(_ROUNDS):
        coefficients, errors = errors_of(kept)
        kept = errors <= (np.quantile(errors, _CORE) if round_ < _ROUNDS // 2 else _TRIM)
    return coefficients


def best_degree(settings: Floats, sensors: Floats, engines: Ints, highest: int) -> tuple[int, float]:
    """The degree that best predicts one half of the differences from the other, and the mean log variance it leaves."""
    pairs = np.flatnonzero(np.diff(engines) == 0)
    pairs = pairs[:: len(pairs) // _ROWS_TO_CHOOSE + 1]
    steps = sensors[pairs + 1] - sensors[pairs]
    steps = steps[:, robust_spread(steps) > 0] if len(steps) else steps
    if not steps.size or len(steps) < _ROWS_PER_TERM:
        return 0, 0.0
    width = np.ptp(settings, axis=0)
    places = 2 * (settings - settings.min(axis=0)) / np.where(width > 0, width, 1) - 1
    half, floor = np.arange(len(steps)) < len(steps) // 2, 1e-5 * robust_spread(steps)
    costs: list[float] = []
    for degree in range(highest + 1):
        terms = polynomial_terms(places[pairs + 1], degree) - polynomial_terms(places[pairs], degree)
        if degree and (terms.shape[1] > min(_MOST_TERMS, len(steps) / _ROWS_PER_TERM) or degree > np.argmin(costs) + 2):
            break
        errors = np.concatenate([steps[~a] - terms[~a] @ fit_trimmed(terms[a], steps[a]) for a in (half, ~half)])
        price = _WORTH_A_DEGREE * (1 + (degree - 1) / steps.shape[1]) if degree else 0
        costs.append(2 * np.log(robust_spread(errors) + floor).mean() + price)
    return int(np.argmin(costs)), min(costs)
