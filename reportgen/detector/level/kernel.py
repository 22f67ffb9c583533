"""The compiled loop that follows an engine's level. Readings are in units of their noise; no row uses a later one.

A Kalman filter keeps each column's level and slope. At every flight, the mean of the last few readings is compared
with what the filter foresaw before them. Where the two differ by too much, the level starts afresh from that flight.
"""

from typing import Any

import numba
import numpy as np

from reportgen.network.compiled import cached_kernel

_LEVEL, _SLOPE, _VARIANCE, _COVARIANCE, _SLOPE_VARIANCE, _SEEN, _NOISE, _LAST, _PAIRS = range(9)
_CLIP = 3.5  # no reading counts for more, so that a glitch is weak evidence
_FRESH = 7  # a new level is the median of its readings until it has so many
_FEWEST = 3  # readings behind a level that others are compared with
_LAG = 12  # flights between a reading and the level that it is scored against
_GROSS = 10.0
_MOVED = 2.5  # standard errors
_SHORT_SPAN = 4  # up to this, every flight must bear a change out
_SLOPE_MEMORY = 300.0  # flights
_NOISE_TRUST, _NOISE_MEMORY = 3.0, 150.0  # flights that the fleet's noise is worth, and that an engine's own is kept
_NOISE_LEEWAY = 1.15
_UNKNOWN = 1e4  # the variance of a level that has no readings yet


