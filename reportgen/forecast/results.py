"""What forecasting concludes."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Literal

from reportgen.arrays import Floats, Ints


class ForecastKind(StrEnum):
    FAILURE = "failure"
    LIMIT = "limit"


class Withheld(StrEnum):
    """Why there is no figure."""

    NO_MODEL = "no_model"  # the detector has no forecast, and no sensor has a limit
    TOO_FEW_CYCLES = "too_few_cycles"  # with usable readings, or none lately
    UNFAMILIAR = "unfamiliar"  # the deviation is unlike any that training saw fail
    OPEN_SHIFT = "open_shift"
    SUSPECT_SENSOR = "suspect_sensor"  # the sensor that has the limit is suspect


@dataclass(frozen=True, eq=False)
class Track:
    """The forecast at each cycle that has one, from the history up to it. NaN stands for beyond the horizon."""

    cycles: Ints
    left: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Forecast:
    """At an engine's last cycle, with a 90% interval. Past the horizon only `low` is known: "more than"."""

    kind: ForecastKind | None = None
    withheld: Withheld | None = Withheld.NO_MODEL
    cycles_left: int | None = None
    low: int | None = None
    high: int | None = None
    due_date: date | None = None  # `low`, at the engine's recent use
    cycles_per_day: float | None = None
    feature: str | None = None  # whose limit comes first
    limit: float | None = None
    track: Track | None = None
    reading: float | None = None  # that feature's smoothed value
    horizon: int | None = None  # of a forecast of failure
    outcomes: tuple[int, ...] = ()  # equally likely values of the cycles left, in order
    start: date | None = None  # the day of the last cycle
    to_limit: Forecast | None = None  # beside a forecast of failure, where a sensor has a limit too


@dataclass(frozen=True)
class Removals:
    within: int  # days or cycles
    expected: float
    low: int  # a 90% range
    high: int


@dataclass(frozen=True)
class Plan:
    unit: Literal["days", "cycles"]
    start: date | None
    engines: tuple[str, ...]  # those with a figure, the first due leading
    removals: tuple[Removals, ...]  # within 30, 60 and 90
