"""Operating conditions, found from the data: boxes in the space of the settings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.card import SettingRange

OUTSIDE = -1

_FEWEST_ROWS = 20
_MOST_CONDITIONS = 32
_SEPARATING_GAP = 0.08  # of a setting's range
_STRAY_GAP = 0.5
_HIGHEST_DEGREE = 6
_MOST_TERMS = 90
_ROWS_PER_TERM = 12
_MOST_UNCERTAINTY = 1.5  # noise deviations
# Margins, in widths of a condition. Settings that only jitter may stray far; a fitted surface is soon wrong.
_JITTER_MARGIN = 1.5
_SURFACE_MARGIN = 0.05
_ROUNDING_MARGIN = 5e-4  # of a setting's largest value


@dataclass(frozen=True, eq=False)
class Conditions:
    """A fleet without settings has one condition, which holds every cycle."""

    settings: tuple[str, ...]
    ranges: tuple[tuple[SettingRange, ...], ...]  # the domain: what each condition accepts, margin included
    degrees: tuple[int, ...]  # of the polynomial in the settings that sensors follow inside each; 0 for a tight one
    # Unless all are tight: for each, a (K, K) matrix that turns a row's terms into the polynomial's standard errors
    # there, in units of the noise. Settings that move together leave corners of their box unflown.
    uncertainties: tuple[Floats, ...] = ()

    def __len__(self) -> int:
        return len(self.ranges)

    @property
    def matter(self) -> bool:
        """Whether a healthy reading can only be told from the settings."""
        return len(self) > 1 or any(self.degrees)

    def locate(self, settings: Floats) -> Ints:
        """The condition of each of (n, S) rows, or OUTSIDE. Rows without settings are in the first."""
        if not settings.shape[1]:
            return np.zeros(len(settings), dtype=np.int64)
        middle, reach = self._boxes()
        distance = (np.abs(settings[:, None, :] - middle) / reach).max(axis=2)
        condition = np.where(distance.min(axis=1) <= 1, distance.argmin(axis=1), OUTSIDE)
        for index, uncertainty in enumerate(self.uncertainties):
            rows = np.flatnonzero(condition == index)
            variance = np.square(self.terms(settings[rows], index) @ uncertainty).sum(axis=1)
            condition[rows[variance > _MOST_UNCERTAINTY**2]] = OUTSIDE
        return condition

    def terms(self, settings: Floats, condition: int) -> Floats:
        """The (n, K) terms of a condition's polynomial, the constant first."""
        if not self.degrees[condition]:
            return np.ones((len(settings), 1))
        middle, reach = self._boxes()
        return _terms((settings - middle[condition]) / reach[condition], self.degrees[condition])

    def _boxes(self) -> tuple[Floats, Floats]:
        ends = np.array([[(one.low, one.high) for one in box] for box in self.ranges])
        return (ends[..., 1] + ends[..., 0]) / 2, (ends[..., 1] - ends[..., 0]) / 2


def find_conditions(names: tuple[str, ...], settings: Floats, sensors: Floats, engines: Ints) -> Conditions:
    """Cut healthy rows apart at gaps in the settings that the sensors notice; what stays wide gets a polynomial."""
    if not names:
        return Conditions((), ((),), (0,))
    everything = np.arange(len(settings))
    groups = list(_separate(everything, settings, sensors))
    if len(groups) > _MOST_CONDITIONS:
        groups = [everything]
    groups.sort(key=lambda rows: tuple(settings[rows].mean(axis=0)))
    degrees = np.array([_best_degree(settings[rows], sensors[rows], engines[rows]) for rows in groups])
    low = np.array([settings[rows].min(axis=0) for rows in groups])
    high = np.array([settings[rows].max(axis=0) for rows in groups])
    jitter = (high - low)[degrees == 0].max(axis=0, initial=0)
    margin = np.where(degrees[:, None] > 0, _SURFACE_MARGIN * (high - low), _JITTER_MARGIN * jitter)
    margin = np.maximum(margin, _ROUNDING_MARGIN * np.maximum(np.abs([*low, *high]).max(axis=0), 1e-3))
    ranges = tuple(
        tuple(SettingRange(name, float(a), float(b)) for name, a, b in zip(names, lows, highs, strict=True))
        for lows, highs in zip(low - margin, high + margin, strict=True)
    )
    boxes = Conditions(names, ranges, tuple(degrees.tolist()))
    if not degrees.any():
        return boxes
    flown = (boxes.terms(settings[rows], index) for index, rows in enumerate(groups))
    return replace(boxes, uncertainties=tuple(map(_uncertainty, flown)))


def _uncertainty(terms: Floats) -> Floats:
    sizes, axes = np.linalg.eigh(terms.T @ terms)
    return np.asarray(axes / np.sqrt(np.maximum(sizes, 1e-6)))