@numba.njit
def _fresh_level(z: Any, cycles: Any, first: int, row: int, column: int, slope: float, before: float, held: Any) -> Any:
    """Of two middle readings, the one nearer to the level before."""
    count = 0
    for earlier in range(first, row + 1):
        if not np.isnan(z[earlier, column]):
            value, place = z[earlier, column] + slope * (cycles[row] - cycles[earlier]), count
            while place and held[place - 1] > value:
                held[place] = held[place - 1]
                place -= 1
            held[place] = value
            count += 1
    low, high = held[(count - 1) // 2], held[count // 2]
    return (low + high) / 2 if high - low < _CLIP else low if abs(low - before) < abs(high - before) else high


@numba.njit
def _noise(own: float, level: float, scatter: float) -> float:
    return max(own / _NOISE_LEEWAY, 1.0) + (scatter * level) ** 2


@numba.njit
def _absorb(z: Any, cycles: Any, row: int, column: int, first: int, anew: bool, model: Any, work: Any) -> float:
    """Take in one cell, and return its distance from the forecast in standard deviations."""
    priors, scatter, state, sums, held = model[0], model[1], work[0], work[1], work[2]
    usual, doubt, wander = priors[0, column], priors[1, column], priors[2, column]
    step = cycles[row] - cycles[row - 1] if row else 0.0
    level, slope, variance, covariance, slope_variance, seen = 0.0, usual, _UNKNOWN, 0.0, doubt, 0.0
    if not anew:
        last, keep = state[row - 1, column], 1 - 1 / _SLOPE_MEMORY
        level, slope = last[_LEVEL] + last[_SLOPE] * step, usual + keep * (last[_SLOPE] - usual)
        if row > first:
            variance = last[_VARIANCE] + step * (2 * last[_COVARIANCE] + step * last[_SLOPE_VARIANCE] + wander)
            covariance, seen = keep * (last[_COVARIANCE] + step * last[_SLOPE_VARIANCE]), last[_SEEN]
            slope_variance = doubt + keep * keep * (last[_SLOPE_VARIANCE] - doubt)
    reading, surprise, cleaned = z[row, column], 0.0, 0.0
    known = 0.0 if np.isnan(reading) else 1.0
    own, previous, pairs = 1.0, np.nan, _NOISE_TRUST
    if row:
        own, previous, pairs = (
            state[row - 1, column, _NOISE],
            state[row - 1, column, _LAST],
            state[row - 1, column, _PAIRS],
        )
    if known:
        # An engine may be noisier than the fleet. Differences show that, and a shift barely moves them.
        if not np.isnan(previous):
            pairs = min(pairs + 1, _NOISE_MEMORY)
            own += (min((reading - previous) ** 2 / 2, max(own, 1) * (6 + 60 / pairs)) - own) / pairs
        noise, seen, previous = _noise(own, level, scatter), seen + 1, reading
        total = variance + noise
        surprise = (reading - level) / np.sqrt(total)
        if seen <= _FRESH:
            level = _fresh_level(z, cycles, first, row, column, slope, level, held)
            noise = _noise(own, level, scatter)
            variance, covariance = 1.4 * noise / seen, 0.0
            cleaned = min(max(reading, level - _CLIP * np.sqrt(noise)), level + _CLIP * np.sqrt(noise))
        else:
            news = min(max(surprise, -_CLIP), _CLIP) * np.sqrt(total)
            cleaned = level + news
            level, slope = level + variance / total * news, slope + covariance / total * news
            slope_variance -= covariance * covariance / total
            variance, covariance = variance * noise / total, covariance * noise / total
    now = state[row, column]
    now[_LEVEL], now[_SLOPE], now[_VARIANCE] = level, slope, variance
    now[_COVARIANCE], now[_SLOPE_VARIANCE], now[_SEEN] = covariance, slope_variance, seen
    now[_NOISE], now[_LAST], now[_PAIRS] = own, previous, pairs
    sums[row + 1, column, 0] = sums[row, column, 0] + known
    sums[row + 1, column, 1] = sums[row, column, 1] + cleaned
    sums[row + 1, column, 2] = sums[row, column, 2] + known * cycles[row]
    return surprise


@numba.njit
def _evidence(
    cycles: Any, base: int, start: int, row: int, since: Any, sensor_of: Any, model: Any, work: Any, out: Any
) -> None:
    """Fills `out` with how far each sensor's rows from `start` to `row` lie from the level at `base`, and how surely.

    Its rows are the evidence in standard errors, the mean distance, and the weight of the readings.
    """
    priors, scatter, state, sums = model[0], model[1], work[0], work[1]
    out[:] = 0
    for column in range(len(sensor_of)):
        count, old = sums[row + 1, column, 0] - sums[start, column, 0], state[base, column]
        if count and base >= since[column] and old[_SEEN] >= _FEWEST:
            ahead = (sums[row + 1, column, 2] - sums[start, column, 2]) / count - cycles[base]
            mean = (sums[row + 1, column, 1] - sums[start, column, 1]) / count
            doubt = old[_VARIANCE] + ahead * (2 * old[_COVARIANCE] + ahead * old[_SLOPE_VARIANCE] + priors[2, column])
            doubt += (model[2] * old[_LEVEL] * ahead) ** 2
            noise = _noise(old[_NOISE], old[_LEVEL], scatter)
            weight, reach = 1 / (noise / count + doubt), 1.5 * _CLIP * np.sqrt(noise + doubt)
            out[0, sensor_of[column]] += weight * min(max(mean - old[_LEVEL] - old[_SLOPE] * ahead, -reach), reach)
            out[2, sensor_of[column]] += weight
    for sensor in range(out.shape[1]):
        if out[2, sensor]:
            out[1, sensor] = out[0, sensor] / out[2, sensor]
            out[0, sensor] /= np.sqrt(out[2, sensor])


@numba.njit
def _two_strongest(evidence: Any, scales: Any, probe_of: Any) -> tuple[int, int, float]:
    """The leading sensor, the leading one on another probe (or -1), and their joint evidence."""
    first = second = -1
    most = next_most = 0.0
    for sensor in range(len(probe_of)):
        if abs(evidence[sensor]) / scales[sensor] > most:
            first, most = sensor, abs(evidence[sensor]) / scales[sensor]
    for sensor in range(len(probe_of)):
        if probe_of[sensor] != probe_of[first] and abs(evidence[sensor]) / scales[sensor] > next_most:
            second, next_most = sensor, abs(evidence[sensor]) / scales[sensor]
    return first, second, np.hypot(most, next_most)


@cached_kernel(nogil=True)
def follow(
    z: Any, cycles: Any, restarts: Any, sensor_of: Any, probe_of: Any, spans: Any, scales: Any, limit: float, model: Any
) -> Any:
    """See `tracking.Track` for what it returns."""
    rows, columns, sensors = z.shape[0], z.shape[1], len(probe_of)
    state, sums = np.empty((rows, columns, 9)), np.zeros((rows + 1, columns, 3))
    work = state, sums, np.empty(_FRESH + 1)
    shown = np.empty((5, rows, columns))
    gross = np.zeros((rows, sensors), np.int8)
    places, moves, bases = np.empty((rows, 2), np.int64), np.empty((rows, 3, sensors)), np.empty((rows, 2, columns))
    spread = np.zeros((2, sensors, len(spans)))
    since, votes = np.zeros(columns, np.int64), np.zeros((2, sensors))
    found, one = np.empty((3, sensors)), np.empty((3, sensors))
    changes = restarted = 0
    for row in range(rows):
        if restarts[row]:
            since[:] = restarted = row
        votes[:] = 0
        for column in range(columns):
            surprise = _absorb(z, cycles, row, column, since[column], row == restarted, model, work)
            votes[0, sensor_of[column]] += np.sign(surprise) * (abs(surprise) > _GROSS)
            votes[1, sensor_of[column]] += not np.isnan(z[row, column])
        for sensor in range(sensors):
            gross[row, sensor] = np.sign(votes[0, sensor]) * (2 * abs(votes[0, sensor]) >= votes[1, sensor])
            votes[0, sensor] = gross[row, sensor] * (row > 0 and gross[row, sensor] == gross[row - 1, sensor])

        best, strongest = -1, limit
        if _two_strongest(votes[0], scales[:, 0], probe_of)[1] >= 0:
            best, strongest = 0, np.inf  # several sensors, grossly, twice running
        for index, span in enumerate(spans):
            if span > row - restarted or row % max(span // 6, 1):
                continue
            _evidence(cycles, row - span, row - span + 1, row, since, sensor_of, model, work, found)
            for sensor in range(sensors):
                spread[0, sensor, index] += min((found[0, sensor] / scales[sensor, index]) ** 2, 9.0)
                spread[1, sensor, index] += found[2, sensor] > 0
            lead, _, strength = _two_strongest(found[0], scales[:, index], probe_of)
            if strength > strongest:
                flights = 0 if span <= _SHORT_SPAN else 2
                for flight in range(row - span + 1, row + 1 if span <= _SHORT_SPAN else 0):
                    _evidence(cycles, row - span, flight, flight, since, sensor_of, model, work, one)
                    if one[2, lead]:
                        flights += 1 if one[1, lead] / found[1, lead] > 0.45 else -rows
                if flights >= 2:
                    best, strongest = index, strength

        if best >= 0:
            span, scale = spans[best], scales[:, best]
            _evidence(cycles, row - span, row - span + 1, row, since, sensor_of, model, work, found)
            onset, sharpest = row - span + 1, 0.0
            for other in range(2, 2 if strongest == np.inf else min(2 * span + 2, row - restarted) + 1):
                _evidence(cycles, row - other, row - other + 1, row, since, sensor_of, model, work, one)
                sharpness = (one[0] * found[0] / scale**2 * (np.abs(found[0]) > _MOVED * scale)).sum()
                if sharpness > sharpest:
                    onset, sharpest = row - other + 1, sharpness
            _evidence(cycles, onset - 1, onset, row, since, sensor_of, model, work, found)
            moves[changes, 0] = found[0] / scale + (strongest == np.inf) * _GROSS * votes[0]
            for column in range(columns):
                old = state[onset - 1, column]
                bases[changes, 0, column] = old[_LEVEL] if old[_SEEN] > 1 else np.nan
                bases[changes, 1, column] = old[_VARIANCE] if old[_SEEN] > 1 else np.nan
                if abs(moves[changes, 0, sensor_of[column]]) >= _MOVED and onset > since[column]:
                    since[column] = onset
                    state[onset - 1, column, _LEVEL] += found[1, sensor_of[column]]  # the guess for empty cells
                    for again in range(onset, row + 1):
                        _absorb(z, cycles, again, column, onset, False, model, work)
            moves[changes, 2] = scale / np.sqrt(found[2] + 1e-12)
            moves[changes, 1], places[changes, 0], places[changes, 1] = found[1], row, onset
            changes += 1

        for column in range(columns):
            base = max(row - _LAG, min(row, since[column] + _LAG))
            base = base if state[base, column, _SEEN] >= _FEWEST else row
            old, now = state[base, column], state[row, column]
            shown[0, row, column] = old[_LEVEL] + old[_SLOPE] * (cycles[row] - cycles[base])
            shown[1, row, column], shown[2, row, column] = now[_LEVEL] if now[_SEEN] > 1 else np.nan, now[_VARIANCE]
            shown[4, row, column] = np.sqrt(_noise(now[_NOISE], 0.0, 0.0))
            cleaned = sums[row + 1, column, 1] - sums[row, column, 1]
            shown[3, row, column] = now[_LEVEL] if np.isnan(z[row, column]) else cleaned
    return shown, gross, places[:changes], moves[:changes], bases[:changes], spread
