"""Flags against the truth, with intervals from resampling whole engines, whose windows are not independent."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.healthy.model import life_fraction
from reportgen.detector.results import Detection, Estimate, ScoredEngine
from reportgen.fleet.history import History

HEALTHY_SHARE_OF_LIFE = 0.9
RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 100
_CURVE_LEVELS = 256  # of the precision-recall curve in a resample; the figure itself uses every level
_SEED = 0


def truth(scored: ScoredEngine) -> Bools:
    """For each row, whether its window is faulty: of n windows with r cycles left, those from int(0.9 (n + r)) on.

    Windows are counted by cycle number, so that a gap in the data does not move the boundary.
    """
    history = scored.history
    if history.remaining_life is None:
        raise ValueError(f"The remaining life of engine {history.engine} is not known.")
    index = history.cycles - history.cycles[0] - (scored.window - 1)
    first_faulty = int((int(index[-1]) + 1 + history.remaining_life) * HEALTHY_SHARE_OF_LIFE)
    faulty: Bools = index >= max(first_faulty, 0)
    return faulty


def nears_failure(history: History) -> bool:
    return history.remaining_life is not None and bool(life_fraction(history)[-1] > HEALTHY_SHARE_OF_LIFE)


def evaluate_detection(scored: Sequence[ScoredEngine]) -> Detection | None:
    """Over the scored windows of the engines whose remaining life is known; None when there is no such window."""
    known = [each for each in scored if each.history.remaining_life is not None and np.isfinite(each.scores).any()]
    if not known:
        return None
    scores = np.concatenate([each.scores for each in known])
    kept = np.isfinite(scores)
    engine = np.repeat(np.arange(len(known)), [len(each.scores) for each in known])[kept]
    flagged = np.concatenate([each.flagged for each in known])[kept]
    faulty = np.concatenate([truth(each) for each in known])[kept]
    scores = scores[kept]

    counts = _tally(engine, 2 * faulty + flagged, len(known), 4)
    table = np.hstack([counts, *_curves(scores, faulty, engine, len(known))])
    whole = _figures(table.sum(axis=0, keepdims=True))[:, 0]
    resampled = _figures(_resampled_sums(table))
    exact_precision = _exact_average_precision(scores, faulty)
    resampled[-1] += exact_precision - whole[-1]  # takes out the slight bias of the coarser curve
    whole[-1] = exact_precision

    true_normal, false_alarms, missed, true_alarms = (int(total) for total in counts.sum(axis=0))
    bearing = np.isfinite(_figures(table)).sum(axis=1)  # the engines for which each figure is defined
    estimates = [_estimate(*figure) for figure in zip(whole, resampled, bearing, strict=True)]
    return Detection(len(known), true_alarms, false_alarms, missed, true_normal, *estimates)


def _tally(row: Ints, column: Ints, rows: int, columns: int) -> Floats:
    return np.bincount(row * columns + column, minlength=rows * columns).reshape(rows, columns).astype(np.float64)


def _curves(scores: Floats, faulty: Bools, engine: Ints, engines: int) -> tuple[Floats, Floats]:
    """Each engine's faulty windows, and all its windows, between successive score levels from the highest down."""
    levels = np.unique(scores[faulty])
    if len(levels) > _CURVE_LEVELS:
        levels = levels[np.arange(_CURVE_LEVELS) * len(levels) // _CURVE_LEVELS]
    band = len(levels) - np.searchsorted(levels, scores, side="right")
    bands = len(levels) + 1
    return _tally(engine[faulty], band[faulty], engines, bands), _tally(engine, band, engines, bands)


def _resampled_sums(table: Floats) -> Floats:
    rng = np.random.default_rng(_SEED)
    engines = len(table)
    resample = np.repeat(np.arange(_RESAMPLES_AT_ONCE), engines)
    return np.vstack(
        [
            _tally(resample, rng.integers(engines, size=len(resample)), _RESAMPLES_AT_ONCE, engines) @ table
            for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE)
        ]
    )


def _figures(sums: Floats) -> Floats:
    """Recall, precision, F1, false-alarm rate and average precision for each row; NaN where undefined."""
    true_normal, false_alarms, missed, true_alarms = sums[:, :4].T
    faulty, windows = np.hsplit(sums[:, 4:], 2)
    with np.errstate(invalid="ignore"):
        return np.array(
            [
                true_alarms / (true_alarms + missed),
                true_alarms / (true_alarms + false_alarms),
                2 * true_alarms / (2 * true_alarms + false_alarms + missed),
                false_alarms / (false_alarms + true_normal),
                (faulty * faulty.cumsum(axis=1) / np.maximum(windows.cumsum(axis=1), 1)).sum(axis=1)
                / faulty.sum(axis=1),
            ]
        )


def _exact_average_precision(scores: Floats, faulty: Bools) -> float:
    """The mean, over faulty windows, of the precision of a threshold at that window's score."""
    if not faulty.any():
        return np.nan
    levels = np.sort(scores[faulty])
    caught = len(levels) - np.searchsorted(levels, levels)
    raised = len(scores) - np.searchsorted(np.sort(scores), levels)
    return float(np.mean(caught / raised))


def _estimate(value: float, draws: Floats, engines: int) -> Estimate | None:
    if np.isnan(value):
        return None
    if engines < 2:  # one engine says nothing of how engines differ
        return Estimate(float(value), 0.0, 1.0)
    low, high = np.clip(np.nanpercentile(draws, [2.5, 97.5]), 0, 1)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
