"""The compiled loop that follows an engine's level. Readings are in units of their noise; no row uses a later one.

A Kalman filter keeps each column's level and slope. At every flight, the mean of the last few readings is compared
with what the filter foresaw before them. Where the two differ by too much, the level starts afresh from that flight.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from reportgen.network.compiled import cached_kernel

# What is kept for each cell. The second group is carried over from row to row, and starts as _AT_FIRST.
_LEVEL, _SLOPE, _VARIANCE, _COVARIANCE, _SLOPE_VARIANCE, _SEEN = range(6)
_NOISE, _LAST, _PAIRS, _COUNT, _TOTAL, _TIMES = range(6, 12)
_SURPRISE, _CLEANED = range(12, 14)

_CLIP = 3.5  # no reading counts for more, so that a glitch is weak evidence
_FRESH = 7  # a new level is the median of its readings until it has so many
_FEWEST = 3  # readings behind a level that others are compared with
_LAG = 12  # flights between a reading and the level that it is scored against
_GROSS = 10.0
_MOVED = 2.5  # standard errors
_SHORT_SPAN, _BORNE_OUT = 4, 0.45  # up to this span, every flight must show that share of a change
_SLOPE_MEMORY = 300.0  # flights
_NOISE_TRUST, _NOISE_MEMORY = 3.0, 150.0  # flights that the fleet's noise is worth, and that an engine's own is kept
_NOISE_LEEWAY = 1.15
_AT_FIRST = (1.0, np.nan, _NOISE_TRUST, 0.0, 0.0, 0.0)
_UNKNOWN = 1e4  # the variance of a level that has no readings yet


def _compiled[F: Callable[..., Any]](function: F) -> F:
    return cast(F, numba.njit(function, error_model="numpy"))


@_compiled
def _fresh_level(z: Any, cycles: Any, first: int, row: int, column: int, slope: float, before: float) -> float:
    """The median of the readings since `first`. Of two middle ones that disagree, that nearer to the level before."""
    held, count = np.empty(_FRESH), 0
    for earlier in range(first, row + 1):
        if not np.isnan(z[earlier, column]):
            value, place = z[earlier, column] + slope * (cycles[row] - cycles[earlier]), count
            while place and held[place - 1] > value:
                held[place] = held[place - 1]
                place -= 1
            held[place] = value
            count += 1
    low, high = float(held[(count - 1) // 2]), float(held[count // 2])
    return (low + high) / 2 if high - low < _CLIP else low if abs(low - before) < abs(high - before) else high


@_compiled
def _noise(own: float, level: float, scatter: float) -> float:
    return max(own / _NOISE_LEEWAY, 1.0) + (scatter * level) ** 2


@_compiled
def _absorb(z: Any, cycles: Any, row: int, columns: Any, since: Any, anew: bool, model: Any, state: Any) -> None:
    """Take in a row's cells in a range of columns."""
    priors, scatter, old, keep = model[0], model[1], row - 1, 1 - 1 / _SLOPE_MEMORY
    step = cycles[row] - cycles[old] if row else 0.0
    for at in range(columns[0], columns[1]):
        usual, doubt, wander = priors[0, at], priors[1, at], priors[2, at]
        level, slope, variance, covariance, slope_variance, seen = 0.0, usual, _UNKNOWN, 0.0, doubt, 0.0
        if not anew:
            level = state[old, at, _LEVEL] + state[old, at, _SLOPE] * step
            slope = usual + keep * (state[old, at, _SLOPE] - usual)
            if row > since[at]:
                covariance, slope_variance = state[old, at, _COVARIANCE], state[old, at, _SLOPE_VARIANCE]
                variance = state[old, at, _VARIANCE] + step * (2 * covariance + step * slope_variance + wander)
                covariance, seen = keep * (covariance + step * slope_variance), state[old, at, _SEEN]
                slope_variance = doubt + keep * keep * (slope_variance - doubt)
        for part in range(_NOISE, _SURPRISE):
            state[row, at, part] = state[old, at, part] if row else _AT_FIRST[part - _NOISE]
        reading, surprise, cleaned = z[row, at], 0.0, level
        if not np.isnan(reading):
            # An engine may be noisier than the fleet. Differences show that, and a shift barely moves them.
            own, change = state[row, at, _NOISE], reading - state[row, at, _LAST]
            if not np.isnan(change):
                pairs = state[row, at, _PAIRS] = min(state[row, at, _PAIRS] + 1, _NOISE_MEMORY)
                own += (min(change * change / 2, max(own, 1) * (6 + 60 / pairs)) - own) / pairs
            noise, seen = _noise(own, level, scatter), seen + 1
            total = variance + noise
            surprise = (reading - level) / np.sqrt(total)
            if seen <= _FRESH:
                level = _fresh_level(z, cycles, since[at], row, at, slope, level)
                noise = _noise(own, level, scatter)
                variance, covariance = 1.4 * noise / seen, 0.0
                cleaned = min(max(reading, level - _CLIP * np.sqrt(noise)), level + _CLIP * np.sqrt(noise))
            else:
                news = min(max(surprise, -_CLIP), _CLIP) * np.sqrt(total)
                cleaned = level + news
                level, slope = level + variance / total * news, slope + covariance / total * news
                slope_variance -= covariance * covariance / total
                variance, covariance = variance * noise / total, covariance * noise / total
            state[row, at, _NOISE], state[row, at, _LAST] = own, reading
            state[row, at, _COUNT] += 1
            state[row, at, _TOTAL] += cleaned
            state[row, at, _TIMES] += cycles[row]
        state[row, at, _LEVEL], state[row, at, _SLOPE], state[row, at, _VARIANCE] = level, slope, variance
        state[row, at, _COVARIANCE], state[row, at, _SLOPE_VARIANCE] = covariance, slope_variance
        state[row, at, _SEEN], state[row, at, _SURPRISE], state[row, at, _CLEANED] = seen, surprise, cleaned


