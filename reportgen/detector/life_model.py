"""The forecast of cycles to failure, as a detector stores it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ErrorBand:
    """How forecasts fared where between `nearest` and `farthest` cycles were truly left."""

    nearest: int
    farthest: int | None
    forecasts: int
    rmse: float  # with truth and forecast capped
    nasa_score: float  # the mean over the forecasts, capped likewise
    coverage: float  # of the 90% interval, against the uncapped truth
    width: float | None  # its mean, where it has an upper end


@dataclass(frozen=True)
class ForecastFigures:
    engines: int
    cap: int
    overall: ErrorBand
    bands: tuple[ErrorBand, ...]  # nearest to failure first
    last_cycles: ErrorBand | None = None  # each engine's last cycle alone, as NASA's test files are judged


@dataclass(frozen=True, eq=False)
class LifeModel:
    horizon: int  # beyond it a forecast says "more than"
