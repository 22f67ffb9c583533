"""Replay of what is concluded from the scores: engines.csv, events.csv, forecasts.csv, metrics.json and run.json."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from reportgen.assess.results import Status
from reportgen.detector.results import ScoredEngine
from reportgen.evidence.replay.comparison import Comparison, DifferenceError, read_cells, reading
from reportgen.pipeline import result_files as files
from reportgen.pipeline.recording import RESULTS
from reportgen.review.news import urgency
from reportgen.review.results import Standing
from reportgen.store.record import RECORD_NAME

RATE_TOLERANCE = 1e-3  # near-equal scores can swap places in average precision
FORECAST_TOLERANCE = 0.01  # relative, for figures over many forecasts that may each round either way
_TABLES = (files.ENGINES, files.EVENTS, files.FORECASTS)
_OF_THE_INPUTS = ["engine", "last_cycle", "last_date", "remaining_life"]  # the same under any rules
_OF_THE_RECORD = ["change", "acknowledged", "report_failed", "folder"]  # these need more than the package holds
_NOT_REPLAYED = [*_OF_THE_RECORD, "leading_feature"]  # which is compared with the explanations
_BY_RULES = ("by_engine", "forecast")  # in metrics.json
_MOST_NAMED = 20


def compare_findings(comparison: Comparison, scored: Mapping[str, ScoredEngine]) -> pd.DataFrame:
    """Returns the rows of engines.csv that the reports must agree with: the replay's or, by other rules, the run's."""
    analysis = comparison.analysis
    parts = files.table_parts(analysis, {})
    expected = {name: read_cells(io.BytesIO(b"".join(parts[name]))) for name in _TABLES}
    engines = expected[files.ENGINES]
    if comparison.has_other_rules:
        engines = _judged_by_other_rules(comparison, engines)
        analysis = replace(
            analysis, engines={n: replace(each, scored=scored[n]) for n, each in analysis.engines.items()}
        )
    else:
        for name, table in expected.items():
            with comparison.file(RESULTS + name) as path:
                _table(comparison, path, table)
    with comparison.file(RESULTS + files.METRICS) as path:
        _metrics(comparison, path, files.metrics(analysis))
    with comparison.file(RECORD_NAME):
        _record(comparison, engines)
    return engines


def as_cells(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Values as a result file words them."""
    return pd.DataFrame([{name: "" if value is None else str(value) for name, value in row.items()} for row in rows])


def _table(comparison: Comparison, path: Path, expected: pd.DataFrame) -> None:
    stored = read_cells(path, expected.columns)
    if stored["engine"].tolist() != expected["engine"].tolist():
        raise DifferenceError("has other rows than the replay")
    comparison.require_same(stored, expected, expected.columns.difference(_NOT_REPLAYED, sort=False))
    record = comparison.run.record
    if path.name == files.ENGINES and {each.engine for each in record.engines} == set(stored["engine"]):
        changes = {change.engine: change.kind for change in record.changes}
        recorded = as_cells(
            {
                "engine": each.engine,
                "change": changes.get(each.engine),
                "acknowledged": int(each.standing == Standing.IN_HAND),
                "report_failed": int(each.report_failed),
                "folder": each.folder,
            }
            for each in sorted(record.engines, key=lambda each: each.engine)
        )
        comparison.require_same(stored.sort_values("engine"), recorded, _OF_THE_RECORD)


def _judged_by_other_rules(comparison: Comparison, replayed: pd.DataFrame) -> pd.DataFrame:
    with comparison.file(RESULTS + files.ENGINES) as path:
        stored = read_cells(path, [*_OF_THE_INPUTS, "status"])
        if stored["engine"].tolist() != replayed["engine"].tolist() or not set(stored["status"]) <= set(Status):
            raise DifferenceError("has other rows than the replay")
        comparison.require_same(stored, replayed, _OF_THE_INPUTS)
        pairs = zip(stored["engine"], stored["status"], replayed["status"], strict=True)
        others = sorted((urgency(Status(now)), name, then, now) for name, then, now in pairs if then != now)
        comparison.remarks.append(f"By this release's rules, {len(others):,} of {len(stored):,} statuses would differ.")
        comparison.remarks += [
            f"  Engine {name}: {then} then, {now} now" for _, name, then, now in others[:_MOST_NAMED]
        ]
        return stored
    return replayed


def _metrics(comparison: Comparison, path: Path, content: bytes | None) -> None:
    if content is None:
        if path.exists():
            raise DifferenceError("gives figures, though the inputs have no remaining life")
        return
    with reading(msgspec.DecodeError):
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
    for name, value in msgspec.json.decode(content).items():
        share = FORECAST_TOLERANCE if name == "forecast" else 0
        if not (comparison.has_other_rules and name in _BY_RULES) and not _same(stored.get(name), value, share):
            raise DifferenceError(f"differs from the replay in {name}")


def _same(stored: Any, replayed: Any, share: float) -> bool:
    match stored, replayed:
        case dict(), dict():
            return all(_same(stored.get(name), value, share) for name, value in replayed.items())
        case list(), list():
            return len(stored) == len(replayed) and all(
                _same(*pair, share) for pair in zip(stored, replayed, strict=True)
            )
        case int() | float(), float():
            return bool(abs(stored - replayed) <= RATE_TOLERANCE + share * abs(replayed))
    return bool(stored == replayed)


def _record(comparison: Comparison, engines: pd.DataFrame) -> None:
    run = comparison.run
    if run.record.detector_id != run.detector.id:
        raise DifferenceError("names another detector than the package holds")
    if run.record.simulated != run.fleet.simulated:
        raise DifferenceError("and the inputs disagree on whether the data is simulated")
    if sorted(each.engine for each in run.record.engines) != sorted(engines["engine"]):
        raise DifferenceError("lists other engines than the inputs hold")
    recorded = as_cells(map(vars, run.record.engines)).sort_values("engine")
    columns = recorded.columns.intersection(engines.columns).difference(_NOT_REPLAYED, sort=False)
    comparison.require_same(recorded, engines.sort_values("engine"), columns)
