"""Recomputes a run from its own inputs and detector, and compares the result files with it."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from reportgen.assess.outcomes import outcome
from reportgen.assess.status import assess_engine
from reportgen.explainers import tolerances
from reportgen.explainers.game import Game
from reportgen.explainers.results import CycleExplanation
from reportgen.pipeline import result_files as files
from reportgen.pipeline.analysis import Engine
from reportgen.pipeline.journal import folder_of
from reportgen.pipeline.recording import RESULTS
from reportgen.pipeline.stored import StoredRun, open_run
from reportgen.pipeline.tasks import problem_of
from reportgen.review.results import Change
from reportgen.store.record import RECORD_NAME
from reportgen.store.tables import read_table
from reportgen.versions import library_versions

SCORE_TOLERANCE = 1e-4  # relative; for a score near zero, a hundredth of this times the threshold
RATE_TOLERANCE = 1e-3  # near-equal scores can swap places in average precision
CHECKS_MAY_DIFFER = 0.01  # share of the checks, or one check; one at the very edge can fall either way
# Shares of each check's limit, or of the figure where that is past it. One more round moves a figure by less.
FIGURE_TOLERANCES = {"shap_error": 0.75, "lime_r2": 0.5, "ig_residual": 1.0}
_SUM_TOLERANCE = 1e-5
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)

Arrays = Mapping[str, Any]
Explained = Mapping[str, Sequence[CycleExplanation]]


@dataclass(frozen=True)
class Replay:
    differences: tuple[tuple[str, str], ...]  # a file of the run, and the first way in which it differs
    summary: str


def replay_run(folder: Path) -> Replay:
    run = open_run(folder)
    differences: dict[str, str] = {}

    def compare(name: str, check: Callable[..., Iterator[str]], *arguments: object) -> None:
        try:
            if difference := next(check(run, folder / name, *arguments), None):
                differences[name] = difference
        except _UNREADABLE as error:
            differences[name] = f"is missing or cannot be read ({type(error).__name__})"

    compare(RESULTS + files.SCORES, _scores)
    explained: dict[str, Sequence[CycleExplanation]] = {}
    stored: dict[str, Arrays] = {}
    for engine, explanations in run.explain_flagged():
        explained[engine.id] = explanations
        compare(folder_of(engine) + files.EXPLANATIONS, _arrays, explanations, stored)
    if len(stored) == len(explained):  # else the sums have nothing to be compared with
        compare(RESULTS + files.ATTRIBUTIONS, _attributions, stored)
        compare(RESULTS + files.ENGINES, _engines, stored)
    compare(RESULTS + files.CHECKS, _checks, explained)
    compare(RESULTS + files.METRICS, _metrics)
    compare(RECORD_NAME, _record)
    return Replay(tuple(differences.items()), _summary(run, explained, not differences))


def _summary(run: StoredRun, explained: Explained, agrees: bool) -> str:
    engines = run.analysis.engines.values()
    scores = sum(int(np.isfinite(engine.scored.scores).sum()) for engine in engines)
    lines = [
        f"{'reproduced' if agrees else 'FAILED to reproduce'} the scores and flags ({scores:,}), "
        f"statuses ({len(engines):,}) and explained cycles ({sum(map(len, explained.values())):,}).",
        f"  Tolerances: scores {SCORE_TOLERANCE:.2%}; statuses exact; SHAP {tolerances.SHAP_STANDARD_ERRORS} standard "
        f"errors; Integrated Gradients {tolerances.IG_SHARE:.0%}; LIME {tolerances.LIME_SHARE:.0%}.",
    ]
    if others := [name for name, version in library_versions().items() if run.record.versions.get(name) != version]:
        lines.append(f"  The run used other versions of {', '.join(others)}; README.txt lists them.")
    return "\n".join(lines)


def _close(run: StoredRun, stored: Any, replayed: Any) -> Any:
    floor = SCORE_TOLERANCE * run.detector.threshold / 100
    return np.isclose(np.asarray(stored, float), np.asarray(replayed, float), SCORE_TOLERANCE, floor, equal_nan=True)


def _scores(run: StoredRun, path: Path) -> Iterator[str]:
    table = read_table(path)
    groups = dict(iter(table.groupby("engine", dropna=False)))
    if strangers := groups.keys() - run.analysis.engines.keys():
        yield f"has rows for engine {strangers.pop()!s}, which is not in the run"
    for engine in list(run.analysis.engines.values()):
        scored, rows = engine.scored, groups.get(engine.id, table[:0])
        has_score = np.isfinite(scored.scores)
        cycles, scores, flags = scored.history.cycles[has_score], scored.scores[has_score], scored.flagged[has_score]
        if not np.array_equal(rows["cycle"], cycles):
            yield f"has other cycles for engine {engine.id} than can be scored"
        stored, stored_flags = rows["score"].to_numpy(float), rows["flagged"].to_numpy(float)
        for row in np.flatnonzero(~_close(run, stored, scores)):
            yield f"gives engine {engine.id} at cycle {cycles[row]} score {stored[row]:.7g}, not {scores[row]:.7g}"
        either_way = _close(run, run.detector.threshold, scores) & np.isin(stored_flags, (0, 1))
        for row in np.flatnonzero((stored_flags != flags) & ~either_way):
            yield f"has the wrong flag for engine {engine.id} at cycle {cycles[row]}"
        watch = run.detector.watch_threshold
        if (stored_flags != flags).any() or ((stored > watch) != (scores > watch)).any():
            run.analysis.engines[engine.id] = _with_stored_scores(run, engine, stored, stored_flags)


def _with_stored_scores(run: StoredRun, engine: Engine, stored: Any, stored_flags: Any) -> Engine:
    """A score within tolerance fell on the other side of a threshold here. The replay goes on from the run's side."""
    scores, flags = engine.scored.scores.copy(), engine.scored.flagged.copy()
    has_score = np.isfinite(scores)
    scores[has_score], flags[has_score] = stored, stored_flags
    scored = replace(engine.scored, scores=scores, flagged=flags)
    assessment = assess_engine(scored, run.detector)
    return replace(engine, scored=scored, assessment=assessment, outcome=outcome(scored, assessment))


