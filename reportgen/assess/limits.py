"""Limits that a sensor's smoothed reading has passed."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Floats
from reportgen.assess.results import Event, EventKind, Move, Status
from reportgen.assess.runs import runs
from reportgen.detector.healthy.model import stretches
from reportgen.detector.healthy.surfaces import robust_spread
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.results import ScoredEngine

_LONG, _SHORT = 25, 5  # readings in a median; the short one must be beyond the limit by more than its own noise
_FEWEST = 11
_CLEARLY, _BACK_INSIDE = 1.5, 0.3  # noise deviations


def limit_events(scored: ScoredEngine, suspects: Collection[str | None]) -> Iterator[Event]:
    history = scored.history
    rows = stretches(history)[-1]
    for column, feature in enumerate(scored.columns):
        for limit, way in ((feature.low, -1), (feature.high, 1)):
            values = history.values[rows, column]
            if limit is None or feature.name in suspects or not (way * (values - limit) > 0).any():
                continue
            read = values[np.isfinite(values)]
            noise = float(robust_spread(np.diff(read, append=read[-1])) / np.sqrt(2)) or 1e-9
            usual = np.full(len(values), np.nanmedian(values))
            known = np.isfinite(values) & ~is_filler(values, usual, np.full(len(values), noise))
            excess, cycles = way * (values[known] - limit), history.cycles[rows][known].tolist()
            if len(excess) < _SHORT:
                continue
            long, short = _medians(excess, _LONG), _medians(excess, _SHORT)
            passed = (long > 0) | (short > _CLEARLY * noise)
            inside = (long < -_BACK_INSIDE * noise) | (short < -2 * _CLEARLY * noise)
            passed &= short >= -2 * _CLEARLY * noise
            for start, stop in runs(passed | ~inside):
                if passed[start:stop].any():
                    raised = start + int(passed[start:stop].argmax())
                    recent = long if short[stop - 1] <= long[stop - 1] + _CLEARLY * noise else short
                    reading = limit + way * float(recent[stop - 1] if stop == len(cycles) else short[raised:stop].max())
                    move = Move(feature.name, reading, (reading - limit) / noise)
                    span = cycles[raised], cycles[raised], cycles[stop - 1]
                    yield Event(EventKind.LIMIT, *span, (move,), Status.ALERT, stop == len(cycles), limit=limit)


def _medians(values: Floats, span: int) -> Floats:
    """Of the last `span` values at each one, or of all so far. NaN while they are too few."""
    windows = np.sort(sliding_window_view(np.r_[np.full(span - 1, np.nan), values], span), axis=1)
    counts = np.minimum(np.arange(1, len(values) + 1), span)
    middle = np.take_along_axis(windows, np.column_stack([(counts - 1) // 2, counts // 2]), axis=1).mean(axis=1)
    return np.where(counts < min(span, _FEWEST), np.nan, middle)
