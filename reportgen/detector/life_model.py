"""The forecast of cycles to failure, as a detector stores it."""

from dataclasses import dataclass

from reportgen.arrays import Floats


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
class WearSpace:
    """How K hidden measures of wear show in F sensors, at each of C operating conditions."""

    features: tuple[str, ...]
    centre: Floats  # (C, F) the departure from the expected reading where the measures are zero
    noise: Floats  # (C, F)
    loadings: Floats  # (C, K, F) in noise deviations; one flight gives each measure to about ±1
    reach: Floats  # (F,) in noise deviations; a reading beyond it is a glitch
    precision: Floats  # (K, K) of the measures over the training fleet


@dataclass(frozen=True, eq=False)
class LifeModel:
    horizon: int  # beyond it a forecast says "more than"
    oldest: int  # the greatest age in training
    space: WearSpace
    inputs: Floats  # (4, I) their mean, standard deviation, least and greatest
    layers: tuple[Floats, ...]  # weights and biases in turn, each with the ensemble's members on its first axis
    widening: Floats  # (2, B) of the interval's lower and upper half, from near failure to the horizon
    landmarks: Floats  # (L, K) states of wear that training saw
    strangest: float  # how far from them a familiar engine may be
