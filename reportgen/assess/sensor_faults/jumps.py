"""Finding abrupt changes in series whose noise has a standard deviation of one."""

from functools import lru_cache

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.runs import running_totals

SPAN = 8  # cycles compared on each side of a change
JUMP_LIMIT = 5.0  # noise passes this about once in two million readings
SHARP_LIMIT = 3.5  # asked only of a place that has passed JUMP_LIMIT
_NEARBY = 12
_TREND_TERMS = 3  # over 25 cycles, wear is as good as a parabola


def jump_strength(series: Floats) -> Floats:
    """For (n, S) series, the evidence for a step or a spike at each row, in standard errors. Steep trends show too."""
    rows = np.arange(len(series))
    totals = running_totals(series)
    start, stop = np.maximum(rows - SPAN, 0), np.minimum(rows + SPAN, len(series))
    earlier, later = (rows - start)[:, None], (stop - rows)[:, None]
    before, after = totals[:-1] - totals[start], totals[stop] - totals[:-1]
    count = earlier + later
    step = (after * earlier - before * later) / np.sqrt(np.maximum(earlier * later * count, 1))
    spike = (series * count - before - after) / np.sqrt(np.maximum(count * (count - 1), 1))
    strength: Floats = np.maximum(np.abs(step), np.abs(spike))
    return strength


def around(row: int, rows: int) -> slice:
    """The rows in which to judge a jump; as many at either end of a history as in the middle."""
    start = max(min(row - _NEARBY, rows - 2 * _NEARBY), 0)
    return slice(start, start + 2 * _NEARBY)


def sharpest_stretch(series: Floats) -> Floats:
    """For each of a few rows' series, the raised or lowered stretch that a smooth trend explains least.

    It is a unit vector, signed so that its product with the series is the evidence for it in standard errors.
    """
    stretches = _stretches(len(series))
    best = stretches[np.abs(stretches @ series).argmax(axis=0)].T
    signed: Floats = best * np.sign((best * series).sum(axis=0))
    return signed


def stands_out(series: Floats, stretch: Floats) -> float:
    """How much better a trend fits a series of unknown noise with the stretch than without, as a log ratio."""
    trend = _trend(len(series))
    unexplained = np.square(series - trend @ (trend.T @ series)).sum() + 1  # the one guards against a perfect fit
    return float(-np.log1p(-((stretch @ series) ** 2) / unexplained))


@lru_cache
def _trend(rows: int) -> Floats:
    terms = min(_TREND_TERMS, 1 + rows // SPAN)  # a trend through very few rows would explain anything
    return np.asarray(np.linalg.qr(np.vander(np.linspace(-1, 1, rows), terms)).Q, dtype=np.float64)


@lru_cache
def _stretches(rows: int) -> Floats:
    """Every stretch of rows as a unit vector with the trend projected out."""
    start, last = np.triu_indices(rows)
    stretches = ((np.arange(rows) >= start[:, None]) & (np.arange(rows) <= last[:, None])).astype(float)
    stretches -= stretches @ _trend(rows) @ _trend(rows).T
    units: Floats = stretches / np.maximum(np.linalg.norm(stretches, axis=1, keepdims=True), 1e-6)
    return units