def _arrays(run: StoredRun, path: Path, replayed: Sequence[CycleExplanation], kept: dict[str, Arrays]) -> Iterator[str]:
    content = files.explanation_arrays(replayed)
    with np.load(io.BytesIO(content)) as archive:
        expected = dict(archive)
    with zipfile.ZipFile(path) as packed:
        members = packed.infolist()
    if sum(member.file_size for member in members) > 2 * len(content) or any(m.compress_type > 8 for m in members):
        yield "holds more than the engine's flagged cycles account for"
    with np.load(path, allow_pickle=False) as archive:
        stored = {name: archive[name] for name in expected}
    for name, values in expected.items():
        if stored[name].shape != values.shape or (name in ("cycles", "features") and (stored[name] != values).any()):
            yield f"has `{name}` for other cycles or features than the replay"
    kept[replayed[0].engine] = stored
    if not np.allclose(stored["windows"], expected["windows"], _SUM_TOLERANCE, _SUM_TOLERANCE):
        yield "has other windows than the inputs give"
    if not _close(run, stored["base_value"], expected["base_value"]):
        yield "has another base value than the reference windows give"
    for row, explanation in enumerate(replayed):
        one_cycle = {name: stored[name][row] for name in ("shap", "shap_stderr", "ig", "lime")}
        if names := tolerances.disagreements(one_cycle, explanation):
            yield f"is out of tolerance at cycle {explanation.cycle} in {', '.join(names)}"


def _attributions(run: StoredRun, path: Path, stored: Mapping[str, Arrays]) -> Iterator[str]:
    """The table must be the sums of the arrays, which were themselves compared with the replay."""
    table = read_table(path).set_index(["engine", "cycle", "method", "feature"])["value"]
    expected = {
        (engine, cycle, method, feature): (value, size)
        for engine, arrays in stored.items()
        for method in ("shap", "lime", "ig")
        for cycle, values in zip(arrays["cycles"].tolist(), arrays[method], strict=True)
        for size in [float(np.abs(values).sum())]
        for feature, value in zip(run.detector.features, np.atleast_2d(values).sum(axis=0).tolist(), strict=True)
    }
    found = dict(zip(table.index, table.astype(float), strict=True))
    if len(found) != len(table) or found.keys() != expected.keys():
        yield "has other rows than the flagged cycles call for"
    for key, (value, size) in expected.items():
        if not abs(found[key] - value) <= _SUM_TOLERANCE * size:
            yield f"gives engine {key[0]} at cycle {key[1]} the wrong {key[2]} value for {key[3]}"


def _checks(run: StoredRun, path: Path, explained: Explained) -> Iterator[str]:
    table = read_table(path).set_index(["engine", "cycle"])
    cycles = {(each.engine, each.cycle): each for explanations in explained.values() for each in explanations}
    if sorted(table.index) != sorted(cycles):
        yield "has other rows than the flagged cycles call for"
    replayed = [cycles[key] for key in table.index]
    for column in ("score", "base_value"):
        for row in np.flatnonzero(~_close(run, table[column], [getattr(each, column) for each in replayed])):
            yield f"gives engine {replayed[row].engine} at cycle {replayed[row].cycle} the wrong {column}"
    differing = sum(int((table[name] != [each.checks[name] for each in replayed]).sum()) for name in files.CHECK_NAMES)
    if differing > max(1, CHECKS_MAY_DIFFER * len(table) * len(files.CHECK_NAMES)):
        yield f"has another result than the replay for {differing:,} checks"
    for stored, each in zip(table.fillna({"clearing_features": ""}).to_dict("records"), replayed, strict=True):
        for column in (*_wrong_figures(stored, each), *_wrong_clearing(run, stored, each)):
            yield f"gives engine {each.engine} at cycle {each.cycle} the wrong {column}"


