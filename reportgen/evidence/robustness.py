"""How a run's findings stand up to more noise and to the loss of a sensor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import Status
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import Detector
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import rescore, windows_at
from reportgen.explainers.seeding import rng_for
from reportgen.fleet.history import Catalogue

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
    """The sensor goes on reading its healthy value, which is how a loss could go unnoticed."""

    feature: str
    flags_kept: float


@dataclass(frozen=True)
class Robustness:
    engines: int
    alerts: int
    flags: int
    noise: tuple[NoiseTrial, ...]
    lost_sensors: tuple[SensorTrial, ...]  # the most harmful first; empty when nothing is flagged


def measure_robustness(detector: Detector, scored: Sequence[ScoredEngine], catalogue: Catalogue) -> Robustness | None:
    """On a seeded sample of the engines that have scores; None when none has."""
    usable = [engine for engine in scored if np.isfinite(engine.scores).any()]
    if not usable:
        return None
    sample = [usable[index] for index in sorted(np.random.default_rng(0).permutation(len(usable))[:MAX_ENGINES])]
    sensors = [index for index, name in enumerate(detector.features) if not catalogue[name].is_setting]
    statuses = [assess_engine(engine, detector).status for engine in sample]
    flagged = [engine for engine in sample if engine.flagged.any()]
    lost = [_without_sensor(detector, flagged, column) for column in sensors] if flagged else []
    return Robustness(
        engines=len(sample),
        alerts=statuses.count(Status.ALERT),
        flags=sum(int(engine.flagged.sum()) for engine in sample),
        noise=tuple(_with_noise(detector, sample, statuses, sensors, level) for level in NOISE_LEVELS),
        lost_sensors=tuple(sorted(lost, key=lambda trial: trial.flags_kept)),
    )


def _with_noise(
    detector: Detector, engines: Sequence[ScoredEngine], statuses: Sequence[Status], sensors: list[int], level: float
) -> NoiseTrial:
    noisy = []
    for engine in engines:
        draws = rng_for(engine.history.engine, 0, "noise").standard_normal(engine.readings.shape)
        # A sensor that never varies has no noise to scale.
        varies = np.nan_to_num(np.diff(engine.readings - engine.healthy, axis=0)).any(axis=0)
        spread = np.nan_to_num(detector.healthy.noise[engine.condition]) * varies
        readings = engine.readings.copy()
        readings[:, sensors] += (level * spread * draws)[:, sensors]
        noisy.append(rescore(detector, engine, readings))
    pairs = list(zip(statuses, (assess_engine(engine, detector).status for engine in noisy), strict=True))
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


def _without_sensor(detector: Detector, engines: Sequence[ScoredEngine], column: int) -> SensorTrial:
    """Only the flagged windows are scored again, with the engine's baseline as it was before the loss."""
    kept = []
    for engine in engines:
        inputs = engine.inputs.copy()
        gain = detector.scaling.gain[engine.condition, column]
        inputs[:, column] -= (engine.readings[:, column] - engine.healthy[:, column]) * gain
        windows = windows_at(inputs, np.flatnonzero(engine.flagged), engine.window)
        kept.append(detector.scorer.scores(windows) > detector.threshold)
    return SensorTrial(detector.features[column], float(np.concatenate(kept).mean()))
