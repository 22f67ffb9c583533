"""Replay of explanations.npz, attributions.csv and checks.csv."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.detector.results import ScoredEngine
from reportgen.evidence.replay.comparison import SCORE_TOLERANCE, Comparison, DifferenceError, read_cells, reading
from reportgen.explainers import storing, tolerances
from reportgen.explainers.game import Game
from reportgen.explainers.methods import EXPLAINERS
from reportgen.explainers.ranking import leading_sensors
from reportgen.explainers.results import CycleExplanation
from reportgen.pipeline import result_files as files
from reportgen.pipeline.recording import RESULTS

CHECKS_MAY_DIFFER = 0.01  # share of the checks, or one check; one at the very edge can fall either way
_SUM_TOLERANCE = 1e-5
_HEADER_BYTES = 1024  # more than any array's in a .npz

Arrays = Mapping[str, Any]


def compare_explanations(comparison: Comparison, scored: Mapping[str, ScoredEngine]) -> int:
    """Explains every cycle that the run flagged and could explain, and returns their number."""
    run = comparison.run
    paths = {each.engine: f"engines/{each.folder}/{files.EXPLANATIONS}" for each in run.record.engines}
    failed = {each.engine for each in run.record.engines if each.report_failed}
    cycles = {
        name: engine.history.cycles[engine.flagged].tolist()
        for name, engine in scored.items()
        if engine.flagged.any() and name in paths and (name not in failed or paths[name] in run.record.outputs)
    }
    explained, stored = dict(run.explain(cycles)), {}
    for name, explanations in explained.items():
        with comparison.file(paths[name]) as path:
            stored[name] = _arrays(comparison, path, explanations)
    if len(stored) == len(explained):  # else these tables have nothing to be compared with
        with comparison.file(RESULTS + files.ATTRIBUTIONS) as path:
            _attributions(comparison, path, stored)
        with comparison.file(RESULTS + files.ENGINES) as path:
            _leaders(comparison, path, explained, stored)
        with comparison.file(RESULTS + files.CHECKS) as path:
            _checks(comparison, path, explained, stored)
    return sum(map(len, explained.values()))


def _arrays(comparison: Comparison, path: Path, replayed: Sequence[CycleExplanation]) -> Arrays:
    expected = {name: np.asarray(values) for name, values in storing.arrays(replayed).items()}
    with reading(NotImplementedError, RuntimeError), zipfile.ZipFile(path) as packed:
        members, most = packed.infolist(), 2 * sum(values.nbytes + _HEADER_BYTES for values in expected.values())
        if sum(member.file_size for member in members) > most or any(member.compress_type > 8 for member in members):
            raise DifferenceError("holds more than the engine's flagged cycles account for")
        with np.load(path, allow_pickle=False) as archive:
            stored = {name: np.asarray(archive[name]) for name in expected}
    for name, values in expected.items():
        is_alike = (stored[name].shape, stored[name].dtype.kind) == (values.shape, values.dtype.kind)
        if not is_alike or (name in ("cycles", "features") and (stored[name] != values).any()):
            raise DifferenceError(f"has `{name}` for other cycles or features than the replay")
    if not np.allclose(stored["windows"], expected["windows"], _SUM_TOLERANCE, _SUM_TOLERANCE):
        raise DifferenceError("has other windows than the inputs give")
    if not comparison.close(stored["base_value"], expected["base_value"]):
        raise DifferenceError("has another base value than the reference windows give")
    for row, each in enumerate(replayed):
        if names := tolerances.disagreements(_row_of(stored, row, each), each):
            raise DifferenceError(f"is out of tolerance at cycle {each.cycle} in {', '.join(names)}")
    return stored


def _row_of(stored: Arrays, row: int, replayed: CycleExplanation) -> Arrays:
    return {name: stored[name][row] for name in storing.method_arrays(replayed)}


def _attributions(comparison: Comparison, path: Path, stored: Mapping[str, Arrays]) -> None:
    """The table must be the sums of the arrays, which were themselves compared with the replay."""
    table = read_cells(path, ["engine", "method", "feature"], ["cycle", "value"])
    # Format 1 has no phase.
    keys = table.reindex(columns=["engine", "cycle", "method", "feature", "phase"], fill_value="")
    found = dict(zip(keys.itertuples(index=False, name=None), table["value"], strict=True))
    features = [comparison.run.context.catalogue[name] for name in comparison.run.detector.features]
    expected = {
        (engine, cycle, explainer.method, feature.sensor, feature.phase or ""): (value, size)
        for engine, arrays in stored.items()
        for explainer in EXPLAINERS
        for cycle, values in zip(arrays["cycles"].tolist(), arrays[explainer.method], strict=True)
        for size in [float(np.abs(values).sum())]
        for feature, value in zip(features, np.atleast_2d(values).sum(axis=0).tolist(), strict=True)
    }
    if len(found) != len(table) or found.keys() != expected.keys():
        raise DifferenceError("has other rows than the flagged cycles call for")
    for key, (value, size) in expected.items():
        if not abs(found[key] - value) <= _SUM_TOLERANCE * size:
            raise DifferenceError(f"gives engine {key[0]} at cycle {key[1]} the wrong {key[2]} value for {key[3]}")


def _leaders(
    comparison: Comparison,
    path: Path,
    explained: Mapping[str, Sequence[CycleExplanation]],
    stored: Mapping[str, Arrays],
) -> None:
    """By the stored values, as a near tie may fall the other way in the replay."""
    table, run = read_cells(path, ["engine", "leading_feature"]), comparison.run
    for name, feature in zip(table["engine"], table["leading_feature"], strict=True):
        leader = ""
        if name in stored:
            shap = replace(explained[name][-1].shap, by_feature=stored[name]["shap"][-1].sum(axis=0))
            leader = leading_sensors(shap, run.detector.features, run.context.catalogue)[0]
        if feature != leader:
            raise DifferenceError(f"gives engine {name} the leading_feature {feature!r}, not {leader!r}")


def _checks(
    comparison: Comparison,
    path: Path,
    explained: Mapping[str, Sequence[CycleExplanation]],
    stored: Mapping[str, Arrays],
) -> None:
    places = {(name, each.cycle): place for name, own in explained.items() for place, each in enumerate(own)}
    numbers = ("cycle", "score", "base_value", "score_after_clearing", *storing.CHECK_NAMES, *storing.FIGURE_COLUMNS)
    rows: list[dict[Any, Any]] = read_cells(path, ["engine", "clearing_features"], numbers).to_dict("records")
    if sorted((row["engine"], row["cycle"]) for row in rows) != sorted(places):
        raise DifferenceError("has other rows than the flagged cycles call for")
    differing = 0
    for row in rows:
        place = places[row["engine"], row["cycle"]]
        each = explained[row["engine"]][place]
        expected = tolerances.expected_checks(_row_of(stored[each.engine], place, each), each)
        differing += sum(row[name] != passed for name, passed in expected.items())
        wrong = [name for name in ("score", "base_value") if not comparison.close(row[name], getattr(each, name))]
        for column in wrong or tolerances.wrong_figures(row, each) or _wrong_clearing(comparison, row, each):
            raise DifferenceError(f"gives engine {each.engine} at cycle {each.cycle} the wrong {column}")
    if differing > max(1, CHECKS_MAY_DIFFER * len(rows) * len(storing.CHECK_NAMES)):
        if not comparison.has_other_rules:
            raise DifferenceError(f"has another result than the replay for {differing:,} checks")
        comparison.remarks.append(f"This release judges {differing:,} checks of the explanations otherwise.")


def _wrong_clearing(comparison: Comparison, row: Mapping[Any, Any], replayed: CycleExplanation) -> list[str]:
    """Where sensors nearly tie, the search may end on another set. It must then do what the table says."""
    run, text, score = comparison.run, row["clearing_features"], replayed.clearing.score_after
    if text != " ".join(replayed.clearing.features):
        restored = [f" {feature} " in f" {text} " for feature in replayed.features]
        score = Game(run.problem, replayed.window).mean_scores(np.array([restored]))[0]
        is_known = sorted(text.split()) == sorted(" ".join(compress(replayed.features, restored)).split())
        if not (is_known and score <= run.detector.threshold * (1 + SCORE_TOLERANCE)):
            return ["clearing_features"]
    return ["score_after_clearing"] if text and not comparison.close(row["score_after_clearing"], score) else []
