"""Forecasts of failure against the truth."""

from collections.abc import Iterable, Sequence

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.life_model import ErrorBand, ForecastFigures
from reportgen.fleet.history import History
from reportgen.forecast.results import Forecast, ForecastKind

NASA_CAP = 125
_BANDS = (0.24, 0.48, 1)  # of the cap: 30, 60 and 125 cycles


def judge(engines: Iterable[tuple[History, Forecast]]) -> ForecastFigures | None:
    """Over every forecast since the last shop visit of the engines whose remaining life is known."""
    lives, cap = [], NASA_CAP
    for history, forecast in engines:
        if history.remaining_life is not None and forecast.kind is ForecastKind.FAILURE and (track := forecast.track):
            truth = history.cycles[-1] + history.remaining_life - track.cycles
            rows = np.column_stack([truth, track.left, track.low, track.high])
            lives.append(rows[track.cycles >= max(history.shop_visits, default=0)])
            cap = forecast.horizon or cap
    return figures_of(lives, cap)


def figures_of(lives: Sequence[Floats], cap: int) -> ForecastFigures | None:
    """Each life has rows of the truth, the cycles left, the low end and the high end."""
    if not (lives := [life for life in lives if len(life)]):
        return None
    rows = np.concatenate(lives)
    ends: list[int | None] = [*(round(share * cap) for share in _BANDS), None]
    starts = [0, *(end + 1 for end in ends if end is not None)]
    bands = (_band(rows, cap, nearest, farthest) for nearest, farthest in zip(starts, ends, strict=True))
    overall, last = _band(rows, cap), np.array([life[-1] for life in lives])
    assert overall is not None
    return ForecastFigures(
        len(lives), cap, overall, tuple(filter(None, bands)), _band(last, cap) if last[:, 0].any() else None
    )


def _band(rows: Floats, cap: int, nearest: int = 0, farthest: int | None = None) -> ErrorBand | None:
    within = (rows[:, 0] >= nearest) & (rows[:, 0] <= (np.inf if farthest is None else farthest))
    truth, left, low, high = rows[within].T
    if not len(truth):
        return None
    error = np.fmin(left, cap) - np.minimum(truth, cap)
    scaled = error * NASA_CAP / cap  # NASA's score is made for lives of about 200 cycles
    score = np.expm1(np.where(scaled < 0, -scaled / 13, scaled / 10)).mean()
    widths = (high - low)[~np.isnan(high)]
    coverage = ((low <= truth) & ~(truth > high)).mean()
    rmse, width = np.sqrt(np.square(error).mean()), float(widths.mean()) if len(widths) else None
    return ErrorBand(nearest, farthest, len(truth), float(rmse), float(score), float(coverage), width)
