"""From a flight's sensors to a few measures of wear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.life_model import WearSpace

_MOST_MEASURES = 4
_LEAST_SIGNAL = 0.25  # the variance that lasts from one flight to the next, over the noise's
_OUTLIER = 6  # noise deviations from what the other sensors imply
_WORN, _REPAIR, _LEAP = 15, 5, 10  # in the measures of wear
_LOOK_BACK = 8  # flights
_CURVE_GROWTH = np.geomspace(1, 20, 14)  # e-foldings over a life
_CURVE_POWERS = np.array([0, 0.3, 1, 2])


@dataclass(frozen=True, eq=False)
class Wear:
    measures: Floats  # (n, K)
    weight: Floats  # (n,) how much the flight tells, about 1; 0 where it is unusable
    unexplained: Floats  # (n, F) in noise deviations
    strange: Bools  # (n,) several sensors read what no wear explains


def measure(space: WearSpace, departures: Floats, condition: Ints) -> Wear:
    """From (n, F) readings less the expected ones. Empty cells and one wild sensor are left out of their flight."""
    z = (departures - space.centre[condition]) / space.noise[condition]
    wild = np.abs(z) > space.reach
    z[wild] = np.nan
    measures, weight, unexplained, surprise = _fit(space, z, condition)
    strange = wild.sum(axis=1) > 1
    if len(rows := np.flatnonzero(surprise.max(axis=1) > 1)):
        z[rows, surprise[rows].argmax(axis=1)] = np.nan
        measures[rows], weight[rows], unexplained[rows], surprise = _fit(space, z[rows], condition[rows])
        strange[rows] |= surprise.max(axis=1) > 1
    return Wear(measures, weight * ~strange, unexplained, strange)


def spells(wear: Wear, start: int, ages: Ints, horizon: int) -> Iterator[tuple[Ints, Ints]]:
    """The usable rows of the life that begins at row `start`, with their ages, cut at each repair that nobody marked.

    Two flights in a row with much less wear, in a worn engine, are such a repair, after which age says nothing.
    A leap the other way is left out until it has lasted.
    """
    rows = np.flatnonzero(wear.weight[start : start + len(ages)] > 0)
    rows, ages = rows + start, ages[rows]
    worn = np.linalg.norm(wear.measures[rows], axis=1)
    before = np.sort(np.r_[np.full(_LOOK_BACK, np.nan), worn][np.arange(len(worn))[:, None] + np.arange(_LOOK_BACK)])
    kept = ~(worn > 1.5 * before[:, -2] + _LEAP)
    kept[_LOOK_BACK:] |= ages[_LOOK_BACK:] - ages[:-_LOOK_BACK] > 0.15 * horizon
    after = np.maximum(worn[:-1], worn[1:])
    fallen = (before[:-1, -3] - after > _REPAIR) & (before[:-1, 0] > np.maximum(after + _REPAIR / 2, _WORN))
    repairs = 1 + np.flatnonzero(np.diff(fallen, prepend=False) & fallen)
    for first, stop in pairwise([0, *repairs.tolist(), len(rows)]):
        if len(part := first + np.flatnonzero(kept[first:stop])):
            yield rows[part], ages[part] - (ages[first] - 1 if first else 0)


def _fit(space: WearSpace, z: Floats, condition: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    present, loadings = np.isfinite(z), space.loadings[condition]
    solve, weight, freedom = (each[condition] for each in _whole_flights(space))
    if len(rows := np.flatnonzero(~present.all(axis=1))):
        solve[rows], weight[rows], freedom[rows] = _solver(loadings[rows] * present[rows, None], space.precision)
        weight[rows] *= 2 * present[rows].sum(axis=1) >= len(space.features)
        z = np.where(present, z, 0)
    measures = np.einsum("nkf,nf->nk", solve, z)
    unexplained = (z - np.einsum("nkf,nk->nf", loadings, measures)) * present
    allowed = _OUTLIER + 0.15 * np.linalg.norm(measures, axis=1, keepdims=True)  # deep wear is not quite linear
    return measures, weight, unexplained, np.abs(unexplained) / freedom / allowed


@lru_cache(maxsize=4)
def _whole_flights(space: WearSpace) -> tuple[Floats, Floats, Floats]:
    return _solver(space.loadings, space.precision)


def _solver(loadings: Floats, precision: Floats) -> tuple[Floats, Floats, Floats]:
    """Least squares, with a slight pull to the fleet for a measure that no sensor present can show."""
    covariance = np.linalg.inv(loadings @ loadings.mT + 0.05 * precision)
    solve = covariance @ loadings
    weight = len(precision) / np.trace(covariance, axis1=1, axis2=2)
    return solve, weight, np.sqrt(np.maximum(1 - (solve * loadings).sum(axis=1), 0.01))


def fit_space(
    features: tuple[str, ...], noise: Floats, departures: Floats, condition: Ints, lives: Sequence[Ints]
) -> WearSpace:
    """Principal components, refined at each condition against the lives' smooth curves. Rows run life by life."""
    z = departures / noise[condition]
    known = np.isfinite(z)
    z = np.where(known, z, 0)
    reach = 3 * np.quantile(np.abs(z), 0.99, axis=0) + 20
    known &= np.abs(z) < reach
    z = z * known
    lasting = z[1:].T @ z[:-1] / len(z)
    sizes, axes = np.linalg.eigh((lasting + lasting.T) / 2)
    count = int(np.clip((sizes > _LEAST_SIGNAL).sum(), 1, _MOST_MEASURES))
    measures = z @ axes[:, -count:]
    cuts = np.cumsum([len(cycles) for cycles in lives])[:-1]
    for _ in range(2):
        curves = np.concatenate([smooth(*life) for life in zip(lives, np.split(measures, cuts), strict=True)])
        sizes, axes = np.linalg.eigh(np.atleast_2d(np.cov((measures - curves).T)))
        terms = np.column_stack([np.ones(len(z)), curves @ axes / np.sqrt(np.maximum(sizes, 0.01))])
        pooled, pull = np.linalg.lstsq(terms, z)[0], 5 * terms.T @ terms / len(z) + 1e-9 * np.eye(count + 1)
        fits, spreads = [], []
        for rows in (condition == index for index in range(len(noise))):
            fits.append(np.linalg.solve(terms[rows].T @ terms[rows] + pull, terms[rows].T @ z[rows] + pull @ pooled))
            z[rows] = np.where(known[rows], z[rows], terms[rows] @ fits[-1])
            squares = np.square((z[rows] - terms[rows] @ fits[-1]).clip(-10, 10)).sum(axis=0)
            spreads.append(np.sqrt((squares + 5) / (known[rows].sum(axis=0) + 5)).clip(0.5))
        fit, spread = np.array(fits), np.array(spreads)
        precision = np.linalg.inv(np.cov(terms[:, 1:].T) + np.eye(count))
        space = WearSpace(features, fit[:, 0] * noise, spread * noise, fit[:, 1:] / spread[:, None], reach, precision)
        wear = measure(space, z * noise[condition], condition)
        measures = np.where(wear.weight[:, None] > 0, wear.measures, terms[:, 1:])
    return replace(space, reach=reach / spread.min(axis=0))


def smooth(cycles: Ints, measures: Floats) -> Floats:
    """The growing curve that best fits a whole life. It looks ahead, so it serves training only."""
    growth = np.exp(np.outer(_CURVE_GROWTH, cycles - cycles[-1]) / max(cycles[-1] - cycles[0], 1))
    centred = growth - growth.mean(axis=1, keepdims=True)
    best = (np.square(centred @ measures).sum(axis=1) / (np.square(centred).sum(axis=1) + 1e-9)).argmax()
    terms = growth[best, :, None] ** _CURVE_POWERS
    return np.asarray(terms @ np.linalg.lstsq(terms, measures)[0])
