"""The model card: facts about a detector, as codes and numbers so that any language can word them."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import Literal

from reportgen.detector.life_model import ForecastFigures
from reportgen.detector.results import Detection
from reportgen.network.scorer import Score


class ThresholdRule(StrEnum):
    RECALL = "recall"  # the target is a recall on new engines
    FALSE_ALARM_RATE = "false_alarm_rate"  # the target is a rate on healthy engines that the network did not see
    MEAN_PLUS_SD = "mean_plus_sd"  # the target is the multiplier
    GIVEN = "given"


class CaveatKind(StrEnum):
    CONSTANT_OUTPUT = "constant_output"  # share: the output's variance over the input's
    ROUNDING_STEP = "rounding_step"  # share: the alarms whose largest error is this feature's rounding step
    REFITTED_SCALER = "refitted_scaler"  # the scaling only approximates a lost scaler
    MAY_HAVE_SEEN_ENGINES = "may_have_seen_engines"  # an imported model may have learnt from the engines of its figures
    SCALED_UNITS = "scaled_units"  # the data came scaled, with no scaler, so readings are not in physical units


@dataclass(frozen=True)
class Caveat:
    kind: CaveatKind
    feature: str | None = None
    share: float | None = None


@dataclass(frozen=True)
class SettingRange:
    setting: str
    low: float
    high: float


class LeftOutReason(StrEnum):
    CONSTANT = "constant"  # it moved by no more than its rounding step
    MOSTLY_EMPTY = "mostly_empty"
    NOT_AN_INPUT = "not_an_input"  # an imported model does not take it


@dataclass(frozen=True)
class LeftOut:
    """A sensor of the training data that has no part in the score, and is watched for a gross change only."""

    feature: str
    reason: LeftOutReason
    usual: tuple[float, float] | None = None  # the range of a constant one's training readings


@dataclass(frozen=True)
class ModelCard:
    recipe: Literal["default", "classic", "imported"]
    architecture: str  # "LSTM 16 → repeat → LSTM 16 → dense"
    parameters: int
    seed: int | None
    sources: dict[str, str]  # training file name → SHA-256
    simulated: bool
    histories: Literal["failed", "healthy", "unknown"]
    fitted_engines: tuple[str, ...]  # the network learnt from these; empty for an imported model
    held_out_engines: tuple[str, ...]  # the rest of the training data; empty for an imported model
    fingerprints: dict[str, str] = field(repr=False)  # training engine → fingerprint of its content
    domain: tuple[tuple[SettingRange, ...], ...]  # one entry for each operating condition
    threshold_rule: ThresholdRule
    threshold_target: float | None
    detection: Detection | None  # on the held-out engines; for an imported model, on all the training data
    no_network: Detection | None  # the same engines, scaling and threshold rule, scored by mean square alone
    caveats: tuple[Caveat, ...]
    fingerprint_features: tuple[str, ...] = ()  # the columns that the fingerprints cover
    left_out: tuple[LeftOut, ...] = ()
    trained_until: date | None = None  # it learnt from the reported fleet's own rows up to this date
    alerts_per_1000: float | None = None  # flights of the healthy training histories
    forecast: ForecastFigures | None = None  # out of fold
    score: Score = "mse"
