"""What assessing an engine concludes."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from reportgen.arrays import Floats
from reportgen.detector.results import Unscored
from reportgen.fleet.history import Fitting


class Status(StrEnum):
    """An engine has the first of these that applies, and they rank in this order."""

    ALERT = "alert"
    CHECK_DATA = "check_data"
    NOT_ASSESSED = "not_assessed"
    WATCH = "watch"
    NORMAL = "normal"


class Reason(StrEnum):
    """Why an engine has its status."""

    QUIET = "quiet"  # normal
    WEAR = "wear"  # alert or watch: the score has stayed above that threshold
    SHIFT = "shift"  # alert or watch: readings left the engine's own level; a watch while it is small or one flight old
    LIMIT = "limit"  # alert: a smoothed reading has passed its limit
    SENSOR = "sensor"  # check_data
    GAPS = "gaps"  # check_data: a sensor has stopped reporting
    HIGH_SCORE = "high_score"  # watch: the latest score is above the alert threshold, for too few cycles to be sure
    LIMIT_DUE = "limit_due"  # watch: a limit may be reached within 90 days
    DUE = "due"  # watch: the forecast's low end falls before the next review
    TOO_FEW_CYCLES = "too_few_cycles"  # not_assessed, as are the rest
    MISSING_DATA = "missing_data"
    OUTSIDE_DOMAIN = "outside_domain"
    DOES_NOT_FIT = "does_not_fit"
    STALE = "stale"  # its last reading is more than 14 days old
    UNDATED = "undated"  # it has no dates where other engines have, so its readings may be of any age


class EventKind(StrEnum):
    WEAR = "wear"
    SHIFT = "shift"
    LIMIT = "limit"
    SENSOR = "sensor"
    RECOVERY = "recovery"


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
class Move:
    """What an event did to one sensor, corrected for the operating condition. A limit's is the smoothed reading."""

    feature: str
    size: float  # in the sensor's unit
    in_noise: float  # in standard deviations of one reading


@dataclass(frozen=True)
class Partner:
    """Another engine on the same aircraft when a shift began."""

    engine: str
    moved_too: bool


@dataclass(frozen=True)
class Event:
    kind: EventKind
    first_cycle: int  # with `kind`, it names the event from run to run, give or take a few flights
    raised_cycle: int | None  # at which it made the engine alert or check_data
    last_cycle: int
    moves: tuple[Move, ...]  # largest first
    level: Status  # what it makes the engine while it is open; NORMAL for a recovery
    is_open: bool
    cause: str | None = None  # the usual one for this pattern, a key of `assess.causes`; an inference
    confirm: bool = False  # no other sensor can vouch for it, so the indication should be confirmed
    marked: bool = False  # a recovery at a marked wash, repair or shop visit
    limit: float | None = None  # the one that was passed or is due
    partners: tuple[Partner, ...] = ()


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
    reason: Reason = Reason.QUIET
    events: tuple[Event, ...] = ()  # in order of their first cycle
    silent_days: int | None = None  # since its last reading, where that is too long, whatever the status
    fitting: Fitting | None = None  # at its last cycle

    @property
    def open_events(self) -> tuple[Event, ...]:
        """The most urgent first, and of those the latest."""
        statuses = list(Status)
        found = (event for event in self.events if event.is_open)
        return tuple(sorted(found, key=lambda event: (statuses.index(event.level), -event.first_cycle)))

    @property
    def open_episode(self) -> Episode | None:
        """The alert, or else the watch, which may lie beneath another status."""
        still_open = {episode.level: episode for episode in self.episodes if episode.is_open}
        return still_open.get(Status.ALERT) or still_open.get(Status.WATCH)


@dataclass(frozen=True)
class Outcome:
    """How the alerts served one engine whose remaining life is known."""

    engine: str
    warning_cycles: int | None  # from the raising of the open alert to failure
    false_alerts: int


@dataclass(frozen=True)
class Ageing:
    """How the fleet's recent flights have left what the detector knows. A sign that does not show is None or empty."""

    outside_domain: float | None  # their share
    noisier: tuple[tuple[str, float], ...]  # a feature, and its noise over that in training
    alerts_per_1000: float | None  # alerts that cleared by themselves, where that is above the model card's rate