@_compiled
def _evidence(
    cycles: Any, base: int, start: int, row: int, since: Any, sensor_of: Any, model: Any, state: Any, out: Any
) -> None:
    """Fills `out` with how far each sensor's rows from `start` to `row` lie from the level at `base`, and how surely.

    Its rows are the evidence in standard errors, the mean distance, and the weight of the readings.
    """
    priors, scatter, growth = model
    for sensor in range(out.shape[1]):
        out[0, sensor] = out[1, sensor] = out[2, sensor] = 0
    for at in range(len(sensor_of)):
        count = state[row, at, _COUNT] - state[start - 1, at, _COUNT]
        if count and base >= since[at] and state[base, at, _SEEN] >= _FEWEST:
            share, level = 1 / count, state[base, at, _LEVEL]
            ahead = (state[row, at, _TIMES] - state[start - 1, at, _TIMES]) * share - cycles[base]
            mean = (state[row, at, _TOTAL] - state[start - 1, at, _TOTAL]) * share
            spread = state[base, at, _SLOPE_VARIANCE] + (growth * level) ** 2
            doubt = state[base, at, _VARIANCE] + ahead * (
                2 * state[base, at, _COVARIANCE] + ahead * spread + priors[2, at]
            )
            noise, distance = (
                _noise(state[base, at, _NOISE], level, scatter),
                mean - level - state[base, at, _SLOPE] * ahead,
            )
            if abs(distance) > _CLIP:  # a new level's own readings are not clipped
                distance = np.sign(distance) * min(abs(distance), 1.5 * _CLIP * np.sqrt(noise + doubt))
            weight = 1 / (noise * share + doubt)
            out[0, sensor_of[at]] += weight * distance
            out[2, sensor_of[at]] += weight
    for sensor in range(out.shape[1]):
        if out[2, sensor]:
            out[1, sensor] = out[0, sensor] / out[2, sensor]
            out[0, sensor] /= np.sqrt(out[2, sensor])


@_compiled
def _two_strongest(evidence: Any, scales: Any, span: int, probe_of: Any) -> tuple[int, float, float]:
    """The leading sensor and its evidence, and the strongest evidence on another probe."""
    lead, most, next_most = 0, 0.0, 0.0
    for sensor in range(len(probe_of)):
        if abs(evidence[0, sensor]) > most * scales[sensor, span]:
            lead, most = sensor, abs(evidence[0, sensor]) / scales[sensor, span]
    for sensor in range(len(probe_of)):
        if probe_of[sensor] != probe_of[lead] and abs(evidence[0, sensor]) > next_most * scales[sensor, span]:
            next_most = abs(evidence[0, sensor]) / scales[sensor, span]
    return lead, most, next_most


