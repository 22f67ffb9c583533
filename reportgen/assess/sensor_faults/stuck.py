"""Sensors that repeat one value for longer than their noise allows."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.results import FindingKind
from reportgen.assess.runs import runs
from reportgen.assess.sensor_faults.excursions import Excursion
from reportgen.detector.healthy.coupling import COARSE_REPEATS

_SURPRISE_LIMIT = 18.0  # minus the logarithm of a run's chance: about one in 65 million
_LEAST_CHANCE = 0.05  # of one repeat, so that no run under eight readings is stuck
_MUST_MOVE = 6.0  # noise deviations between two cycles' healthy values
_OWN_EVIDENCE = 20  # pairs of readings outside a run, to judge the rounding of this engine's file


def find_stuck(readings: Floats, healthy: Floats, noise: Floats, repeats: Floats) -> Iterator[Excursion]:
    """All are (n, S); `repeats` is how often a working sensor repeated itself in training at each row's condition."""
    same = readings[1:] == readings[:-1]
    must_move = np.abs(healthy[1:] - healthy[:-1]) > _MUST_MOVE * noise[1:]
    telling = same & (must_move | (repeats[1:] <= COARSE_REPEATS))
    fewest = _SURPRISE_LIMIT / -np.log(_LEAST_CHANCE)
    for sensor in np.flatnonzero(telling.sum(axis=0) >= fewest).tolist():
        # This file may be rounded more coarsely than the training data was, which shows outside the run.
        comparable = ~must_move[:, sensor]
        pairs, repeated = comparable.sum(), (comparable & same[:, sensor]).sum()
        for start, stop in runs(same[:, sensor]):
            if stop - start < fewest:
                continue
            chance = repeats[start + 1 : stop + 1, sensor]
            inside = comparable[start:stop].sum()
            if pairs - inside >= _OWN_EVIDENCE:
                chance = np.maximum(chance, (repeated - inside) / (pairs - inside))
            chance = np.where(must_move[start:stop, sensor], 0, np.where(chance > COARSE_REPEATS, 1, chance))
            if -np.log(np.maximum(chance, _LEAST_CHANCE)).sum() > _SURPRISE_LIMIT:
                yield Excursion(FindingKind.STUCK, sensor, start, stop + 1)
