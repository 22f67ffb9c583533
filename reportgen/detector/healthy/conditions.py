"""Operating conditions, found from the data: boxes in the space of the settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.card import SettingRange
from reportgen.detector.healthy.surfaces import best_degree, polynomial_terms

OUTSIDE = -1

_FEWEST_ROWS = 20
_MOST_CONDITIONS = 32
_SEPARATING_GAP = 0.08  # of a setting's range
_STRAY_GAP = 0.5
_HIGHEST_DEGREE = 6
_LEVEL_GAPS = 0.7  # of a setting's range, where it takes a few levels, as cruise altitude does
_FEWEST_FOR_A_SURFACE = 300
_MERGING_COST = 0.1  # in log variance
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
        return polynomial_terms((settings - middle[condition]) / reach[condition], self.degrees[condition])

    def _boxes(self) -> tuple[Floats, Floats]:
        ends = np.array([[(one.low, one.high) for one in box] for box in self.ranges])
        return (ends[..., 1] + ends[..., 0]) / 2, (ends[..., 1] - ends[..., 0]) / 2


def find_conditions(
    names: tuple[str, ...],
    settings: Floats,
    sensors: Floats,
    engines: Ints,
    highest: int = _HIGHEST_DEGREE,
    surface_margin: float = _SURFACE_MARGIN,
) -> Conditions:
    """Cut healthy rows apart at gaps in the settings that the sensors notice; what stays wide gets a polynomial."""
    if not names:
        return Conditions((), ((),), (0,))
    everything = np.arange(len(settings))
    groups = list(_separate(everything, settings, sensors))
    if len(groups) > _MOST_CONDITIONS:
        groups = [everything]
    groups.sort(key=lambda rows: tuple(settings[rows].mean(axis=0)))
    fits = [best_degree(settings[rows], sensors[rows], engines[rows], highest) for rows in groups]
    sloped = [(cost, len(rows)) for (degree, cost), rows in zip(fits, groups, strict=True) if degree]
    if len(groups) > 1 and sloped:
        # One surface through them all also serves what lies between. It must fit as well, unless some are too small.
        rows = np.sort(np.concatenate(groups))
        merged = best_degree(settings[rows], sensors[rows], engines[rows], min(highest, 3))
        costs, sizes = np.transpose(sloped)
        if min(map(len, groups)) < _FEWEST_FOR_A_SURFACE or merged[1] < costs @ sizes / sizes.sum() + _MERGING_COST:
            groups, fits = [rows], [merged]
    degrees = np.array([degree for degree, _ in fits])
    low = np.array([settings[rows].min(axis=0) for rows in groups])
    high = np.array([settings[rows].max(axis=0) for rows in groups])
    jitter = (high - low)[degrees == 0].max(axis=0, initial=0)
    margin = np.where(degrees[:, None] > 0, surface_margin * (high - low), _JITTER_MARGIN * jitter)
    margin = np.maximum(margin, _ROUNDING_MARGIN * np.maximum(np.abs([*low, *high]).max(axis=0), 1e-3))
    ranges = tuple(
        tuple(SettingRange(name, float(a), float(b)) for name, a, b in zip(names, lows, highs, strict=True))
        for lows, highs in zip(low - margin, high + margin, strict=True)
    )
    boxes = Conditions(names, ranges, tuple(degrees.tolist()))
    if not degrees.any():
        return boxes
    flown = [settings[rows] for rows in groups]
    if len(groups) == 1 and _takes_levels(flown[0]):
        flown = [np.concatenate([flown[0], _between_levels(flown[0])])]
    return replace(boxes, uncertainties=tuple(_uncertainty(boxes.terms(part, at)) for at, part in enumerate(flown)))


def _takes_levels(settings: Floats) -> bool:
    gaps = np.diff(np.sort(settings, axis=0), axis=0) / np.maximum(np.ptp(settings, axis=0), 1e-300)
    return bool(np.where(gaps >= _SEPARATING_GAP, gaps, 0).sum(axis=0).max() >= _LEVEL_GAPS)


def _between_levels(settings: Floats) -> Floats:
    """Rows on the way from one flown row to another."""
    rng = np.random.default_rng(0)
    first, second = settings[rng.integers(len(settings), size=(2, 500))]
    return np.asarray(first + rng.random((500, 1)) * (second - first))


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


def on_surfaces(conditions: Conditions, surfaces: Sequence[Floats], settings: Floats, condition: Ints) -> Floats:
    """Each row's value on its condition's polynomial, (n, F); NaN outside the domain."""
    values = np.full((len(settings), surfaces[0].shape[1]), np.nan)
    for index, surface in enumerate(surfaces):
        if (rows := condition == index).any():
            terms = conditions.terms(settings[rows], index)
            # Not a matrix product, whose last bit would depend on how many rows follow.
            values[rows] = sum(term[:, None] * row for term, row in zip(terms.T, surface, strict=True))
    return values