@cached_kernel(nogil=True, error_model="numpy")
def follow(
    z: Any, cycles: Any, restarts: Any, sensor_of: Any, probe_of: Any, spans: Any, scales: Any, limit: float, model: Any
) -> Any:
    """See `tracking.Track` for what it returns."""
    rows, columns, sensors = z.shape[0], z.shape[1], len(probe_of)
    state, shown = np.empty((rows, columns, _CLEANED + 1)), np.empty((5, rows, columns))
    gross, spread = np.zeros((rows, sensors), np.int8), np.zeros((2, sensors, len(spans)))
    places, moves, bases = np.empty((rows, 2), np.int64), np.empty((rows, 3, sensors)), np.empty((rows, 2, columns))
    since, votes = np.zeros(columns, np.int64), np.zeros((2, sensors))
    found, one = np.empty((3, sensors)), np.empty((3, sensors))
    changes = restarted = 0
    for row in range(rows):
        if restarts[row]:
            since[:] = restarted = row
        _absorb(z, cycles, row, (0, columns), since, row == restarted, model, state)
        for at in range(columns):
            votes[1, sensor_of[at]] += not np.isnan(z[row, at])
            if abs(state[row, at, _SURPRISE]) > _GROSS:
                votes[0, sensor_of[at]] += np.sign(state[row, at, _SURPRISE])
        for sensor in range(sensors):
            if 2 * abs(votes[0, sensor]) >= votes[1, sensor]:
                gross[row, sensor] = np.sign(votes[0, sensor])
            votes[0, sensor] = gross[row, sensor] if row and gross[row, sensor] == gross[row - 1, sensor] else 0
        is_violent = _two_strongest(votes, scales, 0, probe_of)[2] > 0  # several sensors, grossly, twice running

        best, strongest = 0 if is_violent else -1, limit
        for index in range(0 if is_violent else len(spans)):
            span = spans[index]
            if span > row - restarted or (span > 11 and row % (span // 6)):
                continue
            _evidence(cycles, row - span, row - span + 1, row, since, sensor_of, model, state, found)
            for sensor in range(sensors):
                spread[0, sensor, index] += min((found[0, sensor] / scales[sensor, index]) ** 2, 9.0)
                spread[1, sensor, index] += found[2, sensor] > 0
            lead, most, next_most = _two_strongest(found, scales, index, probe_of)
            if most * most + next_most * next_most > strongest * strongest:
                flights = 0 if span <= _SHORT_SPAN else 2
                for flight in range(row - span + 1, row + 1 if span <= _SHORT_SPAN else 0):
                    _evidence(cycles, row - span, flight, flight, since, sensor_of, model, state, one)
                    if one[2, lead]:
                        flights += 1 if one[1, lead] / found[1, lead] > _BORNE_OUT else -rows
                if flights >= 2:
                    best, strongest = index, np.hypot(most, next_most)

        if best >= 0:
            span = spans[best]
            _evidence(cycles, row - span, row - span + 1, row, since, sensor_of, model, state, found)
            onset, sharpest = row - span + 1, 0.0
            for other in range(2, 2 if is_violent else min(2 * span + 2, row - restarted) + 1):
                _evidence(cycles, row - other, row - other + 1, row, since, sensor_of, model, state, one)
                sharpness = 0.0
                for sensor in range(sensors):
                    if abs(found[0, sensor]) > _MOVED * scales[sensor, best]:
                        sharpness += one[0, sensor] * found[0, sensor] / scales[sensor, best] ** 2
                if sharpness > sharpest:
                    onset, sharpest = row - other + 1, sharpness
            _evidence(cycles, onset - 1, onset, row, since, sensor_of, model, state, found)
            for sensor in range(sensors):
                moves[changes, 0, sensor] = (
                    found[0, sensor] / scales[sensor, best] + is_violent * _GROSS * votes[0, sensor]
                )
                moves[changes, 1, sensor] = found[1, sensor]
                moves[changes, 2, sensor] = scales[sensor, best] / np.sqrt(found[2, sensor] + 1e-12)
            for at in range(columns):
                known = 1.0 if state[onset - 1, at, _SEEN] > 1 else np.nan
                bases[changes, 0, at] = state[onset - 1, at, _LEVEL] * known
                bases[changes, 1, at] = state[onset - 1, at, _VARIANCE] * known
                if abs(moves[changes, 0, sensor_of[at]]) >= _MOVED and onset > since[at]:
                    since[at] = onset
                    state[onset - 1, at, _LEVEL] += found[1, sensor_of[at]]  # the guess for empty cells
                    for again in range(onset, row + 1):
                        _absorb(z, cycles, again, (at, at + 1), since, again == restarted, model, state)
            places[changes, 0], places[changes, 1] = row, onset
            changes += 1

        for at in range(columns):
            base = max(row - _LAG, min(row, since[at] + _LAG))
            base = base if state[base, at, _SEEN] >= _FEWEST else row
            shown[0, row, at] = state[base, at, _LEVEL] + state[base, at, _SLOPE] * (cycles[row] - cycles[base])
            shown[1, row, at] = state[row, at, _LEVEL] if state[row, at, _SEEN] > 1 else np.nan
            shown[2, row, at], shown[3, row, at] = state[row, at, _VARIANCE], state[row, at, _CLEANED]
            shown[4, row, at] = np.sqrt(_noise(state[row, at, _NOISE], 0.0, 0.0))
            votes[0, sensor_of[at]] = votes[1, sensor_of[at]] = 0
    return shown, gross, places[:changes], moves[:changes], bases[:changes], spread
