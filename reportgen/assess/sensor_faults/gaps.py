"""Sensors that have stopped reporting. Missing flights, and cells that are empty now and then, are routine."""

import math

import numpy as np

from reportgen.arrays import Bools
from reportgen.assess.results import Finding, FindingKind
from reportgen.assess.runs import runs
from reportgen.detector.results import ScoredEngine, Unscored

_FEWEST_EMPTY, _FEWEST_FILLERS = 5, 3  # flights in a row
_CHANCE = 1e-6


def gap_findings(scored: ScoredEngine, fillers: Bools | None = None) -> list[Finding]:
    """Runs of flights without a sensor's reading that are too long for that sensor's usual share of empty cells."""
    rows = np.flatnonzero(scored.unscored != Unscored.DOES_NOT_FIT)  # blanked by us, not missing from the file
    empty, cycles = np.isnan(scored.readings[rows]), scored.history.cycles[rows]
    fillers = np.zeros_like(empty) if fillers is None else fillers[rows]
    findings = []
    for column in np.flatnonzero((empty | fillers).any(axis=0)).tolist():
        lost = empty[:, column] | fillers[:, column]
        if not np.convolve(lost, np.ones(_FEWEST_FILLERS), "same").max() >= _FEWEST_FILLERS:
            continue
        spans = runs(lost)
        # How often an empty cell is followed by another. An outage counts as a short run, and so hides no later one.
        earlier = np.minimum([stop - start for start, stop in spans[:-1]], 4)
        again = (earlier - 1).sum() / (np.minimum(earlier, 3).sum() + 3)
        fewest = max(_FEWEST_EMPTY, math.log(_CHANCE) / math.log(max(again, 1e-9)))
        for start, stop in spans:
            if stop - start >= fewest or fillers[start:stop, column].sum() >= _FEWEST_FILLERS:
                first, last, name = int(cycles[start]), int(cycles[stop - 1]), scored.features[column]
                findings.append(Finding(FindingKind.GAPS, name, first, last, None, is_current=stop == len(lost)))
    return findings
