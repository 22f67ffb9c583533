"""What assessing an engine concludes."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from reportgen.arrays import Floats
from reportgen.detector.results import Unscored


class Status(StrEnum):
    """An engine has the first of these that applies, and they rank in this order."""

    ALERT = "alert"
    CHECK_DATA = "check_data"
    NOT_ASSESSED = "not_assessed"
    WATCH = "watch"
    NORMAL = "normal"


class Trend(StrEnum):
    RISING = "rising"
    STEADY = "steady"
    FALLING = "falling"


class WearPattern(StrEnum):
    """An inference from the signs of the deviations, never a diagnosis."""

    HPC = "hpc"
    FAN = "fan"


class FindingKind(StrEnum):
    STEP = "step"
    SPIKE = "spike"
    DRIFT = "drift"
    STUCK = "stuck"
    GAPS = "gaps"


class ChangeKind(StrEnum):
    NEW = "new"  # needs attention, and was normal or absent; or is on watch, and was not assessed
    WORSE = "worse"
    CLEARED = "cleared"
    MISSING = "missing"  # was in the previous run and is not in this one


@dataclass(frozen=True)
class Episode:
    level: Status  # ALERT or WATCH
    first_cycle: int  # of the run of high scores that opened it
    raised_cycle: int  # from which the engine had this status
    last_cycle: int
    is_open: bool
    closed_by_visit: bool = False


@dataclass(frozen=True)
class Finding:
    """A sign that the data, rather than the engine, is at fault."""

    kind: FindingKind
    feature: str | None  # None when whole rows are missing
    first_cycle: int
    last_cycle: int
    size: float | None  # in the sensor's unit; for a stuck sensor, the value it shows; None for gaps
    is_current: bool  # it bears on the present status


@dataclass(frozen=True)
class Deviation:
    """A sensor's mean distance from healthy over one window, applied at the window's last operating condition."""

    feature: str
    healthy: float
    difference: float  # in the sensor's unit
    in_noise: float  # the difference in standard deviations of healthy readings


@dataclass(frozen=True)
class Assessment:
    engine: str
    status: Status
    last_cycle: int
    last_date: date | None
    latest_score: float | None  # None when the last cycle could not be scored
    unscored: Unscored  # why it could not
    flagged_cycles: int
    episodes: tuple[Episode, ...]
    onset_cycle: int | None  # the first cycle of the open episode at the engine's level, or of the leading finding
    onset_date: date | None
    trend: Trend | None
    pattern: WearPattern | None
    pattern_features: tuple[str, ...]  # the sensors that a pattern is read from
    findings: tuple[Finding, ...]  # the current ones first, the weightiest leading
    suspect_feature: str | None
    starts_mid_life: bool  # with suspect readings set aside, as an early fault can pass for wear
    judged_cycle: int | None  # the last that has a score with suspect and empty readings set aside
    judged_score: float | None  # that score
    # The same for every row, NaN where there is none. None when nothing was set aside.
    judged_scores: Floats | None = field(compare=False, repr=False)
    deviations: tuple[Deviation, ...]  # at the judged cycle, largest first
    flagged_deviations: tuple[Deviation, ...]  # at the last flagged window, largest first
    flag_is_recent: bool  # that window still speaks for the engine: no shop visit or long quiet has followed

    @property
    def open_episode(self) -> Episode | None:
        """The alert, or else the watch, which may lie beneath another status."""
        still_open = {episode.level: episode for episode in self.episodes if episode.is_open}
        return still_open.get(Status.ALERT) or still_open.get(Status.WATCH)


@dataclass(frozen=True)
class Change:
    engine: str
    kind: ChangeKind
    before: Status | None
    after: Status | None


@dataclass(frozen=True)
class Outcome:
    """How the alerts served one engine whose remaining life is known."""

    engine: str
    warning_cycles: int | None  # from the raising of the open alert to failure
    false_alerts: int
