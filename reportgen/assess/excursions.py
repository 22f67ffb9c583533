"""When a suspect sensor was wrong, and in what way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Floats
from reportgen.assess.jumps import JUMP_LIMIT, SHARP_LIMIT, around, jump_strength, sharpness
from reportgen.assess.neighbours import Panel
from reportgen.assess.results import FindingKind
from reportgen.assess.runs import joined, runs
from reportgen.assess.suspects import DRIFT_CYCLES, DRIFT_LIMIT, drift_levels, find_suspects

# In standard deviations of the residual's noise:
_OFF_TOGETHER = 2.0  # for the median of five readings
_OFF_ALONE = 4.5
_LEAST_JUMP = 3.5
_LONGEST_SPIKE = 2  # cycles


@dataclass(frozen=True)
class Excursion:
    kind: FindingKind
    sensor: int
    start: int  # rows of the panel, as for a slice
    stop: int


def find_excursions(panel: Panel) -> Iterator[Excursion]:
    suspects = find_suspects(panel)
    for sensor in sorted(suspects.sensors):
        residuals = panel.residuals(suspects.sensors - {sensor})
        levels = np.abs(drift_levels(panel, residuals))
        rest_agree = np.delete(levels, sensor, axis=1).max(axis=1) < np.maximum(levels[:, sensor] / 2, DRIFT_LIMIT)
        drifted = (levels[:, sensor] > DRIFT_LIMIT) & (rest_agree | (sensor in suspects.drifting))
        # An engine may sit a little off its neighbours from new. More than a little is itself the fault.
        own_level = 0.0 if drifted[0] else _starting_level(residuals.values[:, sensor], residuals.spread[:, sensor])
        off = (residuals.values[:, sensor] - own_level) / residuals.jitter[:, sensor]
        strength = np.where(suspects.shared_jumps, 0, jump_strength(off[:, None])[:, 0])
        for start, stop in _stretches_off(off):
            peak = start + int(strength[start : stop + 1].argmax())
            jumped = (
                strength[peak] > JUMP_LIMIT
                and np.abs(off[start:stop]).mean() > _LEAST_JUMP
                and sharpness(off[around(peak, len(off))]) > SHARP_LIMIT
            )
            middle = DRIFT_CYCLES // 2
            lasting = stop - start >= min(middle, len(off))
            if jumped or (lasting and drifted[max(start - middle, 0) : max(stop - middle, 1)].any()):
                yield _shaped(sensor, np.abs(off), start, stop)


def _starting_level(residuals: Floats, spread: Floats) -> float:
    level = float(np.median(residuals[:DRIFT_CYCLES]))
    return level if abs(level) < (DRIFT_LIMIT - 1) * spread[:DRIFT_CYCLES].mean() else 0.0


def _stretches_off(off: Floats) -> list[tuple[int, int]]:
    steady = np.sort(sliding_window_view(np.pad(off, 2, mode="reflect"), 5))[:, 2]
    return joined(runs((np.abs(steady) > _OFF_TOGETHER) | (np.abs(off) > _OFF_ALONE)), within=2)


def _shaped(sensor: int, size: Floats, start: int, stop: int) -> Excursion:
    """Name the stretch by how it begins, and move its ends to where the fault, not the noise, puts them."""
    opening = size[start : min(start + DRIFT_CYCLES, stop)]
    clear = start + np.flatnonzero(size[start:stop] > max(np.median(opening) / 2, _LEAST_JUMP))
    if len(clear):
        first, last = int(clear[0]), int(clear[-1]) + 1
        if last - first <= _LONGEST_SPIKE and stop - start < DRIFT_CYCLES:
            return Excursion(FindingKind.SPIKE, sensor, first, last)
        level = np.median(size[first : min(first + DRIFT_CYCLES, stop)])
        rise = size[first : first + 3].mean() - (size[max(first - 3, 0) : first].mean() if first else 0)
        if rise > max(0.6 * level, _LEAST_JUMP - 1) and first - start < DRIFT_CYCLES:
            return Excursion(FindingKind.STEP, sensor, first, stop)
    # A drift began before it cleared the noise: follow its slope back to zero.
    growth = max(size[max(stop - 5, start) : stop].mean() - _OFF_TOGETHER, _OFF_TOGETHER) / (stop - start)
    return Excursion(FindingKind.DRIFT, sensor, max(start - round(_OFF_TOGETHER / growth), 0), stop)
