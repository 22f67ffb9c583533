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
        # After an empty cell, how often the next is empty too. Outages count as short ones, and so hide no later one.
        again = sum(min(stop - start, 4) - 1 for start, stop in spans[:-1]) / (
            3 + sum(min(b - a, 3) for a, b in spans[:-1])
        )
        fewest = max(_FEWEST_EMPTY, math.log(_CHANCE) / math.log(max(again, 1e-9)))
        findings += [
            Finding(
                FindingKind.GAPS, scored.features[column], *cycles[[start, stop - 1]].tolist(), None, stop == len(lost)
            )
            for start, stop in spans
            if stop - start >= fewest or fillers[start:stop, column].sum() >= _FEWEST_FILLERS
        ]
    return findings