def stand_in_settings(sensors: Floats) -> list[int]:
    """For data without settings: sensors that name the condition, as inlet temperature and pressure can.

    Each takes a few far-apart values, and together they must account for nearly all that the other sensors do.
    """
    sensors = sensors[np.isfinite(sensors).all(axis=1)]
    levels = [np.unique(column) for column in sensors.T]
    columns = [
        column
        for column, values in enumerate(levels)
        if 1 < len(values) <= _MOST_CONDITIONS and np.diff(values).min() > 3 * last_decimal_place(values)
    ]
    others = [column for column, values in enumerate(levels) if len(values) > _MOST_CONDITIONS]
    if not columns or not others:
        return []
    _, group = np.unique(sensors[:, columns], axis=0, return_inverse=True)
    if group.max() >= _MOST_CONDITIONS:
        return []
    within = np.median([sensors[group == index][:, others].std(axis=0) for index in range(group.max() + 1)], axis=0)
    return columns if np.median(within / sensors[:, others].std(axis=0)) < 0.15 else []


def last_decimal_place(values: Floats) -> float:
    """1 for whole numbers, 0.01 for two decimals; single precision's step where there is none."""
    places = (10.0**-n for n in range(7) if np.allclose(values, values.round(n), rtol=1e-7, atol=0))
    return next(places, 1e-7 * float(np.abs(values).max()))


def _separate(everything: Ints, settings: Floats, sensors: Floats) -> Iterator[Ints]:
    pending = [everything]
    while pending:
        rows = pending.pop()
        for gap, below in _gaps(settings[rows]):
            few, many = sorted((rows[below], rows[~below]), key=len)
            if len(few) < _FEWEST_ROWS <= len(many) and gap >= _STRAY_GAP:
                pending.append(many)  # too few rows to learn a condition from, so they stay outside the domain
                break
            if len(few) >= _FEWEST_ROWS and _differ(sensors[few], sensors[many]):
                pending += [few, many]
                break
        else:
            yield rows


def _gaps(settings: Floats) -> Iterator[tuple[float, Bools]]:
    """Each wide gap in any setting as a share of its range, widest first, with the rows below it."""
    found = []
    for column in range(settings.shape[1]):
        values = np.unique(settings[:, column])
        shares = np.diff(values) / (np.ptp(values) or 1)
        found += [(float(shares[at]), column, values[at]) for at in np.flatnonzero(shares >= _SEPARATING_GAP)]
    for share, column, value in sorted(found, reverse=True):
        yield share, settings[:, column] <= value


def _differ(few: Floats, many: Floats) -> bool:
    spread = np.sqrt((few.var(axis=0) + many.var(axis=0)) / 2) + 1e-9 * np.abs(many).max(axis=0)
    return bool((np.abs(few.mean(axis=0) - many.mean(axis=0)) > max(0.5, 7 / np.sqrt(len(few))) * spread).any())


def _best_degree(settings: Floats, sensors: Floats, engines: Ints) -> int:
    """The degree that best predicts one half of the engines from the other."""
    sensors = sensors[:, np.ptp(sensors, axis=0) > 0]
    half = np.unique(engines, return_inverse=True)[1] % 2 == 0
    if half.all():
        half = np.arange(len(half)) % 2 == 0
    if not sensors.size or len(half) < _FEWEST_ROWS:
        return 0
    width = np.ptp(settings, axis=0)
    places = 2 * (settings - settings.min(axis=0)) / np.where(width > 0, width, 1) - 1
    sensors = (sensors - sensors.mean(axis=0)) / sensors.std(axis=0)
    costs = []
    for degree in range(_HIGHEST_DEGREE + 1):
        count = _terms(places[:1], degree).shape[1]
        if degree and count > min(_MOST_TERMS, len(places) / _ROWS_PER_TERM):
            break
        terms = _terms(places, degree)
        errors = [sensors[~a] - terms[~a] @ fit_surface(terms[a], sensors[a]) for a in (half, ~half)]
        # A degree must remove a few per cent of the variance to be worth having.
        costs.append(np.log(np.square(np.concatenate(errors)).mean(axis=0) + 1e-10).mean() + 0.03 * degree)
    return int(np.argmin(costs))


def fit_surface(terms: Floats, values: Floats) -> Floats:
    """Least-squares (K, F) coefficients, leaving out combinations of terms that the rows do not determine."""
    return np.asarray(np.linalg.lstsq(terms, values, rcond=1e-7)[0], dtype=np.float64)


def _terms(places: Floats, degree: int) -> Floats:
    columns: dict[tuple[int, ...], Floats] = {(): np.ones(len(places))}
    for order in range(1, degree + 1):
        for factors in combinations_with_replacement(range(places.shape[1]), order):
            columns[factors] = columns[factors[:-1]] * places[:, factors[-1]]
    return np.column_stack(list(columns.values()))
