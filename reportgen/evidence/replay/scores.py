"""Replay of scores.csv."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.detector.results import ScoredEngine
from reportgen.evidence.replay.comparison import Comparison, DifferenceError, read_cells
from reportgen.pipeline.recording import RESULTS
from reportgen.pipeline.result_files import SCORES


def compare_scores(comparison: Comparison) -> dict[str, ScoredEngine]:
    """Each engine with the run's own scores and flags if they hold, and else with the replay's."""
    replayed = {name: engine.scored for name, engine in comparison.analysis.engines.items()}
    with comparison.file(RESULTS + SCORES) as path:
        table = read_cells(path, ["engine"], ["cycle", "score", "flagged"])
        groups = dict(iter(table.groupby("engine")))
        if strangers := groups.keys() - replayed.keys():
            raise DifferenceError(f"has rows for engine {strangers.pop()!s}, which is not in the run")
        stored = {name: _confirmed(comparison, each, groups.get(name, table[:0])) for name, each in replayed.items()}
        if more := sum(int(np.isfinite(each.scores).sum()) for each in replayed.values()) - len(table):
            comparison.remarks.append(f"This release also scores {more:,} cycles that the run did not.")
        if not comparison.has_other_rules and any(_crossed(comparison, stored[n], replayed[n]) for n in stored):
            comparison.analysis = comparison.run.judge(list(stored.values()))
        return stored
    return replayed


def _confirmed(comparison: Comparison, scored: ScoredEngine, rows: pd.DataFrame) -> ScoredEngine:
    engine, all_cycles = scored.history.engine, scored.history.cycles
    has_score = np.isfinite(scored.scores)
    if comparison.has_other_rules:
        has_score &= np.isin(all_cycles, rows["cycle"])
    cycles, scores, flags = all_cycles[has_score], scored.scores[has_score], scored.flagged[has_score]
    if not np.array_equal(rows["cycle"], cycles):
        raise DifferenceError(f"has other cycles for engine {engine} than can be scored")
    stored, stored_flags = rows["score"].to_numpy(), rows["flagged"].to_numpy()
    for row in np.flatnonzero(~comparison.close(stored, scores)):
        raise DifferenceError(
            f"gives engine {engine} at cycle {cycles[row]} score {stored[row]:.7g}, not {scores[row]:.7g}"
        )
    either_way = comparison.close(comparison.run.detector.threshold, scores) & np.isin(stored_flags, (0, 1))
    for row in np.flatnonzero((stored_flags != flags) & ~either_way):
        raise DifferenceError(f"has the wrong flag for engine {engine} at cycle {cycles[row]}")
    own_scores, own_flags = np.full_like(scored.scores, np.nan), np.zeros_like(scored.flagged)
    own_scores[has_score], own_flags[has_score] = stored, stored_flags
    return replace(scored, scores=own_scores, flagged=own_flags)


def _crossed(comparison: Comparison, stored: ScoredEngine, replayed: ScoredEngine) -> bool:
    """Whether a score within tolerance fell on the other side of a threshold. The replay then takes the run's side."""
    watch = comparison.run.detector.watch_threshold
    return bool(((stored.flagged != replayed.flagged) | ((stored.scores > watch) != (replayed.scores > watch))).any())
