"""The figures of the evidence dossier: measures a finished run against its limits."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

import msgspec
import numpy as np

from reportgen.assess.results import Status
from reportgen.detector.card import ModelCard
from reportgen.detector.fingerprints import shared_engines
from reportgen.detector.life_model import ForecastFigures
from reportgen.detector.results import Detection, Unscored
from reportgen.evidence.limits import is_met
from reportgen.evidence.robustness import JUDGED_NOISE_LEVEL, Robustness, measure_robustness
from reportgen.evidence.validity import Confirmation, Validity, summarise_checks
from reportgen.fleet.history import LogEntry
from reportgen.pipeline.recording import RunResult
from reportgen.pipeline.stored import StoredRun

FORMAT_VERSION = 2
_MOST_DECIMALS = 8


@dataclass(frozen=True)
class Independence:
    result: Literal["independent", "shared", "unknown"]
    shared: tuple[tuple[str, str], ...]  # an engine of the run, and the training engine it has readings in common with
    split_twins: tuple[tuple[str, str], ...]  # a held-out engine, and the fitted engine it has readings in common with


@dataclass(frozen=True)
class Verdict:
    name: str
    limit: float
    measured: float | None
    met: bool | None  # None when it could not be measured

    @property
    def decimals(self) -> int:
        """Enough to print the limit as it was given, and to tell a failing value from it."""
        for decimals in range(4, _MOST_DECIMALS):
            looks_met = self.measured is not None and round(self.measured, decimals) == self.limit
            if round(self.limit, decimals) == self.limit and (self.met or not looks_met):
                return decimals
        return _MOST_DECIMALS


@dataclass(frozen=True)
class Figures:
    """Every number that the dossier adds to the run's own; the package holds it as `dossier.json`."""

    format_version: int
    run_id: str
    simulated: bool
    statuses: dict[str, int]
    cycles: dict[str, int]  # "scored", or why not
    independence: Independence
    detection: Detection | None
    forecast: ForecastFigures | None
    log: tuple[tuple[str, LogEntry], ...]  # an engine and an entry of the engineers' log, the latest first
    validity: Validity | None
    confirmation: Confirmation | None
    robustness: Robustness | None
    limits: tuple[Verdict, ...] = ()


def measure(run: StoredRun, confirmation: Callable[[], Confirmation | None]) -> Figures:
    scored = [engine.scored for engine in run.analysis.engines.values()]
    statuses = Counter(engine.status for engine in run.record.engines)
    reasons = np.bincount(np.concatenate([engine.unscored for engine in scored]), minlength=len(Unscored))
    # Not computed afresh: on another processor or release, the dossier could then contradict the run's reports.
    metrics = RunResult(run.folder, run.record).metrics or {}
    log = [(history.engine, entry) for history in run.fleet.histories for entry in reversed(history.log)]
    figures = Figures(
        format_version=FORMAT_VERSION,
        run_id=run.record.run_id,
        simulated=run.record.simulated,
        statuses={status.value: statuses[status] for status in Status},
        cycles={reason.name.lower(): int(reasons[reason]) for reason in Unscored},
        independence=_independence(run),
        detection=_detection(metrics),
        forecast=msgspec.convert(metrics.get("forecast"), ForecastFigures | None),
        log=tuple(sorted(log, key=lambda pair: pair[1].day or date.min, reverse=True)),
        validity=summarise_checks(run),
        robustness=measure_robustness(run.detector, scored, run.fleet),
        confirmation=confirmation(),  # last, since it waits
    )
    measures = _measures(figures, run.detector.card)
    verdicts = tuple(
        Verdict(name, limit, measures.get(name.partition("_")[2]), is_met(name, limit, measures))
        for name, limit in (run.record.settings.limits or {}).items()
    )
    return replace(figures, limits=verdicts)


def _detection(stored: dict[str, Any]) -> Detection | None:
    if "intervals" not in stored:
        return None
    rates = {
        name: {"value": stored[name], "low": low, "high": high} for name, (low, high) in stored["intervals"].items()
    }
    return msgspec.convert(stored | rates, Detection)


def _independence(run: StoredRun) -> Independence:
    card = run.detector.card
    pairs = shared_engines(card, run.fleet)
    if card.trained_until:  # gaps can hide these from the fingerprints
        pairs += [(each.engine, each.engine) for each in run.fleet.histories if each.engine in card.fingerprints]
    shared = tuple(dict.fromkeys(pairs))
    owners = {mark: engine for engine in card.fitted_engines for mark in card.fingerprints.get(engine, "").split()}
    marks = ((engine, mark) for engine in card.held_out_engines for mark in card.fingerprints.get(engine, "").split())
    twins = tuple(dict.fromkeys((engine, owners[mark]) for engine, mark in marks if mark in owners))
    if shared or twins:
        return Independence("shared", shared, twins)
    # Scaled readings would not match the training engines' even if they came from the same engines.
    return Independence("unknown" if card.recipe == "imported" or run.record.settings.scaled else "independent", (), ())


def _measures(figures: Figures, card: ModelCard) -> dict[str, float]:
    """Those that could be taken, by the names that limits use."""
    engines = sum(figures.statuses.values())
    measures = {"not_assessed": figures.statuses[Status.NOT_ASSESSED] / engines}
    independence = figures.independence
    held_out = card.detection if card.held_out_engines and not independence.split_twins else None
    for prefix, detection in (("", figures.detection), ("held_out_", held_out)):
        for name in ("recall", "precision", "f1", "false_alarm_rate", "average_precision"):
            if detection and (estimate := getattr(detection, name)):
                measures[prefix + name] = estimate.value
    for prefix, forecast in (
        ("", figures.forecast),
        ("held_out_", None if independence.split_twins else card.forecast),
    ):
        if forecast:
            overall = forecast.overall
            found = {
                "rmse": overall.rmse,
                "score": overall.nasa_score,
                "coverage": overall.coverage,
                "width": overall.width,
            }
            measures |= {f"{prefix}forecast_{name}": value for name, value in found.items() if value is not None}
    if card.alerts_per_1000 is not None:
        measures["training_alerts_per_1000"] = card.alerts_per_1000
    if independence.shared or independence.result == "independent":
        measures["shared_engines"] = len(dict(independence.shared)) / engines
    if figures.validity:
        measures["checks_passed"] = figures.validity.share_passed
    if figures.confirmation:
        measures["shap_difference"] = figures.confirmation.distance
    if robustness := figures.robustness:
        judged = next(trial for trial in robustness.noise if trial.level == JUDGED_NOISE_LEVEL)
        measures["statuses_kept_with_noise"] = judged.statuses_kept
        if robustness.lost_sensors:
            measures["flags_kept_without_sensor"] = robustness.lost_sensors[0].flags_kept
    return measures
