"""Sensors that have stopped reporting. Missing flights, and cells that are empty now and then, are routine."""

import math

import numpy as np

from reportgen.arrays import Bools, Ints
from reportgen.assess.results import Finding, FindingKind
from reportgen.assess.runs import runs
from reportgen.detector.results import ScoredEngine, Unscored

_FEWEST_EMPTY, _FEWEST_FILLERS = 5, 3  # flights in a row
_USED_TO = 20
_CHANCE = 1e-6


def gap_findings(scored: ScoredEngine, fillers: Bools | None = None) -> list[Finding]:
    """Runs of flights without a sensor's reading that are too long for that sensor's usual share of empty cells."""
    rows = np.flatnonzero(scored.unscored != Unscored.DOES_NOT_FIT)  # blanked by us, not missing from the file
    empty, cycles = np.isnan(scored.readings[rows]), scored.history.cycles[rows]
    fillers = np.zeros_like(empty) if fillers is None else fillers[rows]
    sensors = {each.name: each.sensor for each in scored.columns}
    alike = np.equal.outer(*2 * [np.array([sensors.get(name, name) for name in scored.features])])
    findings = []
    for column in np.flatnonzero((empty | fillers).any(axis=0)).tolist():
        lost = empty[:, column] | fillers[:, column]
        if not (lost[1:] & lost[:-1]).any():
            continue
        edges = np.array(runs(lost))
        counts = np.r_[0, fillers[:, column].cumsum()][edges] @ [-1, 1]
        every_phase = np.r_[0, fillers[:, alike[column]].sum(axis=1).cumsum()][edges] @ [-1, 1]
        is_dead = (counts >= _FEWEST_FILLERS) | ((counts > 1) & (every_phase > _FEWEST_FILLERS))
        for start, stop in edges[_too_long(edges) | is_dead].tolist():
            first, last, name = int(cycles[start]), int(cycles[stop - 1]), scored.features[column]
            findings.append(Finding(FindingKind.GAPS, name, first, last, None, is_current=stop == len(lost)))
    return findings


def unjudged_phase(scored: ScoredEngine) -> Unscored:
    """Why the readings of a phase that used to be judged have not been, for too long; else SCORED."""
    for column in np.flatnonzero(np.isnan(scored.expected[-_FEWEST_EMPTY:]).all(axis=0)).tolist():
        rows = np.flatnonzero(np.isfinite(scored.readings[:, column]))
        lost = np.isnan(scored.expected[rows, column])
        if (~lost).sum() >= _USED_TO and lost[-1] and _too_long(np.array(runs(lost)))[-1]:
            has_settings = np.isfinite(scored.settings[rows[-_FEWEST_EMPTY:]]).all(axis=1).any()
            return Unscored.OUTSIDE_DOMAIN if has_settings else Unscored.MISSING_DATA
    return Unscored.SCORED


def _too_long(edges: Ints) -> Bools:
    """Which runs of lost flights, given by their starts and stops, are too long for chance."""
    lengths = edges[:, 1] - edges[:, 0]
    # How often a lost flight is followed by another. An outage counts as a short run, and so hides no later one.
    earlier = np.minimum(lengths[:-1], 4)
    again = (earlier - 1).sum() / (np.minimum(earlier, 3).sum() + 3)
    return np.asarray(lengths >= max(_FEWEST_EMPTY, math.log(_CHANCE) / math.log(max(again, 1e-9))))
