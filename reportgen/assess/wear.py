"""How far an engine is from healthy, which way its score is going, and what the signs suggest."""

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.results import Deviation, Trend, WearPattern
from reportgen.assess.rules import TREND_CYCLES
from reportgen.detector.healthy.coupling import Coupling
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.results import ScoredEngine
from reportgen.fleet.catalogue import cmapss_catalogue

# The way each sensor moves in every engine of C-MAPSS's FD001, whose one fault is HPC wear.
_HPC_SIGNS = {"P30": -1, "phi": -1, "W31": -1, "W32": -1, "BPR": 1}
_FEWEST_SIGNS = 3
_CLEAR_SIGNS = 1.0  # their mean deviation, in healthy noise
_PATTERN_CYCLES = 20
_TREND_CHANGE = 0.25  # of the earlier score or the watch threshold, whichever is larger


def deviations_at(scored: ScoredEngine, row: int, coupling: Coupling) -> tuple[Deviation, ...]:
    """The sensors' deviations over the window that ends at a row, largest first. One with no reading is left out."""
    rows = scored.window_rows(row)
    differences = scored.readings[rows] - scored.healthy[rows]
    if scored.moves:  # such a detector passes over fillers
        differences[is_filler(scored.readings[rows], scored.expected[rows], scored.noise[rows])] = np.nan
    counts = np.isfinite(differences).sum(axis=0)
    totals = np.nansum([differences, differences / scored.noise[rows]], axis=1)
    latest = rows[np.isfinite(scored.healthy[rows]).cumsum(axis=0).argmax(axis=0)]
    healthy = scored.healthy[latest, np.arange(len(latest))]
    values = np.column_stack([healthy, *(totals / np.where(counts > 0, counts, np.nan))])
    known = np.isfinite(values).all(axis=1).tolist()
    table = values.tolist()
    found = [Deviation(scored.features[column], *table[column]) for column in coupling.columns if known[column]]
    return tuple(sorted(found, key=lambda deviation: -abs(deviation.in_noise)))


def trend_of(scores: Floats, watch_threshold: float) -> Trend | None:
    """The last third of the latest scores against the first. None until half of TREND_CYCLES have a score."""
    latest = scores[~np.isnan(scores)][-TREND_CYCLES:]
    if len(latest) < TREND_CYCLES // 2:
        return None
    third = len(latest) // 3
    earlier, later = latest[:third].mean(), latest[-third:].mean()
    if abs(later - earlier) <= _TREND_CHANGE * max(earlier, watch_threshold):
        return Trend.STEADY
    return Trend.RISING if later > earlier else Trend.FALLING


def telling_sensors(scored: ScoredEngine, suspects: set[str | None]) -> dict[int, int]:
    """The sound sensors that tell HPC wear from fan wear: each one's column, and its way under HPC wear.

    The signs are C-MAPSS's, so no other catalogue has such sensors, whatever it calls them.
    """
    nasas = {feature.name: feature for feature in cmapss_catalogue().features}
    if any(each.name not in nasas or each.description != nasas[each.name].description for each in scored.columns):
        return {}
    symbols = {column: nasas[name].symbol for column, name in enumerate(scored.features) if name not in suspects}
    return {column: _HPC_SIGNS[symbol] for column, symbol in symbols.items() if symbol in _HPC_SIGNS}


def pattern_of(scored: ScoredEngine, rows: slice, telling: dict[int, int]) -> WearPattern | None:
    """HPC wear if every telling sensor has moved as it does under HPC wear; fan wear if all went the other way."""
    deviations = ((scored.readings[rows] - scored.healthy[rows]) / scored.noise[rows])[:, list(telling)]
    latest = deviations[np.isfinite(deviations).all(axis=1)][-_PATTERN_CYCLES:]
    if len(telling) < _FEWEST_SIGNS or not len(latest):
        return None
    towards_hpc = latest.mean(axis=0) * list(telling.values())
    if abs(towards_hpc.mean()) < _CLEAR_SIGNS:
        return None
    if (towards_hpc > 0).all():
        return WearPattern.HPC
    return WearPattern.FAN if (towards_hpc < 0).all() else None