def _wrong_figures(row: Mapping[Any, Any], replayed: CycleExplanation) -> Iterator[str]:
    for column, error, method in (
        ("shap_error", row["shap_error"], replayed.shap),
        ("lime_r2", 1 - row["lime_r2"], replayed.lime),
        ("ig_residual", row["ig_residual"], replayed.ig),
    ):
        allowed = FIGURE_TOLERANCES[column] * max(method.tolerance, min(error, method.error))
        if not (error >= 0 and np.isclose(error, method.error, 0, allowed)):
            yield column


def _wrong_clearing(run: StoredRun, row: Mapping[Any, Any], replayed: CycleExplanation) -> Iterator[str]:
    """Where sensors nearly tie, the search may end on another set. It must then do what the table says."""
    text, score = row["clearing_features"], replayed.clearing.score_after
    if text != " ".join(replayed.clearing.features):
        restored = [f" {feature} " in f" {text} " for feature in replayed.features]
        score = Game(problem_of(run.detector), replayed.window).mean_scores(np.array([restored]))[0]
        is_known = sorted(text.split()) == sorted(" ".join(compress(replayed.features, restored)).split())
        if not (is_known and score <= run.detector.threshold * (1 + SCORE_TOLERANCE)):
            yield "clearing_features"
    if text and not _close(run, row["score_after_clearing"], score):
        yield "score_after_clearing"


def _engines(run: StoredRun, path: Path, stored: Mapping[str, Arrays]) -> Iterator[str]:
    changes = msgspec.convert(msgspec.to_builtins(run.record.changes), list[Change])
    expected = pd.read_csv(io.BytesIO(files.engine_table(run.analysis, {}, changes)), dtype=str, keep_default_na=False)
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    if table["engine"].tolist() != expected["engine"].tolist():
        yield "lists other engines than the run has"
    names = list(run.analysis.engines)
    for column in expected.columns.drop(["leading_feature", "report_failed"]):
        if column == "latest_score":
            same = _close(run, pd.to_numeric(table[column]), pd.to_numeric(expected[column]))
        else:
            same = table[column] == expected[column]
        for row in np.flatnonzero(~same):
            yield f"gives engine {names[row]} the {column} {table[column][row]!r}, not {expected[column][row]!r}"
    for name, feature in zip(names, read_table(path)["leading_feature"].fillna(""), strict=True):
        leader = run.detector.features[stored[name]["shap"][-1].sum(axis=0).argmax()] if name in stored else ""
        if feature != leader:
            yield f"gives engine {name} the leading_feature {feature!r}, not {leader!r}"


def _metrics(run: StoredRun, path: Path) -> Iterator[str]:
    content = files.metrics(run.analysis)
    if content is None:
        if path.exists():
            yield "gives detection figures, though the inputs have no remaining life"
        return
    stored = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
    for name, value in msgspec.json.decode(content).items():
        if not _same(stored[name], value):
            yield f"differs from the replay in {name}"


def _same(stored: Any, replayed: Any) -> bool:
    if isinstance(replayed, dict):
        return all(_same(stored[name], value) for name, value in replayed.items())
    if isinstance(replayed, list):
        return len(stored) == len(replayed) and all(map(_same, stored, replayed))
    return bool(abs(stored - replayed) <= RATE_TOLERANCE if isinstance(replayed, float) else stored == replayed)


def _record(run: StoredRun, path: Path) -> Iterator[str]:
    if run.record.detector_id != run.detector.id:
        yield "names another detector than the package holds"
    if sorted(engine.engine for engine in run.record.engines) != sorted(run.analysis.engines):
        yield "lists other engines than the inputs hold"
    for engine in run.record.engines:
        for field in ("status", "last_cycle", "onset_cycle", "flagged_cycles", "suspect_feature"):
            stored, replayed = getattr(engine, field), getattr(run.analysis.engines[engine.engine].assessment, field)
            if stored != replayed:
                yield f"gives engine {engine.engine} the {field} {stored}, not {replayed}"
    if run.record.simulated != run.fleet.simulated:
        yield "and the inputs disagree on whether the data is simulated"
