"""How a run's findings stand up to more noise and to the loss of a sensor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import Status
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import Detector
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import rescore
from reportgen.explainers.seeding import rng_for
from reportgen.fleet.history import Fleet

NOISE_LEVELS = (0.25, 0.5, 1.0)  # in standard deviations of each sensor's healthy readings
JUDGED_NOISE_LEVEL = 0.5
MAX_ENGINES = 100


@dataclass(frozen=True)
class NoiseTrial:
    level: float
    statuses_kept: float  # share of engines
    alerts_kept: int
    new_alerts: int
    flags_kept: float | None  # share of the flagged cycles; None when there are none
    new_flags: float | None  # share of the unflagged cycles


@dataclass(frozen=True)
class SensorTrial:
    """The sensor goes on reading its healthy value, in every phase, which is how a loss could go unnoticed."""

    feature: str
    flags_kept: float


@dataclass(frozen=True)
class Robustness:
    engines: int
    alerts: int
    flags: int
    noise: tuple[NoiseTrial, ...]
    lost_sensors: tuple[SensorTrial, ...]  # the most harmful first; empty when nothing is flagged


def measure_robustness(detector: Detector, scored: Sequence[ScoredEngine], fleet: Fleet) -> Robustness | None:
    """On a seeded sample of the engines that have scores; None when none has."""
    usable = [engine for engine in scored if np.isfinite(engine.scores).any()]
    if not usable:
        return None
    sample = [usable[index] for index in sorted(np.random.default_rng(0).permutation(len(usable))[:MAX_ENGINES])]
    sensors: dict[str, list[int]] = {}
    for column, feature in enumerate(map(fleet.catalogue.__getitem__, detector.features)):
        if not feature.is_setting:
            sensors.setdefault(feature.sensor, []).append(column)
    columns = [column for own in sensors.values() for column in own]

    def statuses_of(engines: Sequence[ScoredEngine]) -> list[Status]:
        return [assess_engine(engine, detector).status for engine in engines]

    statuses, trials = statuses_of(sample), []
    for level in NOISE_LEVELS:
        noisy = [_with_noise(detector, engine, columns, level) for engine in sample]
        trials.append(_trial(level, sample, noisy, list(zip(statuses, statuses_of(noisy), strict=True))))
    flagged = [engine for engine in sample if engine.flagged.any()]
    lost = [SensorTrial(name, _kept_without(detector, flagged, own)) for name, own in sensors.items() if flagged]
    return Robustness(
        engines=len(sample),
        alerts=statuses.count(Status.ALERT),
        flags=sum(int(engine.flagged.sum()) for engine in sample),
        noise=tuple(trials),
        lost_sensors=tuple(sorted(lost, key=lambda trial: trial.flags_kept)),
    )


def _with_noise(detector: Detector, engine: ScoredEngine, columns: list[int], level: float) -> ScoredEngine:
    draws = rng_for(engine.history.engine, 0, "noise").standard_normal(engine.readings.shape)
    # A sensor that never varies has no noise to scale.
    varies = np.nan_to_num(np.diff(engine.readings - engine.expected, axis=0)).any(axis=0)
    readings = engine.readings.copy()
    readings[:, columns] += (level * np.nan_to_num(engine.noise) * varies * draws)[:, columns]
    return rescore(detector, engine, readings)


def _trial(
    level: float, engines: Sequence[ScoredEngine], noisy: Sequence[ScoredEngine], pairs: list[tuple[Status, Status]]
) -> NoiseTrial:
    has_score = np.concatenate([np.isfinite(engine.scores) for engine in engines])
    before = np.concatenate([engine.flagged for engine in engines])[has_score]
    after = np.concatenate([engine.flagged for engine in noisy])[has_score]
    return NoiseTrial(
        level=level,
        statuses_kept=sum(old is new for old, new in pairs) / len(pairs),
        alerts_kept=pairs.count((Status.ALERT, Status.ALERT)),
        new_alerts=sum(new is Status.ALERT and old is not new for old, new in pairs),
        flags_kept=float(after[before].mean()) if before.any() else None,
        new_flags=float(after[~before].mean()) if not before.all() else None,
    )


def _kept_without(detector: Detector, engines: Sequence[ScoredEngine], columns: list[int]) -> float:
    kept = []
    for engine in engines:
        readings = engine.readings.copy()
        readings[:, columns] = np.where(np.isnan(readings), np.nan, engine.healthy)[:, columns]
        kept.append(rescore(detector, engine, readings).flagged[engine.flagged])
    return float(np.concatenate(kept).mean())
