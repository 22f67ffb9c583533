"""The machine-readable files of a run. Rows are made engine by engine, for the run's files and the attachments."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat

import numpy as np

from reportgen.detector.results import Unscored
from reportgen.explainers import storing
from reportgen.explainers.results import CycleExplanation
from reportgen.explainers.storing import CHECK_NAMES, FIGURE_COLUMNS
from reportgen.fleet.history import Catalogue
from reportgen.forecast.figures import judge
from reportgen.pipeline.results import Analysis, Engine
from reportgen.review.results import Standing
from reportgen.store.record import encode_json
from reportgen.store.tables import csv_lines, guard, number_lines

SCORES, ENGINES, ATTRIBUTIONS, CHECKS = "scores.csv", "engines.csv", "attributions.csv", "checks.csv"
EVENTS, FORECASTS, METRICS, EXPLANATIONS = "events.csv", "forecasts.csv", "metrics.json", "explanations.npz"
_COLUMNS = {
    SCORES: ("engine", "cycle", "score", "flagged"),
    FORECASTS: ("engine", "cycle", "cycles_left", "low", "high"),
    EVENTS: ("engine", "kind", "first_cycle", "raised_cycle", "last_cycle", "feature", "phase", "size"),
    ATTRIBUTIONS: ("engine", "cycle", "method", "feature", "value", "stderr", "phase"),
    CHECKS: (
        "engine", "cycle", "score", "base_value", *CHECK_NAMES, *FIGURE_COLUMNS,
        "clearing_features", "score_after_clearing",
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
    def leading_feature(self) -> str | None:
        return self.leaders_by_cycle[-1][1][0] if self.leaders_by_cycle else None


def table_parts(analysis: Analysis, work: Mapping[str, EngineWork]) -> dict[str, Iterable[bytes]]:
    """The files that need no explanation, each in parts that are made as they are written."""
    engines, catalogue = analysis.engines.values(), analysis.fleet.catalogue
    rows = {
        SCORES: map(score_rows, engines),
        FORECASTS: map(_forecast_rows, engines),
        EVENTS: (csv_lines(_events(engine, catalogue)) for engine in engines),
    }
    files: dict[str, Iterable[bytes]] = {name: chain([HEADERS[name]], parts) for name, parts in rows.items()}
    files[ENGINES] = [engine_table(analysis, work)]
    return files | ({METRICS: [figures]} if (figures := metrics(analysis)) else {})


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.9g}"


def _sensor_and_phase(catalogue: Catalogue, column: str | None) -> tuple[str, str]:
    return ("", "") if column is None else (guard(catalogue[column].sensor), guard(catalogue[column].phase or ""))


def score_rows(engine: Engine) -> bytes:
    scored = engine.scored
    rows = np.isfinite(scored.scores)
    return number_lines(engine.id, scored.history.cycles[rows], scored.scores[rows], scored.flagged[rows])


def _forecast_rows(engine: Engine) -> bytes:
    track = engine.forecast.track
    return number_lines(engine.id, track.cycles, track.left, track.low, track.high) if track else b""


def _events(engine: Engine, catalogue: Catalogue) -> Iterator[tuple[object, ...]]:
    for event in engine.assessment.events:
        span = (guard(engine.id), event.kind, event.first_cycle, event.raised_cycle, event.last_cycle)
        moves = [
            (
                *_sensor_and_phase(catalogue, move.feature),
                _number(move.size) if move.size or event.limit is not None else "",
            )
            for move in event.moves
        ]
        yield from ((*span, *move) for move in moves or [("", "", "")])


def attribution_rows(explanations: Sequence[CycleExplanation], catalogue: Catalogue) -> bytes:
    engine = guard(explanations[0].engine)
    names = [_sensor_and_phase(catalogue, column) for column in explanations[0].features]
    return csv_lines(
        (engine, explanation.cycle, method, sensor, _number(value), _number(error), phase)
        for explanation in explanations
        for method, found in explanation.attributions.items()
        for (sensor, phase), value, error in zip(
            names,
            found.by_feature.tolist(),
            repeat(None) if found.feature_stderr is None else found.feature_stderr.tolist(),
            strict=False,
        )
    )


def check_rows(explanations: Sequence[CycleExplanation]) -> bytes:
    return csv_lines(
        (
            guard(each.engine),
            each.cycle,
            *map(_number, (each.score, each.base_value)),
            *map(int, each.checks.values()),
            *map(_number, storing.figures(each)),
            guard(" ".join(each.clearing.features)),
            _number(each.clearing.score_after),
        )
        for each in explanations
    )


def explanation_arrays(explanations: Sequence[CycleExplanation]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **storing.arrays(explanations))
    return buffer.getvalue()


def engine_table(analysis: Analysis, work: Mapping[str, EngineWork]) -> bytes:
    rows = [_engine_row(analysis, each, work.get(each.id, EngineWork())) for each in analysis.engines.values()]
    return csv_lines([list(rows[0]), *(list(row.values()) for row in rows)])


def _engine_row(analysis: Analysis, engine: Engine, work: EngineWork) -> dict[str, object]:
    found, outcome, forecast = engine.assessment, engine.outcome, engine.forecast
    change, fitting = analysis.change_of.get(engine.id), engine.scored.history.fitting_at(found.last_cycle)
    return {
        "engine": guard(engine.id),
        "status": found.status,
        "last_cycle": found.last_cycle,
        "leading_feature": guard(work.leading_feature or ""),
        "suspect_feature": _sensor_and_phase(analysis.fleet.catalogue, found.suspect_feature)[0],
        "latest_score": _number(found.latest_score),
        "flagged_cycles": found.flagged_cycles,
        "onset_cycle": found.onset_cycle,
        "onset_date": found.onset_date,
        "last_date": found.last_date,
        "trend": found.trend,
        "pattern": found.pattern,
        "unscored_reason": "" if found.unscored == Unscored.SCORED else found.unscored.name.lower(),
        "baseline": "own" if engine.scored.own_baseline else "fleet",
        "change": change and change.kind,
        "remaining_life": engine.scored.history.remaining_life,
        "warning_cycles": outcome and outcome.warning_cycles,
        "false_alerts": outcome and outcome.false_alerts,
        "report_failed": int(work.failure is not None),
        "folder": engine.folder,
        "reason": found.reason,
        "tail": fitting and guard(fitting.tail or ""),
        "position": fitting and guard(fitting.position or ""),
        "acknowledged": int(engine.handling.standing is Standing.IN_HAND),
        "cycles_left": forecast.cycles_left,
        "cycles_left_low": forecast.low,
        "cycles_left_high": forecast.high,
        "due_date": forecast.due_date,
    }


def metrics(analysis: Analysis) -> bytes | None:
    """Counts and rates as plain numbers, with each rate's 95% interval beside them."""
    if analysis.detection is None:
        return None
    figures, engines = vars(analysis.detection), analysis.engines.values()
    counts = {name: value for name, value in figures.items() if isinstance(value, int)}
    rates = {name: value for name, value in figures.items() if name not in counts}
    forecast = judge([(engine.scored.history, engine.forecast) for engine in engines])
    return encode_json(
        {
            "simulated": analysis.fleet.simulated,
            "threshold": analysis.detector.threshold,
            **counts,
            **{name: rate and rate.value for name, rate in rates.items()},
            "intervals": {name: (rate.low, rate.high) for name, rate in rates.items() if rate},
            "by_engine": [engine.outcome for engine in engines if engine.outcome],
            **({"forecast": forecast} if forecast else {}),
        }
    )
