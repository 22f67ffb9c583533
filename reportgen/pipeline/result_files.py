"""The machine-readable files of a run. Rows are made engine by engine, for the run's files and the attachments."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from reportgen.detector.results import Unscored
from reportgen.explainers.results import CycleExplanation
from reportgen.pipeline.analysis import Analysis, Engine
from reportgen.review.results import Change
from reportgen.store.record import encode_json
from reportgen.store.tables import csv_lines, guard

SCORES, ENGINES, ATTRIBUTIONS, CHECKS = "scores.csv", "engines.csv", "attributions.csv", "checks.csv"
METRICS, EXPLANATIONS = "metrics.json", "explanations.npz"
CHECK_NAMES = ("shap_precision", "lime_fit", "ig_completeness", "agreement", "deletion", "clearing")
_COLUMNS = {
    SCORES: ("engine", "cycle", "score", "flagged"),
    ATTRIBUTIONS: ("engine", "cycle", "method", "feature", "value", "stderr"),
    CHECKS: (
        "engine", "cycle", "score", "base_value", *CHECK_NAMES,
        "shap_error", "lime_r2", "ig_residual", "clearing_features", "score_after_clearing",
    ),
    ENGINES: (
        "engine", "status", "last_cycle", "leading_feature", "suspect_feature", "latest_score", "flagged_cycles",
        "onset_cycle", "onset_date", "last_date", "trend", "pattern", "unscored_reason", "baseline", "change",
        "remaining_life", "warning_cycles", "false_alerts", "report_failed", "folder",
    ),
}  # fmt: skip
HEADERS = {name: csv_lines([columns]) for name, columns in _COLUMNS.items()}


@dataclass(frozen=True)
class EngineWork:
    """What explaining and rendering one engine left for the fleet's files."""

    leaders_by_cycle: tuple[tuple[int, tuple[str, ...]], ...] = ()
    failed_checks: dict[str, int] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # path in the run → SHA-256
    failure: str | None = None

    @property
    def leading_features(self) -> tuple[str, ...]:
        return self.leaders_by_cycle[-1][1] if self.leaders_by_cycle else ()


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.9g}"


def score_rows(engine: Engine) -> bytes:
    scored = engine.scored
    rows = np.isfinite(scored.scores)
    scores = map(_number, scored.scores[rows].tolist())
    flags = scored.flagged[rows].astype(int).tolist()
    return csv_lines(zip(repeat(guard(engine.id)), scored.history.cycles[rows].tolist(), scores, flags, strict=False))


def attribution_rows(explanations: Sequence[CycleExplanation]) -> bytes:
    return csv_lines(row for explanation in explanations for row in _attributions(explanation))


def _attributions(explanation: CycleExplanation) -> Iterator[tuple[object, ...]]:
    engine, features = guard(explanation.engine), [guard(feature) for feature in explanation.features]
    for method in (explanation.shap, explanation.lime, explanation.ig):
        errors = repeat(None) if method.feature_stderr is None else method.feature_stderr.tolist()
        for feature, value, error in zip(features, method.by_feature.tolist(), errors, strict=False):
            yield engine, explanation.cycle, method.method, feature, _number(value), _number(error)


def check_rows(explanations: Sequence[CycleExplanation]) -> bytes:
    return csv_lines(
        (
            guard(each.engine),
            each.cycle,
            *map(_number, (each.score, each.base_value)),
            *(int(each.checks[name]) for name in CHECK_NAMES),
            *map(_number, (each.shap.error, 1 - each.lime.error, each.ig.error)),
            guard(" ".join(each.clearing.features)),
            _number(each.clearing.score_after),
        )
        for each in explanations
    )


def explanation_arrays(explanations: Sequence[CycleExplanation]) -> bytes:
    buffer = io.BytesIO()
    np.savez(
        buffer,
        cycles=np.array([each.cycle for each in explanations]),
        features=np.array(explanations[0].features),
        windows=np.array([each.window for each in explanations]),
        shap=np.array([each.shap.cells for each in explanations]),
        shap_stderr=np.array([each.shap.cell_stderr for each in explanations]),
        ig=np.array([each.ig.cells for each in explanations]),
        lime=np.array([each.lime.by_feature for each in explanations]),
        base_value=explanations[0].base_value,
    )
    return buffer.getvalue()


def engine_table(analysis: Analysis, work: Mapping[str, EngineWork], changes: Sequence[Change]) -> bytes:
    changed = {change.engine: change for change in changes}
    rows = (
        _engine_row(each, work.get(each.id, EngineWork()), changed.get(each.id)) for each in analysis.engines.values()
    )
    return HEADERS[ENGINES] + csv_lines(rows)


def _engine_row(engine: Engine, work: EngineWork, change: Change | None) -> tuple[object, ...]:
    found, outcome = engine.assessment, engine.outcome
    return (
        guard(engine.id),
        found.status,
        found.last_cycle,
        guard(next(iter(work.leading_features), "")),
        guard(found.suspect_feature or ""),
        _number(found.latest_score),
        found.flagged_cycles,
        found.onset_cycle,
        found.onset_date,
        found.last_date,
        found.trend,
        found.pattern,
        "" if found.unscored == Unscored.SCORED else found.unscored.name.lower(),
        "own" if engine.scored.own_baseline else "fleet",
        change and change.kind,
        engine.scored.history.remaining_life,
        outcome and outcome.warning_cycles,
        outcome and outcome.false_alerts,
        int(work.failure is not None),
        engine.folder,
    )


def metrics(analysis: Analysis) -> bytes | None:
    """Counts and rates as plain numbers, with each rate's 95% interval beside them."""
    if analysis.detection is None:
        return None
    figures = vars(analysis.detection)
    counts = {name: value for name, value in figures.items() if isinstance(value, int)}
    rates = {name: value for name, value in figures.items() if name not in counts}
    return encode_json(
        {
            "simulated": analysis.fleet.simulated,
            "threshold": analysis.detector.threshold,
            **counts,
            **{name: rate and rate.value for name, rate in rates.items()},
            "intervals": {name: (rate.low, rate.high) for name, rate in rates.items() if rate},
            "by_engine": [engine.outcome for engine in analysis.engines.values() if engine.outcome],
        }
    )
