"""Cycles until a sensor's trend reaches its limit, through the sawtooth that washes make. See docs/forecast.md."""

from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Bools, Floats, Ints
from reportgen.forecast.course import OUTCOMES, Course

# Readings that make one point, those dropped at each end, and the range of the rest and their mean's error in noise.
_DENSE, _SPARSE = (12, 2, 1.59, 0.33), (5, 1, 0.99, 0.5)
_SIDE = 4  # points on each side of a step
_STEP = 3.1  # standard errors
_MEMORY = 160  # points
_WASHES_REMEMBERED = 4
_USUAL_RATE = 1 / 300  # noise deviations a cycle; a short history must show a faster fall to be believed
_HORIZON = (1000, 4000)  # twice the history, within these
_NEVER = 100_000

_DRAWS = 3 * OUTCOMES
_EVEN = (np.outer(np.sqrt([2, 3, 5, 7, 11, 13]), np.arange(1, _DRAWS + 1)) % 1).argsort().argsort() / _DRAWS
_EVEN += 0.5 / _DRAWS
_NORMAL = np.vectorize(NormalDist().inv_cdf)(_EVEN)


def to_limit(cycles: Ints, departure: Floats, room: Floats, washes: Ints) -> Course:
    """For one stretch between shop visits. The distance to the limit is `room`, which the conditions leave a healthy
    engine, plus the engine's `departure` from it."""
    known = np.flatnonzero(np.isfinite(departure))
    is_sparse = len(known) > 15 and np.median(np.diff(cycles[known[:16]])) > 3
    size, dropped, width, precision = _SPARSE if is_sparse else _DENSE
    rows = known[: len(known) // size * size].reshape(-1, size)
    if len(rows) < _SIDE:
        return Course.empty(len(cycles))
    times = (cycles[rows] - cycles[0]).mean(axis=1)
    middle = np.sort(departure[rows], axis=1)[:, dropped:-dropped]
    points = middle.mean(axis=1)
    noise = np.maximum(_recent_mean(middle[:, -1] - middle[:, 0], _MEMORY) / width, 1e-9)
    error = precision * noise
    marked = np.isin(np.arange(len(rows)), cycles[rows[:, -1]].searchsorted(washes))

    rate, rate_error, recovered = _fall(times, points, error, marked, noise * _USUAL_RATE)
    lasting, lasting_error, period, since, last_trough = _sawtooth(times, points, error, marked, recovered, rate)
    for span in (36, 12):
        recent, recent_error = _recent_rate(times, points, error, span)
        faster = recent > 1.4 * np.maximum(rate, 0) + 4.5 * recent_error
        rate, rate_error = np.where(faster, recent, rate), np.where(faster, recent_error, rate_error)
        lasting = np.where(faster, 1, lasting)

    now = cycles[rows[:, -1]] - cycles[0]
    index = np.arange(len(rows))
    count = np.clip(index - np.maximum.accumulate(np.where(marked, index, -1)), 1, 5)
    level = _recent_mean(points, count) - rate * (now - _recent_mean(times, count))
    # Washes cut each tooth at much the same depth, so the last trough speaks for the next as well as the slope does.
    wait = np.maximum(period - since, 0.15 * period)
    gain = last_trough - rate * lasting * (since + wait) - (level - rate * wait)
    easing = np.nan_to_num(0.5 * gain / np.maximum(rate * wait, 1e-12)).clip(-0.4, 0.4) * (lasting < 1)
    level += _recent_mean(room[rows].mean(axis=1), 8)
    level_error = np.hypot(error / np.sqrt(count), 0.1 * noise)

    faintness = error / np.maximum(rate * period * (1 - lasting), error)  # of the teeth
    doubt = np.minimum(0.03 + 2.8 * faintness**2, 0.35)
    inputs = np.stack(
        [level, level_error, rate, rate_error, lasting, lasting_error, period, since + now - times, easing, doubt]
    )
    draws = np.sort(_first_passage(*inputs[:, _SIDE - 1 :, None]), axis=1)
    figures = draws[:, [_DRAWS // 2, _DRAWS // 20 - 1, -_DRAWS // 20]]
    course = Course.carried(cycles, rows[_SIDE - 1 :, -1], figures, draws[-1, 1::3], _HORIZON[0] / 2)
    left, low, high = course.figures.T
    horizon = np.clip((cycles - cycles[0]) // 250 * 500, *_HORIZON)
    course.figures[(left > horizon) | (high > _NEVER / 2), ::2] = np.nan
    course.figures[:, 1] = np.minimum(low, horizon)
    return course


def _first_passage(
    level: Floats,
    level_error: Floats,
    rate: Floats,
    rate_error: Floats,
    lasting: Floats,
    lasting_error: Floats,
    period: Floats,
    since: Floats,
    easing: Floats,
    doubt: Floats,
) -> Floats:
    """Draws of the cycles left. The level falls at `rate` between washes, and keeps the share `lasting` of the fall."""
    level = level + level_error * _NORMAL[0]
    rate = np.maximum(rate * np.exp(doubt * _NORMAL[1]) + rate_error * _NORMAL[2], 1e-300)
    loss = rate * period * np.clip(lasting + lasting_error * _NORMAL[3], 0.1, 1)  # from one trough to the next
    wait = np.maximum(period * np.exp(0.2 * _NORMAL[4]) - since, 0.3 * period * _EVEN[5])
    present = rate * (1 - easing)
    trough = np.clip(level - present * wait, 0, _NEVER * loss)
    washes = np.ceil(trough / loss)
    later = wait + washes * period - (washes * loss - trough) / rate
    sooner = np.clip(level, 0, _NEVER * present) / present
    return np.asarray(np.where(washes > 0, later, sooner).clip(max=_NEVER))


def _fall(times: Floats, points: Floats, error: Floats, marked: Bools, usual: Floats) -> tuple[Floats, Floats, Bools]:
    """The fall a cycle between washes, its standard error, and the points at which an unmarked wash came."""
    overall, overall_error = _recent_rate(times, points, error, _MEMORY // 2)
    least = np.fmax(1.3 * (overall - overall_error), 0)  # washes too slight to see hide some of the fall
    near_a_mark = np.convolve(marked, np.ones(5))[2:-2] > 0
    rate = 2 * least
    for _ in range(2):  # steps show better once the fall is known, and the fall once they are
        steps, recovered = _steps(times, points, error, rate)
        rate, rate_error = _rate(times, points, error, (steps & ~near_a_mark) | marked, usual)
        rate = np.where(least > 0, np.maximum(rate, least), rate)
    return rate, rate_error, recovered & ~near_a_mark


def _steps(times: Floats, points: Floats, error: Floats, rate: Floats) -> tuple[Bools, Bools]:
    """The points at which the level steps, and those at which it steps up. Each is known `_SIDE` + 2 points later."""
    before, after = slice(_SIDE - 1, -_SIDE - 1), slice(2 * _SIDE, None)
    means, when = _recent_mean(points, _SIDE), _recent_mean(times, _SIDE)
    rise = np.zeros(len(points))
    rise[_SIDE:-_SIDE] = means[after] - means[before] + rate[after] * (when[after] - when[before])
    rise[_SIDE:-_SIDE] /= error[after] * np.sqrt(2 / _SIDE)
    size = np.abs(rise)
    nearby = _windows(np.r_[size, 0, 0], _SIDE + 3, 0)[2:]
    steps = (nearby.argmax(axis=1) == _SIDE) & ((rise > _STEP) | (rise < -2 * _STEP))
    return steps, steps & (rise > 0)


def _rate(times: Floats, points: Floats, error: Floats, steps: Bools, usual: Floats) -> tuple[Floats, Floats]:
    """The fall a cycle that the stretches between steps share, and its standard error."""
    index = np.arange(len(points))
    before = index - np.maximum.accumulate(np.where(steps, index, -1)) - 1  # points since the step
    weight = np.maximum(before, 0) / np.maximum(before + 1, 1)
    count = np.maximum(np.r_[before[1:], 1], 1)
    across, down = (each - np.roll(_recent_mean(each, count), 1) for each in (times, points))
    known = np.maximum(index - _SIDE - 2, 0)
    squares, products = (_recent_sum(weight * across * each, _MEMORY)[known] for each in (across, -down))
    squares += (error / usual) ** 2
    return products / squares, 1.3 * error / np.sqrt(squares)


def _sawtooth(
    times: Floats, points: Floats, error: Floats, marked: Bools, recovered: Bools, rate: Floats
) -> tuple[Floats, ...]:
    """The share of the fall that washes don't give back, its error, their period, the cycles since the last, and the
    level just before it."""
    index = np.arange(len(points))
    washes = np.flatnonzero(marked | recovered)
    seen = washes.searchsorted(index - _SIDE - 2, "right")
    washes = np.r_[0, washes]
    first, last = washes[np.minimum(np.maximum(seen - _WASHES_REMEMBERED, 1), seen)], washes[seen]
    span = np.maximum(times[last] - times[first], 1)
    midway = _recent_mean(points, 2 * _SIDE + 1)[np.minimum(index + _SIDE, index[-1])]
    fall = np.maximum(rate, 1e-12) * span
    measured, measured_error = (midway[first] - midway[last]) / fall, np.hypot(0.7 * error / fall, 0.04)
    usual, usual_error = np.where(seen > 0, 0.38, 0.55), np.where(seen > 0, 0.2, 0.35)
    trust = np.where(seen > 1, usual_error**2 / (usual_error**2 + measured_error**2), 0)
    lasting = usual + trust * (np.clip(measured, 0, 1) - usual)

    since = times - times[np.maximum(last, np.maximum.accumulate(np.where(marked, index, 0)))]
    longest = np.maximum(times[washes[np.minimum(seen, 1)]], since)
    period = np.where(seen > 1, span / np.clip(seen - 1, 1, _WASHES_REMEMBERED), np.maximum(1.15 * longest, 500))
    trough = _recent_mean(points, _SIDE)[last - 1] - rate * (times[last] - _recent_mean(times, _SIDE)[last - 1])
    is_latest = (seen > 0) & (since == times - times[last])
    return lasting, usual_error * np.sqrt(1 - trust), period, since, np.where(is_latest, trough, np.nan)


def _recent_rate(times: Floats, points: Floats, error: Floats, count: int) -> tuple[Floats, Floats]:
    """The fall a cycle over the last points, and its standard error; NaN while there are too few."""
    across = _windows(times, count, np.nan)
    across = across - across.mean(axis=1, keepdims=True)
    squares = np.square(across).sum(axis=1)
    return -(across * _windows(points, count, np.nan)).sum(axis=1) / squares, error / np.sqrt(squares)


def _windows(values: Floats, count: int, before: float) -> Floats:
    return sliding_window_view(np.concatenate([np.full(count - 1, before), values]), count)


def _recent_sum(values: Floats, count: int | Ints) -> Floats:
    sums = np.concatenate([[0], np.cumsum(values)])
    return np.asarray(sums[1:] - sums[np.maximum(np.arange(1, len(sums)) - count, 0)])


def _recent_mean(values: Floats, count: int | Ints) -> Floats:
    return _recent_sum(values, count) / np.minimum(np.arange(1, len(values) + 1), count)
